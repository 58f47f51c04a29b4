"""A model that grew is as good as one built whole, even where unrelated texts have a cosine of 0.8."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, clustered, play, unit

N, DIMENSION = 3000, 256
SHARED = unit(np.random.default_rng(5).standard_normal(DIMENSION))
VECTORS = unit(2 * SHARED + clustered(N, DIMENSION))


def recall_of_similar(rec):
    nearest = np.argsort(-VECTORS[:100] @ VECTORS.T)[:, 1:11]
    return np.mean([np.isin(nearest[item], rec.similar(item)).mean() for item in range(100)])


@pytest.mark.parametrize(("first", "batch"), [(0, N), (0, 1), (5, 100)])
def test_a_grown_catalogue_is_like_one_built_whole(first, batch):
    whole, grown = Recommender(VECTORS, hide_copies=True), Recommender(VECTORS[:first], hide_copies=True)
    for start in range(first, N, batch):
        grown.add_items(range(start, min(start + batch, N)), VECTORS[start : start + batch])
        if start >= 30 and not grown.n_users:
            for rec in whole, grown:
                rec.add_user("ann", [0, 10, 20])
    assert len(grown.recommend("stranger", N)) == len(whole.recommend("stranger", N)) == N
    assert recall_of_similar(grown) > recall_of_similar(whole) - 0.03 > 0.85
    assert grown.get_item(3)["vector"] @ VECTORS[3] > 0.999
    if grown.n_users:
        scores = [rec.score("ann")[30:] for rec in (whole, grown)]
        assert np.corrcoef(scores)[0, 1] > 0.98
        assert scores[1].std() == pytest.approx(scores[0].std(), rel=0.1)


def test_readers_with_long_pasts_keep_their_tastes_when_the_centre_moves():
    rec = Recommender(VECTORS[:0])
    rec.add_items(range(14), VECTORS[:14])
    rec.add_user("ann", [3, 13, 5])
    rec.remove_items([5])  # her history no longer tells everything
    rec.add_items(range(14, N), VECTORS[14:])
    assert {item % TOPICS for item in play(rec, ["ann"], 1)[0]} <= {3, 5}


def test_a_learned_space_follows_the_catalogue_too():
    rec = Recommender(VECTORS[:5], hide_copies=True)
    identity = np.eye(DIMENSION, dtype=np.float32)
    rec._adopt(identity, identity, rec._vectors(), {})
    rec.add_items(range(5, N), VECTORS[5:])
    assert len(rec.recommend("stranger", N)) == N
    assert recall_of_similar(rec) > 0.7
