"""Calls beside each other. The C++ tests do the like under the thread sanitizer."""

import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import add_readers, clustered, findable, output_of, play


@contextmanager
def repeating(*jobs):
    """Repeat each job on a thread of its own while the block runs, and raise what any of them raised."""
    done, started = threading.Event(), threading.Barrier(len(jobs) + 1)

    def repeat(job):
        started.wait()
        job()
        while not done.is_set():
            job()
            time.sleep(0)

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        started.wait()
        try:
            yield
        finally:
            done.set()
        for future in running:
            future.result()


def test_growing_beside_batches_of_one_user():
    vectors = clustered(3000)
    rec = Recommender(vectors[:100])
    rec.add_user("u", [0])

    def serve():
        slates = np.sort(rec.recommend_many(["u"] * 64))
        assert ((slates > 0) & (slates < rec.n_items)).all()
        assert np.diff(slates).all()

    with repeating(serve):
        for first in range(100, 3000, 50):
            rec.add_items(range(first, first + 50), vectors[first : first + 50])
    assert sorted(rec.recommend("u", 3000)) == list(range(1, 3000))
    assert findable(rec, range(3000), vectors) == 1


def test_serving_beside_changes_refits_copies_and_saves(tmp_path):
    vectors = clustered(1000)
    rec = Recommender(vectors[:500])
    users = add_readers(rec, 20)
    play(rec, users, 10)
    oldest, turns = 100, itertools.count()  # the first hundred items stay, so that feedback on them is always valid
    clicks = set()

    def serve():
        turn, least = next(turns), oldest
        slate = rec.recommend(user := users[turn % 20])
        assert len(set(slate)) == 5
        assert all(item < 100 or item >= least for item in slate)
        rec.update(user, [turn % 97, 98, 99], turn % 97)
        clicks.add((user, turn % 97))

    def serve_batch():
        assert (rec.recommend_many(users * 4, threads=2) >= 0).all()
        rec.update_many(users * 4, [[97, 98, 99]] * 80, [None] * 80, threads=2)
        rec.add_user("guest", [1, 2])
        rec.start_session("guest")
        rec.remove_user("guest")

    def snapshot():
        rec.save(tmp_path / "model")
        for twin in (rec.copy(), Recommender.load(tmp_path / "model")):
            assert set(twin.user_ids) >= set(users)
            assert len(twin.recommend(users[0])) == 5

    with repeating(serve, serve_batch, snapshot):
        for first in range(500, 1000, 100):
            rec.add_items(range(first, first + 100), vectors[first : first + 100])
            rec.remove_items(range(oldest, oldest + 100))
            oldest += 100
            if first in (600, 800):
                rec.refit()
    assert sorted(rec.item_ids) == [*range(100), *range(600, 1000)]
    assert all(rec.score(user, [item]) == -np.inf for user, item in clicks)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_use_threads_of_its_own():
    code = """
        import os, numpy, pyrec
        rec = pyrec.Recommender(numpy.eye(50))
        expected = rec.recommend_many(range(200), threads=2)
        if os.fork() == 0:
            os._exit(int((rec.recommend_many(range(200), threads=2) != expected).any()))
        print(os.wait()[1])
    """
    assert output_of(code).strip() == "0"
