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


def unpickle(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(("suffix", "read"), [("pyrec", Recommender.load), ("pickle", unpickle)])
def test_a_refitted_model_keeps_what_it_learned(suffix, read, saved_again):
    rec = read(FIXTURES / f"refitted-v1.{suffix}")
    if saved_again:
        rec = pickle.loads(pickle.dumps(rec))
    facts = json.loads((FIXTURES / "refitted-v1.json").read_text())
    assert type(rec) is Recommender
    assert {name: getattr(rec, name) for name in facts["properties"]} == facts["properties"]
    check_items(rec, facts["items"])
    for user, stored in zip(rec.user_ids, facts["users"], strict=True):
        np.testing.assert_allclose(rec.user_vector(user), stored["vector"], atol=1e-3)
        np.testing.assert_allclose(rec.score(user), stored["scores"], atol=1e-3)
        assert rec.recommend(user, exact=True) == stored["ranking"]

    rec.update("idle", facts["removed"], None)  # feedback may still name them
    rec.refit()
    slates = play(rec, rec.user_ids, 5)
    assert {len(slate) for slate in slates} == {rec.slate_size}
    assert {item for slate in slates for item in slate}.isdisjoint(facts["removed"])
