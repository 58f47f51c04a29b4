"""Reading items back, relabelling, expiry, embargoes, and ids or times of the wrong kind."""

from datetime import UTC, datetime

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered, play, state, unit

N, NOON = 2500, 1_700_000_000
VECTORS = unit(clustered(N) + 0.1)
IN_2200 = datetime(2200, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def built():
    rec = Recommender(VECTORS, tags=[["b", "a"]] * N, times=[None, *range(NOON + 1, NOON + N)])
    rec.add_user("ann", [0])
    return rec


@pytest.fixture
def rec(built):
    return built.copy()


def test_an_item_reads_back(rec):
    item = rec.get_item(np.int64(7))
    assert item.pop("vector") == pytest.approx(VECTORS[7], abs=0.01)
    assert item == {"item_id": 7, "tags": ["a", "b"], "time": NOON + 7}
    assert rec.get_item(0)["time"] is None


def test_tags_and_time_change_without_the_vector(rec):
    assert rec.recommend("ann", tags="c") == []
    vector = rec.get_item(7)["vector"]
    rec.update_items([7, 8], tags=["c", None])
    rec.update_items([8], times=[NOON + 9000])
    assert [(item["tags"], item["time"]) for item in map(rec.get_item, (7, 8))] == [
        (["c"], NOON + 7),
        ([], NOON + 9000),
    ]
    assert np.array_equal(rec.get_item(7)["vector"], vector)
    assert (rec.recommend("ann", tags="c"), rec.recommend("ann", max_age=9, now=NOON + 9000)) == ([7], [8])
    [best] = rec.recommend("ann", 1, tags="a")
    rec.update_items([best], tags=["c"])
    assert best not in rec.recommend("ann", tags="a")


def test_older_items_are_removed_and_the_undated_stay(rec):
    assert rec.remove_older_than(NOON + 4) == [1, 2, 3]
    assert rec.remove_older_than(datetime.fromtimestamp(NOON + 6, UTC)) == [4, 5]
    assert rec.remove_older_than(NOON) == []
    assert rec.item_ids == [0, *range(6, N)]


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"k": N}, {"tags": "a"}, {"diversity": 0.5}], ids=str)
@pytest.mark.parametrize("now", [None, NOON + N])
def test_an_item_dated_ahead_is_held_until_then(rec, options, now):
    rec.recommend("ann")
    rec.add_items(["scoop"], VECTORS[:1], tags=["a"], times=[IN_2200])
    rec.click_many(range(9), ["scoop"] * 9)

    def lists(now):
        asked = options | {"now": now}
        return [rec.recommend("ann", **asked), rec.similar(0, **asked), rec.trending(**asked)]

    assert not any("scoop" in found for found in lists(now) + play(rec, ["stranger"], 3, now=now, **options))
    assert all("scoop" in found for found in lists(IN_2200))


def test_the_best_of_what_is_published_is_served_as_time_passes(rec):
    rec.exploration = 0
    shares = []
    for published in range(50, N, 70):
        slate = rec.recommend("ann", now=NOON + published)
        assert len(slate) == 5
        assert max(slate) <= published
        scores = rec.score("ann", now=NOON + published)[: published + 1]
        shares.append(np.mean(scores[slate] >= np.sort(scores)[-5]))
    assert np.mean(shares) >= 0.9


@pytest.mark.parametrize(
    "call",
    [
        lambda rec, time: Recommender([[1]], times=[time]),
        lambda rec, time: rec.add_items(["new"], VECTORS[:1], times=[time]),
        lambda rec, time: rec.update_items([1], times=[time]),
        lambda rec, time: rec.remove_older_than(time),
        lambda rec, time: rec.recommend("ann", now=time),
        lambda rec, time: rec.trending(now=time),
        lambda rec, time: rec.score("ann", now=time),
        lambda rec, time: rec.update("ann", [1, 2], 1, now=time),
        lambda rec, time: rec.click_many(["ann", "bob"], [1, 2], now=[NOON, time]),
    ],
)
def test_milliseconds_are_refused_by_name(rec, call):
    before = state(rec)
    for time in (NOON * 1000, np.int64(NOON * 10**9)):
        with pytest.raises(ValueError, match="milliseconds"):
            call(rec, time)
    assert state(rec) == before


def test_max_age_warns_where_no_item_has_a_time():
    rec = Recommender(np.eye(3))
    for call in (lambda **o: rec.recommend("ann", **o), lambda **o: rec.similar(0, **o), rec.trending):
        with pytest.warns(UserWarning, match="no item has a time"):
            assert call(max_age=60) == []


@pytest.mark.parametrize(("known", "sent", "cause"), [(7, "7", "has the integer 7"), ("7", 7, "has the string '7'")])
def test_an_id_of_the_other_kind_is_named_as_such(known, sent, cause):
    rec = Recommender(np.eye(2), item_ids=[known, "other"])
    for call in [
        lambda: rec.add_user("ann", [sent]),
        lambda: rec.update("ann", [sent, "other"]),
        lambda: rec.update("ann", [known, "other"], sent),
        lambda: rec.click("ann", sent),
        lambda: rec.similar(sent),
        lambda: rec.get_item(sent),
        lambda: rec.block("ann", [sent]),
        lambda: rec.unblock("ann", [sent]),
        lambda: rec.remove_items([sent]),
        lambda: rec.update_items([known, sent], tags=["a", "a"]),
        lambda: rec.recommend("ann", pins={0: sent}),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert (rec.n_users, rec.get_item(known)["tags"]) == (0, [])


def test_unknown_ids_can_be_skipped_and_are_listed(rec):
    clean = rec.copy()
    assert rec.add_user("bob", ["x", 1, "x"], skip_unknown=True) == ["x"]
    assert rec.add_history("bob", [2, N], skip_unknown=True) == [N]
    assert rec.update("bob", [3, "y", 4], 4, skip_unknown=True) == ["y"]
    assert rec.update_many(["bob", "ann"], [[5, 6, "z"], [7, 8]], [None, 7], skip_unknown=True) == ["z"]
    clean.add_user("bob", [1])
    clean.add_history("bob", [2])
    clean.update("bob", [3, -1, 4], 4)  # a skipped item still took its place
    clean.update_many(["bob", "ann"], [[5, 6], [7, 8]], [None, 7])
    assert state(rec) == state(clean)
    assert rec.click_many(["bob", "bob"], ["x", 9], skip_unknown=True) == ["x"]
    assert rec.export_user("bob")["clicked"] == [1, 2, 4, 9]


def test_a_batch_of_new_and_replaced_items_is_linked_alike_on_any_number_of_threads(monkeypatch, tmp_path):
    vectors, files = clustered(3000, 160), []
    for threads in ("1", "3"):
        monkeypatch.setenv("PYREC_THREADS", threads)
        rec = Recommender(vectors[:2000])
        rec.add_items([*range(2000, 2800), *range(200)], vectors[2000:])
        rec.save(path := tmp_path / threads)
        files.append(path.read_bytes())
    assert files[0] == files[1]
    rows = np.vstack([vectors[2800:], vectors[200:2800]])
    nearest = np.argsort(-rows[2000:2100] @ rows.T)[:, 1:11]
    assert np.mean([np.isin(best, rec.similar(2000 + i)).mean() for i, best in enumerate(nearest)]) > 0.9
