"""Snapshots and refits hold nothing up, show their failures, and can be backed up as they run."""

import asyncio
import errno
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.cluster.jobs import keep_expiring
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Refusal
from pyrec.serve.messages import AddHistory, AddItems, AddUser, EraseUser, Feedback, Labels, TakeFeedback
from pyrec.serve.settings import Schedule, Settings
from pyrec.serve.storage.layout import arrange, state_folder
from pyrec.serve.storage.snapshot_file import Snapshot
from pyrec.serve.storage.worker_process import SnapshotWorker
from tests.serve.conftest import split


def stuck_in(server, path, pool):
    """Makes a request whose worker stands still."""
    request = pool.submit(server.post, path)
    server.until(
        lambda: any(b"storage.worker" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in server.children())
    )
    [worker] = server.children()
    os.kill(worker, signal.SIGSTOP)
    return request, worker


@pytest.mark.parametrize("path", ["/refit", "/snapshot"])
def test_no_write_waits_for_upkeep_and_sigterm_waits_for_no_refit(model, start, path):
    server = start(model)
    server.ok("/feedback", user_id="before", slate=[1], clicked=1)
    with ThreadPoolExecutor(2) as pool:
        request, worker = stuck_in(server, path, pool)
        snapshot = pool.submit(server.post, "/snapshot")
        server.ok("/items", items=[{"item_id": "breaking", "vector": [1] * 8}])
        server.ok("/users/remove", user_id="before")
        server.ok("/feedback", user_id="during", slate=["breaking"], clicked="breaking")
        assert not request.done()
        if path == "/snapshot":
            os.kill(worker, signal.SIGCONT)
        server.stop()
        assert (request.result()[0], snapshot.result()[0]) == (503 if path == "/refit" else 200, 200)
    assert Recommender.load(model).user_ids == ["during"]
    assert not Path(f"/proc/{worker}").exists()


