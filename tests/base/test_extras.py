import json

import pytest

from pyrec.base.extras import require


def test_returns_the_module():
    assert require("json", "plot") is json


def test_a_missing_module_names_the_install_command():
    with pytest.raises(ImportError, match=r'absent_library.*pip install "\.\[plot\]"'):
        require("absent_library.pyplot", "plot")
