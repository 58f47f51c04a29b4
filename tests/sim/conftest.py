import pytest

from pyrec.sim import generate_catalogue


@pytest.fixture(scope="package")
def vectors():
    return generate_catalogue(3000, 48)
