"""The baselines against their definitions, worked out afresh for every click."""

import math

import numpy as np
import pytest

from pyrec.replay.clicks import clicks_of
from pyrec.replay.mean import MeanOfClicks
from pyrec.replay.metrics import Outcomes, reciprocal_rank
from pyrec.replay.popularity import Popularity
from pyrec.tables.schemas.events import Event

N_ITEMS, K = 97, 4


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    events = []
    for user, item in zip(
        rng.integers(25, size=400), (N_ITEMS * rng.random(400) ** 2).astype(int).tolist(), strict=True
    ):
        slate = list(dict.fromkeys([item, (item + 1) % N_ITEMS, int(rng.integers(N_ITEMS))]))
        events.append(Event.of(int(user), slate[: 1 + (rng.random() < 0.2)], sorted(slate)))
    rows, times = {item: item for item in range(N_ITEMS)}, np.cumsum(rng.exponential(10, 400))
    clicks = clicks_of(events, rows, times, {0: [1, 90], 1: [0]})
    scored = (rng.random(400) < 0.8)[clicks.events] & (clicks.events >= 0)
    return clicks, scored, (rng.normal(size=(N_ITEMS, 8)) + 1).astype(np.float32)


def own_before(clicks, click):
    return clicks.items[(clicks.events < clicks.events[click]) & (clicks.users == clicks.users[click])]


def check(outcomes, clicks, scored, scores_before, offers_repeats, never_offered=-np.inf):
    """`scores_before` gives the scores for the offer, and those for the slate. Tied items may come in any order."""
    surely_offered, maybe_offered = set(), set()
    for click in np.flatnonzero(scored):
        if (both := scores_before(click)) is None:
            continue
        (scores, slate_scores), item, read = both, clicks.items[click], own_before(clicks, click)
        if not offers_repeats:
            scores[read] = slate_scores[read] = -np.inf
        lowest = (scores >= scores[:, None]).sum(axis=1)
        highest = np.where(scores > never_offered, 1 + (scores > scores[:, None]).sum(axis=1), N_ITEMS)
        surely_offered.update(np.flatnonzero(np.maximum(lowest, highest) <= K))
        maybe_offered.update(np.flatnonzero(highest <= K))
        places = range(highest[item], max(highest[item], lowest[item]) + 1)
        assert outcomes.ranks[click] in [place if place <= K else 0 for place in places]

        own = slate_scores[item]
        ranked = sorted(slate_scores[clicks.slate(click)], reverse=True)
        places = [place for place, score in enumerate(ranked, 1) if score == own]
        assert outcomes.in_slate[click] == pytest.approx(np.mean([1 / place for place in places]))
        ignored = set(clicks.slate(click)) - {*read, *clicks.items[clicks.events == clicks.events[click]]}
        wins = [(own > slate_scores[other]) + (own == slate_scores[other]) / 2 for other in ignored]
        assert outcomes.auc[click] == pytest.approx(np.mean(wins) if wins else np.nan, nan_ok=True)
    assert surely_offered <= set(np.flatnonzero(outcomes.offered)) <= maybe_offered
    assert outcomes.ranks.any()


@pytest.mark.parametrize("offers_repeats", [False, True])
@pytest.mark.parametrize(
    ("half_life", "timed", "co_reading"), [(20, False, 0), (300, False, 0), (900, True, 0), (900, True, 0.03)]
)
def test_popularity(log, half_life, timed, co_reading, offers_repeats):
    clicks, scored, _ = log
    moments = clicks.times if timed else clicks.events.searchsorted(clicks.events)
    last_three = [own_before(clicks, click)[::-1][:3].tolist() for click in range(len(moments))]

    def scores_before(click):
        counts, expected, followed = np.zeros((3, N_ITEMS))
        for past in np.flatnonzero((clicks.events >= 0) & (clicks.events < clicks.events[click])):
            weight = 0.5 ** ((moments[click] - moments[past]) / half_life)
            counts[clicks.items[past]] += weight
            expected[clicks.slate(past)] += weight / len(clicks.slate(past))
            for back, item in enumerate(last_three[click] if co_reading else ()):
                followed[clicks.items[past]] += weight * last_three[past].count(item) / 2**back
        scores = counts + co_reading * counts.sum() * followed
        return scores, (scores + 1) / (expected + 1)

    outcomes = Popularity(half_life, offers_repeats, timed, co_reading).predict(clicks, scored, N_ITEMS, K)
    check(outcomes, clicks, scored, scores_before, offers_repeats, never_offered=0)


def test_counts_outlast_thousands_of_half_lives():
    events = [Event(user, user // 50) for user in range(500)]
    clicks = clicks_of(events, {item: item for item in range(10)}, np.arange(500.0))
    ranks = Popularity(0.1, timed=True).predict(clicks, np.ones(500, bool), 10, 1).ranks
    assert ranks.tolist() == [user % 50 > 0 for user in range(500)]


@pytest.mark.parametrize(("half_life", "centred", "offers_repeats"), [(math.inf, False, False), (3, True, True)])
def test_mean_of_clicks(log, half_life, centred, offers_repeats):
    clicks, scored, vectors = log
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = rows - centred * rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    arrivals = np.where(np.arange(N_ITEMS) % 9, -1, 400)

    def scores_before(click):
        if not len(own := own_before(clicks, click)[::-1]):
            return None
        scores = rows @ np.average(rows[own], 0, 0.5 ** (np.arange(len(own)) / half_life))
        scores[::9] -= np.inf if clicks.events[click] < 200 else 0
        return scores, scores

    method = MeanOfClicks(half_life, centred, offers_repeats)
    outcomes = method.predict(clicks, scored, vectors, K, Outcomes.blank(clicks, N_ITEMS), arrivals)
    check(outcomes, clicks, scored, scores_before, offers_repeats)


def test_metrics_by_hand():
    in_slate, offered = np.array([1, 0.5, np.nan, 1]), np.array([True, False, False, False])
    outcomes, scored = Outcomes(np.array([1, 3, 0, 1]), in_slate, in_slate, offered), np.array([1, 1, 1, 0], bool)
    metrics = outcomes.metrics(np.arange(4), scored)
    assert (metrics.hit_rate, metrics.ndcg, metrics.coverage, metrics.slate_mrr) == (2 / 3, 0.5, 0.25, 0.75)
    shared = outcomes.metrics(np.array([0, 1, 1, 2]), scored)
    assert (shared.hit_rate, shared.hit_rates, shared.auc) == (0.75, (1, 0.5), pytest.approx(1.25 / 1.5))


def test_a_tie_gives_the_first_place_of_a_slate_no_advantage():
    assert [reciprocal_rank(np.array([5, 6]), np.zeros(2), item) for item in (5, 6)] == [0.75, 0.75]
