import math

import numpy as np
import pytest

from pyrec.sim import Cascade, Logit, Threshold

UTILITIES = np.array([-1.0, 0.5, -3.0, 0.2, -0.4])
DRAWS = 200_000


def shares(chosen_slots):
    return [(chosen_slots == slot).mean() for slot in range(5)]


def test_logit_is_the_best_of_utilities_with_gumbel_noise():
    noise = np.random.default_rng(0).gumbel(size=(DRAWS, 6))
    chosen = (np.append(UTILITIES - 0.3 * np.arange(5), 0) + noise).argmax(axis=1)
    assert Logit(position_bias=0.3).probabilities(UTILITIES) == pytest.approx(shares(chosen), abs=0.004)


def test_cascade_clicks_the_first_attractive_item_that_is_read():
    rng = np.random.default_rng(0)
    read = np.arange(5) < rng.geometric(0.2, (DRAWS, 1))
    hits = read & (UTILITIES + rng.logistic(size=(DRAWS, 5)) > 0)
    chosen = np.where(hits.any(axis=1), hits.argmax(axis=1), -1)
    assert Cascade(0.8).probabilities(UTILITIES) == pytest.approx(shares(chosen), abs=0.004)


def test_threshold_clicks_when_any_item_passes():
    passes = UTILITIES - 0.2 * np.arange(5) + np.random.default_rng(0).normal(0, 0.7, (DRAWS, 5)) > 0
    expected = passes.any(axis=1).mean() * passes.sum(axis=0) / passes.sum()
    assert Threshold(0.7, 0.2).probabilities(UTILITIES) == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("model", [Logit(0.5), Cascade(1.0), Threshold()])
def test_extreme_utilities(model):
    assert model.probabilities([-math.inf] * 3) == [0, 0, 0]
    assert model.probabilities([-math.inf, 5000.0, -5000.0]) == pytest.approx([0, 1, 0])


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match=r"persistence .* 1\.5"):
        Cascade(1.5)
    with pytest.raises(ValueError, match=r"noise .* 0"):
        Threshold(noise=0)
