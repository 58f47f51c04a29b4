"""A catalogue with no vectors learns from clicks alone."""

import pickle

import numpy as np
import pytest

from pyrec import Recommender

ITEMS, GROUPS = 400, 8


def readings(n_users=500, length=8):
    """Each user reads within one group of items."""
    rng = np.random.default_rng(0)
    return [user % GROUPS + GROUPS * rng.choice(ITEMS // GROUPS, length, replace=False) for user in range(n_users)]


def loaded(route):
    rec = Recommender(item_ids=range(ITEMS))
    rec.exploration = 0
    for user, items in enumerate(readings()):
        if route == "histories":
            rec.add_user(user, items)
        for item in items if route != "histories" else ():
            rec.click(user, item) if route == "clicks" else rec.update(user, [item, (item + 1) % ITEMS], item)
    return rec


def share_in_group(lists):
    return np.mean([np.array(items) % GROUPS == key % GROUPS for key, items in lists.items()])


@pytest.mark.parametrize("route", ["clicks", "slates", "histories"])
def test_after_a_refit_every_route_serves_what_is_read_together(route):
    rec = loaded(route)
    assert {"neighbours", "factors"} <= set(rec.refit().changed)
    rec = pickle.loads(pickle.dumps(rec))
    assert share_in_group({user: rec.recommend(user) for user in range(40)}) > 0.95
    assert share_in_group({item: rec.similar(item) for item in range(40)}) > 0.95


@pytest.mark.parametrize("route", ["clicks", "slates"])
def test_similar_needs_no_refit_and_lists_only_what_was_read_with_the_item(route):
    rec = loaded(route)
    assert share_in_group({item: rec.similar(item) for item in range(40)}) == 1
    rec.add_items(["new"])
    assert rec.similar("new") == []
    rec.click("ann", 3)
    rec.click("ann", "new")
    assert rec.similar("new") == [3]


def test_a_history_teaches_nothing_shared_before_a_refit():
    rec = loaded("histories")
    assert rec.similar(0) == rec.trending() == []


def test_a_dislike_takes_effect_once_its_item_has_factors():
    rec = loaded("clicks")
    rec.dislike(0, 0)
    rec.refit()
    assert rec.explain(0, GROUPS)["dislike"] < -1
    assert rec.explain(0, 1)["dislike"] > -0.1


def test_a_reader_of_an_item_that_has_gone_gets_a_taste_too():
    rec = loaded("clicks")
    rec.remove_items([readings()[0][0]])
    rec.refit()
    assert len(rec.export_user(0)["tastes"]) > 0


def test_items_keep_their_factors_when_their_readers_have_gone():
    rec = loaded("histories")
    rec.refit()
    for user in range(500):
        rec.remove_user(user)
    for user, items in enumerate(readings(20, 3)):
        rec.add_user(user, items)
    assert "factors" in rec.refit().changed
    rec.add_user("ann", [ITEMS - 1])
    assert share_in_group({ITEMS - 1: rec.recommend("ann", 20)}) > 0.9


def test_vectors_are_refused_by_name():
    rec = Recommender(item_ids=["a", "b"])
    with pytest.raises(ValueError, match="ids alone"):
        rec.search([1, 0])
    with pytest.raises(ValueError, match="ids alone"):
        rec.add_items(["c"], [[1, 0]])
    with pytest.raises(TypeError, match="vectors, item_ids or both"):
        Recommender()