def test_a_snapshot_is_saved_though_no_core_is_ever_idle(model, start):
    server, core = start(model), {min(os.sched_getaffinity(0))}
    for task in Path(f"/proc/{server.process.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), core)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog, ThreadPoolExecutor(1) as pool:
        try:
            os.sched_setaffinity(hog.pid, core)
            server.ok("/feedback", user_id="ann", clicked=1)
            request, policies = pool.submit(server.ok, "/snapshot"), {}
            while not request.done():
                with suppress(OSError):
                    policies |= {pid: os.sched_getscheduler(pid) for pid in server.children()}
                time.sleep(0.05)
        finally:
            hog.kill()
    assert list(policies.values()) == [os.SCHED_IDLE, os.SCHED_OTHER]
    assert Recommender.load(model).user_ids == ["ann"]


def test_a_failed_snapshot_shows_until_one_succeeds(model, start):
    start(model).stop()
    os.utime(model, (time.time() - 5000,) * 2)
    server = start(model)
    server.ok("/feedback", user_id="ann", slate=[1], clicked=1)
    with ThreadPoolExecutor(1) as pool:
        request, worker = stuck_in(server, "/snapshot", pool)
        os.kill(worker, signal.SIGKILL)
        assert "memory" in request.result()[1]["error"]
    assert server.health()["snapshot_failing"]
    assert min(server.health()["snapshot_age"], server.metric("pyrec_snapshot_age_seconds")) >= 5000
    assert server.metric("pyrec_snapshot_failures_total") == server.metric("pyrec_snapshot_failing") == 1
    assert server.metric("pyrec_journal_bytes") == sum(p.stat().st_size for p in state_folder(model).glob("*.journal"))
    server.ok("/snapshot")
    assert not server.health()["snapshot_failing"]
    assert server.health()["snapshot_age"] < 1000
    assert server.metric("pyrec_journal_bytes") == 0


def test_a_refitted_model_takes_over_with_every_write_made_meanwhile(model, monkeypatch):
    """Readers heed only the first half of a vector, which a refit can learn."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, 16))
    rec = Recommender(vectors)
    for user in range(1500):
        rec.add_user(user, np.argsort(-vectors[:, :3] @ random.normal(size=3))[:12])
    rec.save(model)
    state_folder(model).mkdir()
    part = LocalPartition(arrange(model, 1)[0], Settings(Schedule(0, 0)))
    order, writes = SnapshotWorker.order, count()

    async def write():
        n = next(writes)
        await part.write(AddItems([Labels(f"new {n}")], vectors[n % 400].astype("<f4").tobytes(), [0]))
        await part.write(TakeFeedback([Feedback(f"reader {n}", [1, f"new {n}"], [1], 60)]))
        await part.write(EraseUser(n))

    async def job():
        loop = asyncio.get_running_loop()

        def order_among_writes(self, *arguments):
            result = order(self, *arguments)
            for _ in range(20):
                asyncio.run_coroutine_threadsafe(write(), loop).result()
            return result

        monkeypatch.setattr(SnapshotWorker, "order", order_among_writes)
        await part.refit()
        await write()

    asyncio.run(job())
    part.unlock()
    live, n = part._recommender, next(writes)
    assert live._metric().size
    assert set(live.item_ids) == {*range(400), *(f"new {i}" for i in range(n))}
    assert set(live.user_ids) == {*range(n, 1500), *(f"reader {i}" for i in range(n))}
    restarted = LocalPartition(arrange(model, 1)[0], Settings(Schedule(0, 0)))
    restarted.unlock()
    for user in 1499, "reader 0", f"reader {n - 1}":
        assert np.array_equal(restarted._recommender.score(user), live.score(user))


def test_refits_back_off_while_they_change_nothing(model, monkeypatch):
    """The schedule runs on a clock that only its own sleeps move."""
    state_folder(model).mkdir()
    part = LocalPartition(arrange(model, 1)[0], Settings(Schedule(0, 10)))
    changes, times, clock = [False] * 6 + [True, True, False, False], [0], [0]
    order, sleep = SnapshotWorker.order, asyncio.sleep

    def scripted(self, name, *arguments):
        if name != "refit":
            return order(self, name, *arguments)
        times.append(clock[0])
        return changes[len(times) - 2]

    async def tick(seconds):
        if len(times) > len(changes):
            raise asyncio.CancelledError
        clock[0] += seconds
        part._store.state.learning.unfitted = 1
        await sleep(0)

    monkeypatch.setattr(SnapshotWorker, "order", scripted)
    monkeypatch.setattr("pyrec.serve.cluster.local.time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr("pyrec.serve.cluster.local.asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": tick}))
    with suppress(asyncio.CancelledError):
        asyncio.run(part._keep_refitting())
    part.unlock()
    assert np.diff(times).tolist() == [10, 20, 40, 80, 160, 160, 160, 10, 10, 20]


def test_a_backup_of_a_busy_server_restores_every_write_acknowledged_before_it(model, start, tmp_path, capsys):
    split(model, 2)
    server, done, acknowledged, backups = start(model, "--snapshot-every", "0.1"), threading.Event(), [], {}

    def click():
        while not done.is_set():
            n = len(acknowledged)
            server.ok("/items", items=[{"item_id": f"new {n}", "vector": [1] * 8}])
            server.ok("/feedback", user_id=n, clicked=f"new {n}", event_id=1)
            acknowledged.append({"user_id": n, "clicked": f"new {n}", "event_id": 1})

    with ThreadPoolExecutor(1) as pool:
        clicker = pool.submit(click)
        try:
            for turn in 1, 2:
                server.until(lambda turn=turn: server.metric("pyrec_snapshots_total") >= turn)
                folder = tmp_path / f"backup {turn}"
                backups[folder] = list(acknowledged)
                assert main(["backup", "--model", str(model), str(folder)]) == 0
        finally:
            done.set()
        clicker.result()
    assert main(["backup", "--model", str(model), str(folder)]) == 1
    assert "exists already" in capsys.readouterr().err
    server.kill()
    for folder, events in backups.items():
        restored = start(folder / model.name)
        assert restored.ok("/feedback/batch", events=events)["duplicates"] == len(events) > 0
        assert restored.ok("/users/export", user_id=len(events) - 1)["clicked"] == [events[-1]["clicked"]]


def test_snapshots_are_saved_in_a_sandbox_that_has_no_idle_priority(model, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    async def job():
        await part.write(AddUser("ann", [], None))
        await part.snapshot()

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    state_folder(model).mkdir()
    part = LocalPartition(arrange(model, 1)[0], Settings(Schedule(0, 0)))
    asyncio.run(job())
    part.unlock()
    assert Recommender.load(model).user_ids == ["ann"]


def test_a_lack_of_memory_ends_the_worker_before_the_server():
    worker = SnapshotWorker(False)
    try:
        assert int(Path(f"/proc/{worker._process.pid}/oom_score_adj").read_text()) == 1000
    finally:
        worker.dismiss()


def test_a_refused_write_does_not_keep_a_replaced_model_in_memory(model):
    async def job():
        with suppress(Refusal):
            await part.write(AddHistory("ann", ["unknown"], None))
        await part._between_commits(part._store.mark, True)
        await part._snapshots._adopt(Snapshot(part._store.files).state)

    state_folder(model).mkdir()
    part = LocalPartition(arrange(model, 1)[0], Settings(Schedule(0, 0)))
    replaced = weakref.ref(part._store.state)
    gc.disable()  # as good as on a quiet server
    try:
        asyncio.run(job())
        assert replaced() is None
    finally:
        gc.enable()
        part.unlock()


def test_feedback_gets_its_turn_while_many_items_expire(model):
    times = [*range(450), time.time()]
    Recommender(np.random.default_rng(0).normal(size=(451, 8)), times=times).save(model)
    state_folder(model).mkdir()
    places = arrange(model, 1)
    part, sizes = LocalPartition(places[0], Settings(Schedule(0, 0))), set()

    async def job():
        router = Router([part])
        await router.start()
        expiring = asyncio.create_task(keep_expiring(router, 1000))
        while 1 not in sizes:
            await router.learn(TakeFeedback([Feedback("ann", None, [450], None)]))
            async with part._committing:
                sizes.add(part._recommender.n_items)
        expiring.cancel()
        await router.close()

    asyncio.run(asyncio.wait_for(job(), 60))
    assert sizes - {451, 1}
    assert Recommender.load(model).item_ids == [450]


def test_by_default_a_larger_model_is_saved_and_refitted_less_often():
    sizes = [2**10, 2**22, 2**26, 2**40]
    assert [Schedule().snapshot_period(size) for size in sizes] == [300, 300, 4800, 86400]
    assert [Schedule().refit_period(size) for size in sizes] == [900, 900, 4800, 86400]
    assert (Schedule(5, 0).snapshot_period(2**40), Schedule(5, 0).refit_period(2**40)) == (5, 0)


def test_a_scheduled_refit_that_changes_nothing_saves_nothing(model, start):
    server = start(model, "--refit-every", "0.1")
    server.ok("/feedback", user_id="ann", slate=[1, 2], clicked=None)
    server.until(lambda: server.metric("pyrec_refits_total"))
    assert server.metric("pyrec_snapshots_total") == 0 < server.metric("pyrec_journal_bytes")
