"""Blocks, erasures, stories, labels and logins outlast a save, a copy and a refit."""

import pickle

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import play, state, unit

N, NOON = 300, 1_700_000_000


def site():
    """Its readers go by four of the dimensions, so a refit learns a new space. Item N is a copy of item 0."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(N, 24))
    likeness = unit(vectors[:, :4]) @ unit(vectors[:, :4]).T
    clicks = rng.permuted(np.argsort(8 * likeness[:240] + rng.gumbel(size=(240, N)))[:, -20:], axis=1)
    rec = Recommender(vectors[np.r_[:N, 0]], times=[NOON] * (N + 1), hide_copies=True)
    slates = (clicks.reshape(-1, 1) + np.c_[np.zeros(4800, int), rng.integers(1, 99, (4800, 3)).cumsum(axis=1)]) % N
    rec.update_many(np.repeat(np.arange(240), 20), rng.permuted(slates, axis=1), clicks.ravel())
    rec.session_gap = 600
    rec.update_items([1, 2], tags=["ad", None], times=[NOON, 5 * NOON])
    rec.update("visitor", [0, 9], 0, now=NOON)
    rec.block("visitor", [3], "ad")
    rec.add_history("ann", [4])
    rec.click("ann", 5)
    rec.add_history("ann", [6])
    rec.merge_users("visitor", into="ann")
    rec.remove_user(0, for_good=True)
    return rec


def reloaded(rec):
    twin = pickle.loads(pickle.dumps(rec))
    assert state(twin) == state(rec)
    return twin


def refitted(rec):
    before = rec.similar(7)
    rec.refit()
    assert rec.similar(7) != before
    return rec


@pytest.mark.parametrize("change", [reloaded, Recommender.copy, refitted, lambda rec: reloaded(refitted(rec))])
def test_what_a_site_set_up_lasts(change):
    rec = site()
    facts = rec.export_user("ann") | {"tastes": None}
    rec = change(rec)
    assert rec.export_user("ann") | {"tastes": None} == facts
    assert (rec.hide_copies, rec.session_gap, rec.get_item(1)["tags"]) == (True, 600, ["ad"])
    assert set(rec.recommend("ann", 2 * N)) == set(range(7, N))
    assert len({0, N} & set(rec.recommend("stranger", 2 * N))) == 1
    assert all(min(slate) >= 7 for slate in play(rec, ["ann"], 5, diversity=0.5))
    assert rec.similar(7) == rec.similar(7, exact=True)
    rec.click(0, 1)
    assert not rec.has_user(0)
