import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import nbinom

from pyrec.fit.examples import Examples
from pyrec.fit.likelihood import fit_of
from pyrec.fit.metric import _pulls

PAIRS = 12
ONLY = np.zeros(1, np.int64)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def segment(rng):
    clicks = rng.permutation([3, 1, 1] + [0] * (PAIRS - 3)).astype(np.float32)
    exposures = rng.uniform(0.2, 2, PAIRS).astype(np.float32)
    return Examples(ONLY, ONLY, ONLY, np.array([0, PAIRS]), np.arange(PAIRS), clicks, exposures)


def oracle(segment, utilities):
    """A Poisson count whose mean is gamma-distributed is negative binomial."""

    def loss(level):
        return -nbinom.logpmf(segment.clicks, 1, 1 / (1 + segment.exposures * np.exp(level + utilities))).sum()

    return -minimize_scalar(loss, bracket=(-5, 5)).fun


def finite_differences(function, point):
    return [(function(point + step) - function(point - step)) / 2e-4 for step in 1e-4 * np.eye(len(point))]


def test_the_likelihood_and_its_slopes_are_the_negative_binomials(segment, rng):
    utilities = rng.normal(size=PAIRS)
    slopes, curvatures = np.zeros((2, PAIRS), np.float32)
    (fit,) = fit_of(segment, ONLY, utilities.astype(np.float32), slopes, curvatures)
    assert fit == pytest.approx(oracle(segment, utilities), abs=1e-3)
    assert slopes == pytest.approx(finite_differences(lambda point: oracle(segment, point), utilities), abs=1e-3)


def test_the_gradient_by_a_query_matches_finite_differences(segment, rng):
    vectors, query = rng.normal(0, 0.5, (PAIRS, 4)).astype(np.float32), rng.normal(size=4)
    scales, appeal = rng.uniform(0.5, 1.5, (2, PAIRS)).astype(np.float32)
    buffers = np.zeros((3, PAIRS), np.float32)
    (gradient,) = _pulls(segment, ONLY, query[None].astype(np.float32), vectors, scales, appeal, *buffers)
    expected = finite_differences(lambda point: oracle(segment, scales * (vectors @ point) + appeal), query)
    assert gradient == pytest.approx(expected, abs=1e-3)
