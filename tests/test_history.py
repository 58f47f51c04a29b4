"""With no training, a history alone must rank well."""

import numpy as np
import pytest

from bench.history import judge, news_scenarios, slate_aucs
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


def test_readers_with_many_small_interests_beat_their_mean():
    """Like real readers, these have a long tail of subjects with an article or two in each."""
    rng = np.random.default_rng(0)
    subjects = np.arange(3000) % 60
    parts = rng.normal(size=(6, 128))[subjects % 6] + 1.5 * rng.normal(size=(60, 128))[subjects]
    vectors = (parts + 2.5 * rng.normal(size=parts.shape)).astype(np.float32)
    readers = []
    for _ in range(300):
        liking = rng.normal(size=6)[subjects % 6] + 1.5 * rng.normal(size=60)[subjects] + rng.gumbel(size=3000)
        read = rng.permutation(np.argsort(liking)[-40:])
        shown = np.concatenate([read[20:], rng.choice(np.setdiff1d(np.arange(3000), read), 100, replace=False)])
        readers.append((read[:20], [(shown, np.arange(len(shown)) < 20)]))
    pyrec, *means = slate_aucs(vectors, readers)[0].mean(axis=0)
    assert pyrec > max(means) + 0.01
