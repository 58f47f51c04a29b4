"""With no training, a history alone must rank well."""

import numpy as np
import pytest

from bench.history import judge, news_scenarios
from pyrec import Recommender
from pyrec.replay.mean import directions


@pytest.mark.parametrize("length", [30, 300])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_minor_topic_ranks_above_unrelated_items(length, shuffled):
    rng = np.random.default_rng(0)
    topics = np.repeat(np.arange(12), 250)
    recommender = Recommender(rng.normal(size=(12, 64))[topics] + rng.normal(size=(len(topics), 64)))
    counts = [length * share // 10 for share in (6, 3, 1)]
    history = np.concatenate([250 * topic + np.arange(count) for topic, count in enumerate(counts)])
    recommender.add_user("ann", rng.permutation(history) if shuffled else history)
    scores = recommender.score("ann")
    minor = scores[(topics == 2) & np.isfinite(scores)]
    assert np.mean(minor[:, None] > scores[topics > 2]) > 0.85


def test_long_histories_of_real_news_beat_their_mean(shared):
    with np.load(shared / "data" / "news_vectors.npz") as file:
        vectors, categories = file["vectors"][::30].astype(np.float32), file["category"][::30]
    recommender, rows = Recommender(vectors), directions(vectors, centred=True)
    gains = []
    for _, length, cases in news_scenarios(vectors, categories, 10):
        for case in cases if length > 3 else ():
            recommender.add_user(len(gains), case[0])
            gains.append(judge(recommender.score(len(gains)), case)[0] - judge(rows @ rows[case[0]].sum(0), case)[0])
    assert np.mean(gains) > 0
