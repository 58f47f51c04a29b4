import math

import gymnasium
import numpy as np
import pytest
from scipy.stats import entropy

import pyrec.gym
from pyrec.gym import CTRReward, SkipPenaltyReward, category_entropy, expected_popularity_complement, legacy

# For the scores 2, -1 and a skip's 0.5: their mean is 0.5, and their variance (2.25 + 2.25 + 0) / 3.
REWARD_BY_POSITION = {
    "CTRReward": [1, 1, 0],
    "SkipPenaltyReward": [2, -1, -1 - math.sqrt(1.5)],
    "PreferenceRewardStochastic": [1.5, 0, 0],
    "PreferenceRewardDeterministic": [1.5, 1.5, 1.5],
}


@pytest.mark.parametrize("name", REWARD_BY_POSITION)
@pytest.mark.parametrize("api", ["gymnasium", "old"])
def test_a_wrapper_gives_its_reward_for_each_choice(make, name, api):
    env = make(200, scores=[2, -1, 0.5])
    env.reset(seed=0)
    env = getattr(pyrec.gym, name)(env) if api == "gymnasium" else getattr(legacy, name)(legacy.LegacyEnv(env))
    outcomes = sorted({(step[-1]["clicked_item_idx"], step[1]) for step in (env.step([0, 1]) for _ in range(200))})
    assert [reward for _, reward in outcomes] == pytest.approx(REWARD_BY_POSITION[name])


@pytest.mark.parametrize(
    ("name", "scores", "reward"),
    [
        ("PreferenceRewardDeterministic", [1, 2, 90], 0),
        ("SkipPenaltyReward", [0, 0, 3e200], -math.sqrt(2) * 1e200),
        ("SkipPenaltyReward", [-math.inf, 0, 100], -50),
    ],
)
def test_a_sure_skip(make, name, scores, reward):
    env = getattr(pyrec.gym, name)(make(scores=scores))
    env.reset(seed=0)
    assert env.step([0, 1])[1] == pytest.approx(reward)


def test_wrappers_stack_and_are_made_again_from_their_spec(make):
    env = gymnasium.make(SkipPenaltyReward(CTRReward(make(scores=[90, 0, 0]))).spec)
    env.reset(seed=0)
    assert env.step([0, 1])[1] == 1


def test_metrics_of_slates_worked_out_on_paper(arguments):
    categories, popularity = arguments["item_category"], arguments["item_popularity"]
    assert category_entropy([0, 2], categories) == 0
    assert category_entropy([0, 1], categories) == pytest.approx(0.63093, abs=1e-5)  # ln 2 / ln 3
    assert category_entropy([0, 1, 3], categories) == pytest.approx(1)
    assert expected_popularity_complement([2, 0], popularity) == pytest.approx(0.8 / 1.63093, abs=1e-5)
    assert expected_popularity_complement([0, 2], popularity) == pytest.approx(0.8 * 0.63093 / 1.63093, abs=1e-5)
    assert category_entropy([0, 1], ["only", "only"]) == 0
    assert expected_popularity_complement([0, 1], [0, 0]) == pytest.approx(1)


def test_metrics_of_random_slates():
    rng = np.random.default_rng(0)
    categories, popularity = rng.choice(list("abcdefg"), 97), rng.integers(0, 50, 97)
    for size in range(1, 30):
        slate = rng.choice(97, size, replace=False)
        counts = np.unique(categories[slate], return_counts=True)[1]
        assert category_entropy(slate, categories) == pytest.approx(entropy(counts, base=7))
        weights = [1 / math.log2(rank + 1) for rank in range(1, size + 1)]
        expected = np.average(1 - popularity[slate] / max(popularity), weights=weights)
        assert expected_popularity_complement(slate, popularity) == pytest.approx(expected)


@pytest.mark.parametrize("slate", [[], [-1], [2], [0.5]])
def test_metrics_refuse_a_bad_slate(slate):
    with pytest.raises(ValueError, match="slate"):
        category_entropy(slate, ["a", "b"])
    with pytest.raises(ValueError, match="slate"):
        expected_popularity_complement(slate, [1, 2])
