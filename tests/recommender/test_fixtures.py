"""Files of every earlier format must still open and mean what they meant."""

import json
import pickle
import struct

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import ROOT, check_items, play, state

FIXTURES = ROOT / "tests" / "fixtures"
(VERSION,) = struct.unpack_from("<I", state(Recommender([[1]])), 8)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_model_opens_as_it_was_saved(version):
    rec = Recommender.load(FIXTURES / f"model-v{version}.pyrec")
    facts = json.loads((FIXTURES / f"model-v{version}.json").read_text())
    assert {name: getattr(rec, name) for name in facts["properties"]} == facts["properties"]
    for query in facts["filters"]:
        assert set(rec.recommend("stranger", rec.n_items, **query["options"])) == set(query["items"])
    for user, stored in zip(rec.user_ids, facts["users"], strict=True):
        barred = {item for item, score in zip(rec.item_ids, rec.score(user), strict=True) if score == -np.inf}
        assert barred == set(stored["barred"])
        np.testing.assert_allclose(rec.user_vector(user), stored["vector"], atol=1e-3)
        assert rec.recommend(user, exact=True) == stored["ranking"]

    rec.add_items(["later"], np.ones((1, rec.dimension)))
    assert {len(slate) for slate in play(rec, rec.user_ids, 5)} == {rec.slate_size}


def check_terms(rec, users, now=None):
    """The terms whose equations stand are as they were. The ranker weighs the other counts anew, in a like order."""
    stored = [terms for user in users for terms in user["terms"]]
    explained = [rec.explain(user, item, now) for user in rec.user_ids for item in rec.item_ids]
    for name in ("taste", "appeal", "memory", "fatigue", "trend", "co_reading", "tag"):
        then, found = (np.array([terms[name] for terms in each]) for each in (stored, explained))
        if name in ("taste", "appeal", "memory", "fatigue"):
            np.testing.assert_allclose(found, then, atol=1e-3, err_msg=name)
        else:
            assert np.corrcoef(found, then)[0, 1] > 0.5, name


def unpickle(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(("suffix", "read"), [("pyrec", Recommender.load), ("pickle", unpickle)])
def test_a_refitted_model_keeps_what_it_learned(suffix, read, saved_again, version):
    rec = read(FIXTURES / f"refitted-v{version}.{suffix}")
    if saved_again:
        rec = pickle.loads(pickle.dumps(rec))
    facts = json.loads((FIXTURES / f"refitted-v{version}.json").read_text())
    assert type(rec) is Recommender
    assert {name: getattr(rec, name) for name in facts["properties"]} == facts["properties"]
    check_items(rec, facts["items"])
    for user, stored in zip(rec.user_ids, facts["users"], strict=True):
        np.testing.assert_allclose(rec.user_vector(user), stored["vector"], atol=1e-3)
        if version == 1:
            np.testing.assert_allclose(rec.score(user), stored["scores"], atol=1e-3)
            assert rec.recommend(user, exact=True) == stored["ranking"]
    if version == 2:
        check_terms(rec, facts["users"])

    rec.update("idle", facts["removed"], None)  # feedback may still name them
    rec.refit()
    slates = play(rec, rec.user_ids, 5)
    assert {len(slate) for slate in slates} == {rec.slate_size}
    assert {item for slate in slates for item in slate}.isdisjoint(facts["removed"])


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_live_site_keeps_its_readers_trends_and_stories(saved_again):
    rec = Recommender.load(FIXTURES / "live-v2.pyrec")
    if saved_again:
        rec = pickle.loads(pickle.dumps(rec))
    facts = json.loads((FIXTURES / "live-v2.json").read_text())
    now = facts["properties"]["clock"]
    assert {name: getattr(rec, name) for name in facts["properties"]} == facts["properties"]
    assert dict(rec.trending(20, now, with_scores=True)) == pytest.approx(dict(facts["trending"]), rel=1e-3)
    for user, stored in zip(rec.user_ids, facts["users"], strict=True):
        assert stored["export"].items() <= rec.export_user(user).items()
        assert np.array(rec.item_ids)[rec.score(user, now=now) == -np.inf].tolist() == stored["barred"]
    check_terms(rec, facts["users"], now)

    everything = rec.recommend("stranger", rec.n_items, now=now)
    assert [len({*everything} & {*copies}) for copies in facts["copies"]] == [1, 1]
    rec.update(*facts["erased"], [40], 40, now=now)
    assert not rec.has_user(*facts["erased"])
    rec.update("ann", facts["removed"], None, now=now)
