import http.client
import os
import random
import resource
import shutil
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.hashes import HASHES
from pyrec.serve.messages import EraseUser
from pyrec.serve.settings import Schedule, Settings
from pyrec.serve.storage.file_journal import FileJournal
from pyrec.serve.storage.journal import Position
from pyrec.serve.storage.layout import PartitionFiles, state_folder

KILLS = 4
CLICK = {"user_id": "ann", "slate": [1, 2], "clicked": 1, "event_id": "first"}


def test_kills_under_load_lose_no_acknowledged_write_and_repeat_none(model, start):
    """The oracle is a recommender that takes each write once, and is never killed."""
    oracle, chance, in_snapshot = Recommender.load(model), random.Random(0), 0
    clicks = []

    def click(server, name, begun):
        """Returns the event that the kill left in doubt."""
        for number in count():
            item = number % 10
            event = {
                "user_id": f"{name}-{number // 10}",
                "slate": [item],
                "clicked": item,
                "event_id": number,
                "now": 60,
            }
            try:
                assert server.ok("/feedback", **event)["counted"] == 1
            except (OSError, http.client.HTTPException):
                return event
            clicks.append(event)
            begun.set()

    def snapshot(server):
        with pytest.raises((OSError, http.client.HTTPException)):
            while True:
                server.ok("/snapshot")

    server = start(model)
    for turn in range(KILLS):
        begun, before = threading.Event(), len(clicks)
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(click, server, f"{turn}-{client}", begun) for client in range(3)]
            saver = pool.submit(snapshot, server) if turn % 4 else None
            begun.wait(60)
            time.sleep(chance.uniform(0, 0.08))
            server.kill()
        in_doubt = [client.result() for client in clients]
        assert saver is None or saver.result() is None
        in_snapshot += any(model.parent.glob(".*.tmp*"))
        server = start(model)
        assert server.ok("/feedback/batch", events=clicks[before:])["counted"] == 0
        server.ok("/feedback/batch", events=in_doubt)
        clicks.extend(in_doubt)
    server.stop()

    for event in clicks:
        oracle.update(event["user_id"], event["slate"], event["clicked"], now=60)
    restored = Recommender.load(model)
    assert sorted(restored.user_ids) == sorted(oracle.user_ids)

    def agree(user):
        """Scores depend on the clients' order among themselves, and a reader's own events do not."""
        return restored.export_user(user)["events"] == oracle.export_user(user)["events"]

    assert all(map(agree, oracle.user_ids))
    reads = [dict(rec.trending(10, now=60, with_scores=True)) for rec in (restored, oracle)]
    assert reads[0] == pytest.approx(reads[1], rel=1e-3)
    longest = max(clicks, key=lambda event: event["clicked"])
    oracle.update(longest["user_id"], longest["slate"], longest["clicked"], now=60)
    assert not agree(longest["user_id"])  # a click counted twice would have shown
    assert not any(model.parent.glob(".*.tmp*"))
    print(f"{KILLS} kills, {in_snapshot} while a snapshot's file was being written; {len(clicks)} clicks")


def test_every_kind_of_write_survives_and_a_removed_user_leaves_the_disk(model, start):
    server = start(model)
    server.ok("/feedback", **{**CLICK, "user_id": "private-name"})
    server.ok("/snapshot")
    server.ok("/items", items=[{"item_id": "new", "vector": [1] * 8}])
    server.ok("/items/remove", item_ids=[3])
    server.ok("/users", user_id=5, history=[4])
    server.ok("/users/remove", user_id="private-name")
    assert server.post("/items/remove", item_ids=["unknown"])[0] == 422
    server.kill()

    def on_disk():
        return any(b"private-name" in path.read_bytes() for path in model.parent.rglob("*") if path.is_file())

    server = start(model)
    assert server.eligible(5) & {"new", 3, 4} == {"new"}
    assert server.health()["users"] == 1
    assert on_disk()
    server.ok("/snapshot")
    assert not on_disk()


