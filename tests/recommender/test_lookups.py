"""`similar`, `search` and `trending`, against NumPy."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, clustered, state, unit

N = 3000
VECTORS = unit(clustered(N) + 0.1)  # off centre, as embeddings are
TAGS = [[f"topic:{i % TOPICS}", f"desk:{i % 7}", *["rare"] * (i % 500 == 3)] for i in range(N)]
ROWS = np.arange(N)
ROUNDING = 0.01  # of a cosine, by 8-bit codes
FILTERS = [
    ({}, ROWS >= 0),
    ({"tags": "desk:2"}, ROWS % 7 == 2),
    ({"tags": "rare"}, ROWS % 500 == 3),
    ({"all_tags": ["desk:2", "topic:4"]}, (ROWS % 7 == 2) & (ROWS % TOPICS == 4)),
    ({"exclude_tags": ["topic:0", "desk:1"]}, (ROWS % TOPICS != 0) & (ROWS % 7 != 1)),
    ({"max_age": 999.5, "now": 2500}, (ROWS > 1500) & (ROWS <= 2500)),
    ({"exclude": range(0, N, 3)}, ROWS % 3 != 0),
]


@pytest.fixture(scope="module")
def built():
    return Recommender(VECTORS, tags=TAGS, times=ROWS)


@pytest.fixture
def rec(built):
    return built.copy()


def share_of_nearest(found, cosines, passing):
    best = np.sort(cosines[passing])[::-1][:10]
    assert len(set(found)) == len(found) == len(best)
    assert passing[found].all()
    return np.mean(cosines[found] >= best[-1] - ROUNDING / 5)


@pytest.mark.parametrize(("options", "passing"), FILTERS)
@pytest.mark.parametrize("exact", [False, True])
def test_similar_and_search_find_the_nearest_that_pass(rec, options, passing, exact):
    items = range(3, N, 101)
    queries = unit(VECTORS[items] + 0.1 * np.random.default_rng(0).standard_normal((len(items), 48)))
    similar = [
        share_of_nearest(rec.similar(item, exact=exact, **options), VECTORS @ VECTORS[item], passing & (item != ROWS))
        for item in items
    ]
    searched = [share_of_nearest(rec.search(7 * q, exact=exact, **options), VECTORS @ q, passing) for q in queries]
    assert min(np.mean(similar), np.mean(searched)) >= (0.99 if exact else 0.95)


def test_scores_are_the_cosines_of_the_given_vectors(rec):
    for pairs in (rec.similar(5, 50, with_scores=True), rec.search(VECTORS[5], 50, with_scores=True)):
        items, scores = map(list, zip(*pairs, strict=True))
        assert scores == pytest.approx(VECTORS[items] @ VECTORS[5], abs=ROUNDING)
        assert np.diff(scores).max() < 1e-6
    assert rec.search(VECTORS[5], 1) == [5]


def test_a_list_may_be_empty_or_the_whole_catalogue(rec):
    assert sorted(rec.similar(0, 2 * N)) == list(range(1, N))
    assert rec.similar(0, 0) == rec.similar(0, tags="unheard of") == []
    assert Recommender([[1, 2]]).similar(0) == Recommender(np.empty((0, 2))).search([1, 2]) == []


def test_a_taste_tilts_the_order_and_the_query_leads(rec):
    rec.add_user("one", range(1, 100, TOPICS))
    rec.add_user("two", range(2, 100, TOPICS))
    first, second, far = (unit(VECTORS[topic::TOPICS].mean(axis=0)) for topic in (1, 2, 3))
    counts = [sum(item % TOPICS == 1 for item in rec.search(first + second, 20, user)) for user in ("one", None, "two")]
    assert counts[0] > counts[1] > counts[2]
    assert {item % TOPICS for item in rec.search(far, user="one")} == {3}
    assert rec.search(far, user="stranger") == rec.search(far)


def test_a_taste_never_lifts_what_does_not_match_above_a_weak_match():
    axes = np.eye(16)
    rec = Recommender([0.2 * axes[0] + axes[1], 0.05 * axes[0] + axes[2], *axes[3:]])
    rec.add_user("ann", [1])
    assert rec.search(axes[0], 2, user="ann") == [0, 1]


def test_what_was_read_can_be_searched_for_but_is_not_related(rec):
    [nearest] = rec.similar(0, 1)
    rec.add_user("ann", [nearest])
    assert nearest not in rec.similar(0, user="ann")
    assert rec.search(VECTORS[nearest], 1, user="ann") == [nearest]


def test_lookups_follow_the_catalogue(rec):
    gone = rec.similar(0, 30)
    rec.remove_items(gone)
    rec.add_items(["twin"], VECTORS[:1])
    found = rec.similar(0, 30)
    assert found[0] == "twin"
    assert not set(found) & set(gone)


def test_trending_for_a_user_leaves_out_what_they_read_or_blocked(rec):
    for item in range(1, 7):
        rec.click_many(range(70 - 10 * item), [item] * (70 - 10 * item), now=N)
    items, clicks = zip(*rec.trending(with_scores=True), strict=True)
    assert items == (1, 2, 3, 4, 5, 6)
    assert np.array(clicks) / clicks[-1] == pytest.approx([6, 5, 4, 3, 2, 1], rel=0.01)
    rec.add_user("ann", [1])
    rec.block("ann", [2], "topic:4")
    assert rec.trending(user="ann") == [3, 5, 6]
    assert rec.trending(3, boost={"topic:6": 3.5}, exclude_tags="topic:1", pins={0: 99}) == [99, 2, 3]
    assert rec.trending(3, boost={"topic:6": 4.5}) == [1, 2, 6]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rec: rec.similar(N), "unknown item"),
        (lambda rec: rec.similar(0, -1), "k"),
        (lambda rec: rec.search([1, 2]), "2 dimensions"),
        (lambda rec: rec.search(np.zeros(48)), "zero"),
        (lambda rec: rec.search(np.full(48, np.nan)), "NaN"),
        (lambda rec: rec.search(VECTORS[:2]), "one vector"),
        (lambda rec: rec.search(" "), "empty"),
    ],
)
def test_a_bad_lookup_names_its_cause(rec, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(rec)


def test_lookups_change_nothing(rec):
    before = state(rec)
    rec.similar(0, user="ann"), rec.search(VECTORS[0], user="ann"), rec.trending(user="ann")
    assert state(rec) == before
