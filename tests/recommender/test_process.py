"""The interpreter outlives unbuilt objects, daemon threads and waits for locks."""

import copy
import inspect
import itertools
import json
import pickle
import sys
import time

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered, python
from tests.recommender.test_threads import repeating


def refused(folder):
    rec = Recommender.__new__(Recommender)
    with pytest.raises(ValueError, match="slate_size"):
        rec.__init__([[1.0]], slate_size=0)
    return rec


def badly_loaded(folder):
    rec = Recommender.__new__(Recommender)
    with pytest.raises(ValueError, match="not a pyrec model"):
        rec.__setstate__(b"something else")
    return rec


def loaded_with_bad_metadata(folder):
    Recommender([[1.0]])._save(bytes(path := folder / "notes"), json.dumps({})[:1])
    rec = Recommender.__new__(Recommender)
    with pytest.raises(ValueError, match="its metadata is wrong"):
        rec.__setstate__(path.read_bytes())
    return rec


@pytest.mark.parametrize(
    "make", [lambda folder: Recommender.__new__(Recommender), refused, badly_loaded, loaded_with_bad_metadata]
)
def test_an_unbuilt_object_raises_whatever_is_asked_of_it(make, tmp_path):
    rec = make(tmp_path)
    values = {"path": tmp_path / "model", "vector": [1.0], "vectors": [[1.0]], "ids": [0], "items": [0]}

    def use(name):
        member = getattr(rec, name)
        needed = [p for p in inspect.signature(member).parameters.values() if p.default is p.empty]
        member(*(values.get(p.name, 0) for p in needed if p.kind is not p.VAR_KEYWORD))

    names = [name for name in dir(rec) if not name.startswith("_") and name not in ("load", "metadata")]
    assert len(names) > 35
    for name in names:
        with pytest.raises(TypeError, match="not built"):
            use(name)
    for action in (copy.copy, pickle.dumps, lambda rec: setattr(rec, "effort", 2)):
        with pytest.raises(TypeError, match="not built"):
            action(rec)
    assert repr(rec) == str(rec) == "<Recommender: not built>"
    assert not values["path"].exists()


DAEMONS = """
    import itertools, sys, threading, time
    import numpy as np
    from pyrec import Recommender

    vectors = np.random.default_rng(0).standard_normal((300, 8))
    rec, path = Recommender(vectors), sys.argv[1]
    rec.add_user(0, range(9))
    rec.save(path)
    users = np.arange(100)
    rec.update_many(users, rec.recommend_many(users), [None] * 100)
    fresh = itertools.count(1000)

    def slowly():
        while True:
            yield time.sleep(0.001) or 0

    jobs = [
        lambda: Recommender(vectors),
        lambda: Recommender.load(path),
        lambda: rec.save(path + "2"),
        rec.copy,
        rec.refit,
        lambda: rec.update_many(users, rec.recommend_many(users), [None] * 100),
        lambda: rec.recommend_many(slowly()),
        lambda: rec.recommend(0, exact=True),
        lambda: rec.similar(0),
        lambda: rec.score(0),
        lambda: rec.update(next(fresh), [0]),
    ]
    started = threading.Barrier(len(jobs) + 1)

    def repeat(job):
        started.wait()
        while True:
            job()
            time.sleep(0)

    class Lingers:  # until the threads have asked for the GIL in an exiting interpreter
        def __del__(self, sleep=time.sleep):
            sleep(0.3)

    rec.refit()
    sys.modules["lingers"] = Lingers()
    for job in jobs:
        threading.Thread(target=repeat, args=[job], daemon=True).start()
    started.wait()
    time.sleep(0.2)
    sys.exit(7)
"""


def test_daemon_threads_inside_calls_leave_the_exit_status_alone(tmp_path):
    result = python(DAEMONS, tmp_path / "model")
    assert (result.returncode, result.stderr) == (7, "")


def test_a_daemon_thread_inside_hnswlib_leaves_the_exit_status_alone():
    result = python("""
        import sys, threading, time
        import hnswlib, numpy as np
        from pyrec import Recommender

        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)

        def add_items(*arguments, add=hnswlib.Index.add_items, **options):
            inside.set()
            add(*arguments, **options)

        inside, hnswlib.Index.add_items, sys.modules["lingers"] = threading.Event(), add_items, Lingers()
        threading.Thread(target=Recommender, args=[np.random.rand(4000, 32)], daemon=True).start()
        assert inside.wait(60)
    """)
    assert (result.returncode, result.stderr) == (0, "")


def lets_others_run(call, job):
    """Whether `call` ever gives up the GIL while `job` repeats. No thread is made to give it up meanwhile."""
    ticks, interval = [], sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with repeating(job, lambda: ticks.append(time.sleep(1e-5))):
            for _ in range(300):
                time.sleep(0.001)
                before = len(ticks)
                for _ in range(100):
                    call()
                if len(ticks) > before:
                    return True
        return False
    finally:
        sys.setswitchinterval(interval)


@pytest.fixture(scope="module")
def rec():
    return Recommender(clustered(500))


SHORT_CALLS = {
    "recommend": lambda rec: rec.recommend(0),
    "update": lambda rec: rec.update(0, [1]),
    "click": lambda rec: rec.click(0, 1),
    "has_user": lambda rec: rec.has_user(0),
    "has_item": lambda rec: rec.has_item(0),
    "get_item": lambda rec: rec.get_item(0),
    "n_users": lambda rec: rec.n_users,
    "item_ids": lambda rec: rec.item_ids,
    "effort": lambda rec: rec.effort,
    "set effort": lambda rec: setattr(rec, "effort", 1),
}


@pytest.mark.parametrize("name", SHORT_CALLS)
def test_a_short_call_gives_up_the_gil_to_wait_for_a_change(rec, name):
    vectors = clustered(200)
    assert lets_others_run(lambda: SHORT_CALLS[name](rec), lambda: rec.add_items(range(200), vectors))


def test_a_new_user_gives_up_the_gil_to_wait_for_a_reader(rec):
    users, items = itertools.count(1), np.zeros(300_000, np.int64)
    assert lets_others_run(lambda: rec.update(next(users), [1]), lambda: rec.score(0, items))


def test_a_short_call_that_need_not_wait_keeps_the_gil(rec):
    assert not lets_others_run(lambda: rec.has_user(0), lambda: time.sleep(0.001))


def test_a_dropped_model_is_freed_without_the_gil(rec):
    twins, ticks, interval = [rec.copy() for _ in range(50)], [], sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with repeating(lambda: ticks.append(None)):
            for _ in range(200):
                before = len(ticks)
                twins.clear()
                if was_released := len(ticks) > before:
                    break
                twins = [rec.copy() for _ in range(50)]
    finally:
        sys.setswitchinterval(interval)
    assert was_released
