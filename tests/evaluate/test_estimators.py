from itertools import permutations

import numpy as np
import pytest

from bench.evaluate.runs import logged_run
from pyrec.evaluate import evaluate
from pyrec.evaluate.click_model import ClickModel
from pyrec.evaluate.estimators import estimate, observed
from pyrec.evaluate.slates import EMPTY, Picks, Slates
from pyrec.evaluate.weights import match
from pyrec.sim import NewsWorld

ODDS = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02])
LIKING = np.array([1.0, 2, 3, 4, 3, 2])


def slates(items, chances, clicks, readers=None, conditional=True):
    readers = np.arange(len(items)) if readers is None else readers
    return Slates(items, chances, clicks.astype(float), np.zeros(items.shape), readers, conditional)


def always(slate, n):
    return Picks(np.tile(slate, (n, 1)), np.zeros((n, len(slate))))


def conditional_chances(items):
    liked = LIKING[items]
    return liked / (LIKING.sum() - liked.cumsum(axis=1) + liked)


def click_chances(items, competing):
    odds = ODDS[items] * [1, 0.7, 0.5]
    return odds / (1 + (odds.sum(axis=-1, keepdims=True) if competing else odds))


def drawn(rng, n, competing):
    items = np.argsort(-(np.log(LIKING) + rng.gumbel(size=(n, 6))), axis=1)[:, :3]
    chances = click_chances(items, competing)
    if competing:
        clicks = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)[:, None] == np.arange(3)
    else:
        clicks = rng.random((n, 3)) < chances
    return slates(items, conditional_chances(items), clicks)


def test_every_picks_weight_has_mean_one_over_all_slates():
    items = np.array(list(permutations(range(6), 3)))
    chances = conditional_chances(items)
    weights = match(slates(items, chances, 0 * items), always([3, 0, 5], len(items)).items).weights
    assert chances.prod(axis=1) @ weights == pytest.approx([1, 1, 1])


def test_a_pinned_place_costs_no_support():
    rest = np.array(list(permutations(range(1, 4), 2)))
    items, chances = np.hstack([np.zeros((6, 1), int), rest]), np.tile([1, 1 / 3, 1 / 2], (6, 1))
    weights = match(slates(items, chances, 0 * items), always([2, 0, 1], 6).items).weights
    assert weights.mean(axis=0) == pytest.approx([1, 1, 1])


def test_single_showings_give_the_textbook_estimates():
    rng, n = np.random.default_rng(0), 5000
    rows, places, actions = np.arange(n), rng.integers(3, size=n), rng.choice(6, n, p=LIKING / LIKING.sum())
    rewards, propensities = rng.random(n) < ODDS[actions], LIKING[actions] / LIKING.sum()
    items, chances, clicks = np.full((n, 3), EMPTY), np.ones((n, 3)), np.zeros((n, 3))
    items[rows, places], chances[rows, places], clicks[rows, places] = actions, propensities, rewards
    log, policy = slates(items, chances, clicks, conditional=False), always([1, 0, 4], n)
    found = estimate(log, policy)

    weights = (policy.items[rows, places] == actions) / propensities
    model = ClickModel(log, policy._replace(items=np.where(log.shown, policy.items, EMPTY)))
    robust = model.picked[rows, places] + weights * (rewards - model.logged[rows, places])
    assert found.ips.value == pytest.approx(np.mean(weights * rewards))
    assert found.snips.value == pytest.approx(np.average(rewards, weights=weights))
    assert found.dr.value == pytest.approx(robust.mean())
    assert found.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


@pytest.mark.parametrize("competing", [True, False])
@pytest.mark.parametrize("slate", [[0, 1, 2], [5, 4, 0]])
def test_estimates_find_the_rate_of_a_slate(slate, competing):
    found = estimate(drawn(np.random.default_rng(1), 30_000, competing), always(slate, 30_000))
    truth = click_chances(np.array(slate), competing).sum()
    assert found.can_tell
    for value, low, high in found.ips, found.snips, found.dr:
        assert low < truth < high
        assert value == pytest.approx(truth, rel=0.07)
        assert high - low < 0.5 * truth


def test_a_readers_repeated_slates_do_not_narrow_the_interval():
    once = drawn(np.random.default_rng(2), 500, competing=True)
    repeated = slates(*(np.repeat(part, 9, 0) for part in (once.items, once.chances, once.clicks, once.readers)))
    assert observed(repeated).dr.low == pytest.approx(observed(once).dr.low)


def test_halved_chances_are_noticed():
    log = drawn(np.random.default_rng(3), 3000, competing=True)
    found = estimate(slates(log.items, log.chances / 2, log.clicks), always([0, 1, 2], 3000))
    assert "the chances do not fit the log" in found.doubts[0]


def test_intervals_hold_the_oracles_rates_in_the_news_world():
    ratios = {}
    for seed in range(3):
        run = logged_run(NewsWorld(hours=2), seed=seed)
        for name, found in evaluate(run.records, **run.articles).estimates.items():
            assert found.dr.low < run.oracle_rates[name] < found.dr.high
            ratios.setdefault(name, []).append(found.dr.value / run.oracle_rates[name])
    # The log says little of a policy far from its own, so that one's estimate is noisy in any one run.
    assert np.mean(ratios.pop("most read")) == pytest.approx(1, rel=0.15)
    np.testing.assert_allclose(list(ratios.values()), 1, rtol=0.05)
