"""Recall in hard sessions and under filters, against `score` over the whole catalogue."""

import pickle

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.sim import generate_catalogue
from tests.recommender.support import clustered, state

N = 20_000
ROWS = np.arange(N)
VECTORS = generate_catalogue(N, 256)
SUBJECT = np.quantile(VECTORS @ VECTORS[0], 0.7) < VECTORS @ VECTORS[0]
TAGS = [["rare"] * (i % 100 == 0) + ["common"] * (i % 10 < 3) + ["subject"] * int(SUBJECT[i]) for i in range(N)]
FILTERS = {
    "none": ({}, ROWS >= 0),
    "fresh": ({"max_age": N / 50, "now": N}, ROWS >= N - N / 50),
    "a tenth by age": ({"max_age": N / 10, "now": N}, ROWS >= N - N / 10),
    "rare": ({"tags": "rare"}, ROWS % 100 == 0),
    "common": ({"tags": "common"}, ROWS % 10 < 3),
    "subject": ({"tags": "subject"}, SUBJECT),
    "both": (
        {"tags": ["rare", "subject"], "max_age": N / 2, "now": N},
        (SUBJECT | (ROWS % 100 == 0)) & (ROWS >= N / 2),
    ),
}


@pytest.fixture(scope="module")
def built():
    rec = Recommender(VECTORS, tags=TAGS, times=ROWS)
    rec.exploration = 0
    return rec


@pytest.fixture
def rec(built):
    return built.copy()


def add_reader(rec, user, rng, unrelated=0):
    near = np.argsort(VECTORS @ VECTORS[rng.integers(N)])[-100:]
    rec.add_user(user, rng.choice(N, unrelated, replace=False) if unrelated else rng.choice(near, 3, replace=False))


def found(rec, user, slate, passes):
    scores = np.where(passes, rec.score(user), -np.inf)
    assert len(set(slate)) == len(slate) > 0
    assert np.isfinite(scores[slate]).all()
    return np.mean(scores[slate] >= np.partition(scores, -len(slate))[-len(slate)])


def session_recall(rec, steps, checked, filters=("none",), unrelated=0, users=16, k=5):
    rng, shares = np.random.default_rng(0), []
    for user in range(users):
        add_reader(rec, user, rng, unrelated)
        for step in range(steps):
            options, passes = FILTERS[filters[step % len(filters)]]
            slate = rec.recommend(user, k, **options)
            assert len(slate) == k
            assert passes[slate].all()
            if step in checked:
                shares.append(found(rec, user, slate, passes))
            rec.update(user, slate, slate[rng.integers(k)] if rng.random() < 0.5 else None)
    return np.mean(shares)


def test_long_sessions(rec):
    assert session_recall(rec, 150, range(50, 150, 10)) >= 0.9


def test_histories_with_no_theme(rec):
    assert session_recall(rec, 25, range(0, 25, 3), unrelated=30) >= 0.9


@pytest.mark.parametrize("name", FILTERS)
def test_filtered_sessions(rec, name):
    assert session_recall(rec, 25, range(0, 25, 3), [name]) >= 0.9


@pytest.mark.parametrize("count", [2, len(FILTERS)])
def test_filters_in_turn_do_not_leak_into_each_other(rec, count):
    assert session_recall(rec, 30, range(0, 30, 3), list(FILTERS)[-count:]) >= 0.9


def test_long_slates_step_after_step(rec):
    assert session_recall(rec, 12, range(0, 12, 3), k=30) >= 0.9


@pytest.mark.parametrize("turned", [True, False])
@pytest.mark.parametrize("excluded", [25, 200])
def test_later_pages_and_then_the_first_again(rec, excluded, turned):
    rng, later, again = np.random.default_rng(0), [], []
    for user in range(16):
        add_reader(rec, user, rng)
        seen = [] if turned else rec.recommend(user, excluded, exact=True)
        while len(seen) < excluded:
            seen += rec.recommend(user, exclude=seen)
        for shares, barred in [(later, seen), (again, seen[-10:])]:
            shares.append(found(rec, user, rec.recommend(user, exclude=barred), ~np.isin(ROWS, barred)))
    assert np.mean(later) >= 0.9
    assert np.mean(again) >= 0.9


def test_a_filter_follows_the_clock_and_changes_to_the_catalogue():
    rng = np.random.default_rng(0)
    vectors, times, tagged = clustered(3000), np.arange(3000.0), np.arange(3000) % 2 == 0
    rec = Recommender(vectors, tags=np.where(tagged, "a", "b"), times=times)
    rec.exploration = 0
    rec.add_user("ann", [1, 11])
    shares = []
    for _ in range(60):
        now = 3000 + rng.integers(-200, 200)
        slate = rec.recommend("ann", tags="a", max_age=800, now=now)
        shares.append(found(rec, "ann", slate, tagged & (times >= now - 800) & (times <= now)))
        changed = [slate[0], slate[1], *rec.recommend("ann", 1, tags="b", exact=True)]
        tagged[changed], times[changed] = [False, True, True], [2900, 0, 2900]
        rec.add_items(changed, vectors[changed], tags=np.where(tagged[changed], "a", "b"), times=times[changed])
    assert np.mean(shares) >= 0.9


def test_a_saved_search_goes_on_alike_under_every_filter(rec):
    session_recall(rec, 9, [0], ["rare", "common", "none"], unrelated=30, users=3)
    rec.add_items(range(N, N + 20), VECTORS[:20] + VECTORS[20:40])
    rec.remove_items(range(100, 120))
    twins = [rec, pickle.loads(pickle.dumps(rec))]
    for twin in twins:
        twin.add_items(["late"], VECTORS[:1] + VECTORS[1:2])
        seen = []
        for step in range(30):
            slate = twin.recommend(step % 3, exclude=seen, **list(FILTERS.values())[step // 6][0])
            twin.update(step % 3, slate, slate[0])
            seen += slate
    assert state(twins[0]) == state(twins[1])


def test_a_resumed_search_follows_the_appeal_that_others_clicks_give_its_candidates():
    random = np.random.default_rng(0)
    rec = Recommender(random.normal(size=(3000, 384)))
    rec.exploration = 0
    for user in range(3000):  # they teach that appeal counts
        slate = random.choice(40, 3, replace=False)
        rec.update(user, slate, slate.min() if slate.min() < 10 else None)
    rec.add_user("ann", [100])
    rec.block("ann", range(40))
    for turn in range(8):
        rising = rec.recommend("ann", k=30, exact=True)[-1]
        rec.recommend("ann")
        for user in range(6):
            rec.update(f"{turn} {user}", [20 + user, 30 + user, rising], rising)
        assert rec.recommend("ann") == rec.recommend("ann", exact=True)