def test_a_second_server_is_refused_and_sigterm_drains_and_saves(model, start, capfd):
    server = start(model)
    (alias := model.with_name("alias")).symlink_to(model)
    with pytest.raises(AssertionError, match="did not start"):
        start(alias)
    assert "another server" in capfd.readouterr().err

    body, connection = b'{"user_id": "late", "slate": [1], "clicked": 1}', server.connect()
    connection.request("POST", "/feedback", body[:9], {"Content-Length": str(len(body))})
    server.health()
    server.process.terminate()
    time.sleep(0.3)
    connection.send(body[9:])
    assert connection.getresponse().status == 200
    assert server.process.wait(120) == 0
    assert Recommender.load(model).user_ids == ["late"]
    assert not any(state_folder(model).glob("*.journal"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model absent", "No such file"),
        ("--model articles.csv", "not a pyrec model"),
        ("--model news.pyrec --encoder-dir absent", "encoder folder"),
        ("--model news.pyrec", "cannot listen"),
    ],
)
def test_a_start_that_fails_leaves_nothing_behind(model, options, cause, monkeypatch, capsys):
    monkeypatch.chdir(model.parent)
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    model.with_name("articles.csv").write_text("id,title\n1,Rates rise again\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1]), *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert sorted(os.listdir()) == ["articles.csv", "news.pyrec"]


def test_many_connections_leave_files_for_the_journal(model, start):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    crowd = len(os.listdir("/proc/self/fd")) + 64
    resource.setrlimit(resource.RLIMIT_NOFILE, (crowd, limits[1]))
    try:
        server = start(model)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    with ExitStack() as stack:
        for _ in range(crowd):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.ok("/feedback", **CLICK)["counted"] == 1


def test_a_full_disk_refuses_writes_and_serves_slates(model, start):
    server = start(model)
    server.ok("/feedback", **CLICK)
    room = next(state_folder(model).glob("*.journal")).stat().st_size + 20
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    assert server.post("/feedback", **{**CLICK, "clicked": 2, "event_id": 2})[0] == 507
    assert server.post("/snapshot")[0] == 507
    assert server.eligible("ann") & {1, 2} == {2}
    ill = {"ready": True, "writable": False, "users": 1, "items": 60, "snapshot_failing": True}
    assert server.health().items() > ill.items()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert server.ok("/feedback", user_id="ann", slate=[3], clicked=3, event_id=2)["counted"] == 1
    server.kill()
    assert start(model).eligible("ann") & {1, 2, 3} == {2}


@pytest.fixture
def place(model):
    state_folder(model).mkdir()
    return PartitionFiles(model, 0, HASHES)


def test_a_torn_last_commit_is_harmless_and_earlier_damage_is_named(place):
    def opened():
        return FileJournal(place, Position("a", 0))

    journal = opened()
    journal.append([EraseUser("one\n")])
    journal.append([EraseUser("two")])
    [segment] = place.segments()
    whole = segment.read_bytes()
    for size in range(len(whole)):
        segment.write_bytes(whole[:size])
        journal = opened()
        kept = [write.user_id for write in journal.replay()]
        assert kept == (["one\n"] if size > whole.index(b"\n") else [])
        journal.append([EraseUser("three")])
        journal.mark()
        assert [write.user_id for write in opened().replay()] == [*kept, "three"]
        for later in place.segments()[1:]:
            later.unlink()
    segment.write_bytes(whole.replace(b"one", b"eno"))
    with pytest.raises(ValueError, match="damaged"):
        list(opened().replay())


def test_a_journal_is_not_replayed_into_another_model(model, start):
    original = shutil.copy(model, model.with_name("original"))
    server = start(model)
    server.ok("/feedback", **CLICK)
    server.kill()
    shutil.copy(original, model)
    with pytest.raises(ValueError, match="do not follow from"):
        LocalPartition(PartitionFiles(model, 0, HASHES), Settings(Schedule(0, 0)))
