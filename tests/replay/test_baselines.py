"""The baselines against their definitions, worked out afresh for every click."""

import math

import numpy as np
import pytest

from pyrec.replay.clicks import clicks_of
from pyrec.replay.mean import MeanOfClicks
from pyrec.replay.metrics import Outcomes, reciprocal_rank
from pyrec.replay.popularity import Popularity

N_ITEMS, K = 97, 4


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    users, items = rng.integers(25, size=400), (N_ITEMS * rng.random(400) ** 2).astype(int)
    slates = [tuple({item, (item + 1) % N_ITEMS, int(rng.integers(N_ITEMS))}) for item in items.tolist()]
    clicks = clicks_of(zip(users, items, slates, strict=True), {item: item for item in range(N_ITEMS)})
    return clicks, rng.random(400) < 0.8, (rng.normal(size=(N_ITEMS, 8)) + 1).astype(np.float32)


def check(outcomes, clicks, scored, scores_before, offers_repeats, never_offered=-np.inf):
    offered = set()
    for click in np.flatnonzero(scored):
        scores, item = scores_before(click), clicks.items[click]
        if scores is None:
            continue
        if not offers_repeats:
            scores[clicks.items[:click][clicks.users[:click] == clicks.users[click]]] = -np.inf
        top = [row for row in np.argsort(-scores)[:K] if scores[row] > never_offered]
        offered.update(top)
        assert outcomes.ranks[click] == (top.index(item) + 1 if item in top else 0)
        ranked = sorted(scores[clicks.slate(click)], reverse=True)
        places = [place for place, score in enumerate(ranked, 1) if score == scores[item]]
        assert outcomes.in_slate[click] == pytest.approx(np.mean([1 / place for place in places]))
    assert set(np.flatnonzero(outcomes.offered)) == offered
    assert outcomes.ranks.any()


@pytest.mark.parametrize("offers_repeats", [False, True])
@pytest.mark.parametrize("half_life", [7, 300])
def test_popularity(log, half_life, offers_repeats):
    clicks, scored, _ = log

    def scores_before(click):
        weights = 0.5 ** ((click - np.arange(click)) / half_life)
        return np.bincount(clicks.items[:click], weights, N_ITEMS).astype(float)

    outcomes = Popularity(half_life, offers_repeats).predict(clicks, scored, N_ITEMS, K)
    check(outcomes, clicks, scored, scores_before, offers_repeats, never_offered=0)


@pytest.mark.parametrize(("half_life", "centred", "offers_repeats"), [(math.inf, False, False), (3, True, True)])
def test_mean_of_clicks(log, half_life, centred, offers_repeats):
    clicks, scored, vectors = log
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = rows - centred * rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def scores_before(click):
        own = clicks.items[:click][clicks.users[:click] == clicks.users[click]][::-1]
        return rows @ np.average(rows[own], 0, 0.5 ** (np.arange(len(own)) / half_life)) if len(own) else None

    method = MeanOfClicks(half_life, centred, offers_repeats)
    outcomes = method.predict(clicks, scored, vectors, K, Outcomes.blank(clicks, N_ITEMS))
    check(outcomes, clicks, scored, scores_before, offers_repeats)


def test_metrics_by_hand():
    outcomes = Outcomes(np.array([1, 3, 0, 1]), np.array([1, 0.5, np.nan, 1]), np.array([True, False, False, False]))
    metrics = outcomes.metrics(np.array([True, True, True, False]))
    assert (metrics.hit_rate, metrics.ndcg, metrics.coverage, metrics.slate_mrr) == (2 / 3, 0.5, 0.25, 0.75)


def test_a_tie_gives_the_first_place_of_a_slate_no_advantage():
    assert [reciprocal_rank(np.array([5, 6]), np.zeros(2), item) for item in (5, 6)] == [0.75, 0.75]
