"""Batches give what single calls would."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered, state


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("repeat", ["never", "learn"])
@pytest.mark.parametrize(("name", "n_users"), [(int, 1000), (str, 40), (int, 1)])
def test_batches_equal_single_calls(threads, repeat, name, n_users):
    singly = Recommender(clustered(1500), [name(i) for i in range(1500)], repeat=repeat)
    batched = singly.copy()
    rng = np.random.default_rng(0)
    for size in [1, 3, 97, 385, 385, 385, 385, 385]:
        users = [name(user) for user in rng.integers(n_users, size=size)]
        slates = batched.recommend_many(users, threads=threads)
        assert slates.dtype == (object if name is str else np.int64)
        assert slates.tolist() == [singly.recommend(user) for user in users]
        clicks = [slate[rng.integers(5)] if rng.random() < 0.5 else None for slate in slates]
        batched.update_many(users, slates, clicks, threads=threads)
        for row in zip(users, slates, clicks, strict=True):
            singly.update(*row)
    assert state(batched) == state(singly)


def test_a_batch_takes_the_options_of_a_slate():
    rec = Recommender(clustered(300), tags=[str(i % 7) for i in range(300)], times=range(300))
    rec.add_user(0, [0])
    options = {"k": 4, "exclude": [280], "exact": True, "tags": ["0", "1"], "max_age": 50, "now": 300, "max_per_tag": 2}
    assert rec.recommend_many([0, 1], **options).tolist() == [rec.recommend(user, **options) for user in (0, 1)]


@pytest.mark.parametrize("ids", [[0, 1, 2], ["a", "b", "c"]])
def test_short_slates_are_padded_and_can_be_fed_back(ids):
    rec = Recommender(np.eye(3), ids)
    rec.add_user("u", ids[:2])
    slates = rec.recommend_many(["u"])
    assert slates.tolist() == [[ids[2], -1, -1, -1, -1]]
    rec.update_many(["u"], slates, slates[:, 0])
    assert rec.recommend_many(["u"]).tolist() == [[-1] * 5]


def test_ragged_and_empty_batches():
    rec = Recommender(clustered(20))
    assert rec.recommend_many([]).shape == (0, 5)
    assert rec.recommend_many([1, 2], k=0).shape == (2, 0)
    rec.update_many([], [], [])
    rec.update_many(np.empty(0, int), np.empty((0, 5), int), np.empty(0, int))
    rec.update_many(np.array([1, 2, 3]), [[4], (5, 6), []], [4, -1, None])
    assert [np.flatnonzero(np.isneginf(rec.score(user))).tolist() for user in rec.user_ids] == [[4], [], []]


def test_check_updates_refuses_what_update_many_does_and_learns_nothing():
    rec = Recommender(clustered(300))
    rec.remove_items([7])
    before = state(rec)
    rec.check_updates(["ann", "bob"], [[1, 2], [7, 3]], [2, None])  # a lately removed item is no fault
    for slate, clicked, fault in [
        ([1, 300], None, "unknown item id 300"),
        ([1, 2], 3, "not in"),
        ([1, 1], 1, "duplicate"),
    ]:
        for call in (rec.check_updates, rec.update_many):
            with pytest.raises(ValueError, match=f"row 1: .*{fault}"):
                call(["ann", "bob"], [[1, 2], slate], [2, clicked])
    assert state(rec) == before
