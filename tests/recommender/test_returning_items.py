"""An item that is removed and added again keeps its readers' blocks and clicks."""

import pickle

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered

VECTORS = clustered(40)
REMEMBERED = 1024  # removals, in a small catalogue


def barred(rec, user):
    return {item for item, score in zip(rec.item_ids, rec.score(user), strict=True) if score == -np.inf}


def turn_over(rec, count):
    for item in range(1000, 1000 + count):
        rec.add_items([item], VECTORS[item % 40][None])
        rec.remove_items([item])


@pytest.mark.parametrize("seed", range(8))
def test_blocks_and_clicks_follow_the_id_through_any_changes(seed):
    rng = np.random.default_rng(seed)
    ids = [item if item % 2 else f"item {item}" for item in range(40)]
    rec, live = Recommender(VECTORS, ids), set(ids)
    clicks, blocks = ({user: set() for user in range(4)} for _ in range(2))
    for _ in range(400):
        user, item, action = int(rng.integers(4)), ids[row := rng.integers(40)], rng.integers(12)
        if action < 6:
            rec.remove_items([item]) if item in live else rec.add_items([item], VECTORS[[row]])
            live ^= {item}
        elif action == 6:
            rec.click(user, item) if row % 3 else rec.add_history(user, [item])
            clicks[user].add(item)
        elif action == 7:
            rec.block(user, [item])
            blocks[user].add(item)
        elif action == 8:
            rec.unblock(user, [item])
            blocks[user].discard(item)
        elif action == 9:
            rec = pickle.loads(pickle.dumps(rec))
        elif action == 10:
            assert barred(rec, user) == (clicks[user] | blocks[user]) & live
            assert not {*rec.recommend(user)} & (clicks[user] | blocks[user])


def test_a_reader_who_is_away_for_long_keeps_what_came_back():
    rec = Recommender(VECTORS)
    rec.block("ann", [1])
    rec.click("ann", 2)
    rec.remove_items([1, 2])
    rec.add_items([2, 1], VECTORS[[2, 1]])
    turn_over(rec, 3 * REMEMBERED)
    assert barred(rec, "ann") == {1, 2}
    assert rec.export_user("ann")["blocked"]["items"] == [1]


def test_an_id_that_feedback_may_no_longer_name_is_new_again():
    rec = Recommender(VECTORS)
    rec.block("ann", [1])
    rec.remove_items([1])
    turn_over(rec, REMEMBERED)
    rec.add_items([1], VECTORS[[1]])
    assert barred(rec, "ann") == set()
