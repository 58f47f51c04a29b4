"""Files of every earlier format must still open and mean what they meant."""

import json
import struct

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import ROOT, play, state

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
