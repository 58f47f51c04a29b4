"""Replicas on a real Redis."""

import http.client
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from redis import ConnectionError, Redis

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.storage.backup import back_up
from pyrec.serve.storage.redis_journal import HOLDS, KEYS, STREAM
from tests.serve.conftest import split
from tests.serve.test_slate_log import rows_of

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
DURABLE = "--appendonly", "yes", "--appendfsync", "always"


class RedisServer:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"redis://127.0.0.1:{self.port}"
        self.client = Redis("127.0.0.1", self.port, retry=None)

    def start(self, *options):
        line = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder, "--save", ""]
        self.process = subprocess.Popen([*line, *options], stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(OSError, ConnectionError):
                socket.create_connection(("127.0.0.1", self.port)).close()
                return self.client.ping()
            time.sleep(0.02)
        raise AssertionError("Redis did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def holds(self, text):
        return any(text in fields[b"writes"] for _, fields in self.client.xrange(STREAM))


@pytest.fixture
def redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    server.start(*DURABLE)
    yield server
    server.kill()


@pytest.fixture
def twin(model):
    return type(model)(shutil.copy(model, model.with_name("twin.pyrec")))


@pytest.fixture
def replica(redis, start):
    return lambda model, *options: start(model, "--journal", redis.url, *options)


def clicked(server, user):
    return server.post("/users/export", user_id=user)[1].get("clicked")


def test_each_replica_takes_reads_and_writes_and_all_agree(model, twin, replica, capfd):
    servers = one, other = replica(model), replica(twin)
    page = one.ok("/recommend", user_id="ann")
    click = {"type": "click", "slate_id": page["slate_id"], "item_id": page["items"][0]}
    assert [server.ok("/events", events=[click])["counted"] for server in (other, one)] == [1, 0]
    pages = [page]
    for server in other, one, other:
        pages.append(server.ok("/recommend", user_id="ann", cursor=pages[-1]["cursor"]))
    assert len({item for page in pages for item in page["items"]}) == 20

    one.ok("/items", items=[{"item_id": f"new {n}", "vector": [n, *[1] * 7]} for n in range(20)])
    other.ok("/feedback", user_id="visitor", clicked="new 19")
    one.ok("/users/merge", user_id="visitor", into="bob")
    assert [server.post("/users", user_id="cy")[0] for server in servers] == [200, 409]
    other.ok("/items/reading", timezone="Asia/Tokyo")
    one.until(lambda: one.ok("/items/list")["timezone"] == "Asia/Tokyo")
    one.ok("/refit")
    for server in servers:
        assert clicked(server, "bob") == ["new 19"]
        server.stop()
    models = [Recommender.load(path) for path in (model, twin)]
    for user in "ann", "bob", "cy":
        assert models[0].export_user(user)["events"] == models[1].export_user(user)["events"]
    assert "Redis may lose" not in capfd.readouterr().err


def test_killing_a_replica_under_load_loses_no_write_and_fails_no_request_to_the_other(model, twin, replica):
    steady, done, acknowledged = replica(model, "--snapshot-every", "0.3"), threading.Event(), []

    def click(server, name):
        for number in count():
            event = {"user_id": f"{name} {number}", "clicked": number % 50, "event_id": 1}
            assert server.ok("/feedback", **event)["counted"] == 1
            acknowledged.append(event)
            server.ok("/recommend", user_id=event["user_id"])
            if done.is_set():
                return

    with ThreadPoolExecutor(4) as pool:
        loyal = [pool.submit(click, steady, f"steady {client}") for client in range(2)]
        try:
            for turn in range(3):
                doomed = replica(twin, "--snapshot-every", "0.1")
                jobs = [pool.submit(click, doomed, f"doomed {turn} {client}") for client in range(2)]
                doomed.until(lambda turn=turn: any(f"doomed {turn} 0 20" == row["user_id"] for row in acknowledged))
                doomed.kill()
                assert all(isinstance(job.exception(), OSError | http.client.HTTPException) for job in jobs)
        finally:
            done.set()
        assert [job.result() for job in loyal] == [None, None]
    for server in steady, replica(twin):
        for at in range(0, len(acknowledged), 10_000):
            assert server.ok("/feedback/batch", events=acknowledged[at : at + 10_000])["counted"] == 0
        assert clicked(server, "doomed 2 0 20") == [20]


@pytest.mark.parametrize("hangs", [False, True])
def test_while_redis_is_down_slates_go_on_and_writes_get_a_503(model, replica, redis, hangs):
    server = replica(model)
    server.ok("/feedback", user_id="ann", clicked=1)
    redis.process.send_signal(signal.SIGSTOP) if hangs else redis.kill()
    retried = {"user_id": "ann", "clicked": 2, "event_id": 1}
    assert server.post("/feedback", **retried)[0] == 503
    assert 1 not in server.eligible("ann")
    assert (server.health()["ready"], server.health()["writable"]) == (True, False)
    redis.process.send_signal(signal.SIGCONT) if hangs else redis.start(*DURABLE)
    server.until(lambda: server.post("/feedback", **retried)[0] == 200)
    server.kill()
    assert len(replica(model).ok("/users/export", user_id="ann")["events"]) == 2


def test_a_service_moves_to_redis_and_a_new_replica_joins_from_a_backup(model, start, replica, tmp_path, capsys):
    server = start(model)
    server.ok("/feedback", user_id="ann", clicked=1)
    view = {"type": "view", "slate_id": server.ok("/recommend", user_id="ann")["slate_id"]}
    server.kill()
    first = replica(model)
    first.ok("/feedback", user_id="ann", clicked=2)
    copy = back_up(model, tmp_path / "backup")
    first.ok("/feedback", user_id="ann", clicked=3)
    first.ok("/snapshot")
    second = replica(copy)
    assert (clicked(second, "ann"), second.ok("/events", events=[view])["counted"]) == ([1, 2, 3], 1)

    second.stop()
    assert main(["serve", "--model", str(copy), "--port", "0"]) == 1
    assert "is a replica's" in capsys.readouterr().err
    start(copy, "--journal", "file").stop()
    assert clicked(start(copy), "ann") == [1, 2, 3]


def test_an_erasure_reaches_every_replica_and_its_log_and_leaves_the_stream(model, twin, replica, redis):
    logs = [path.with_suffix(".jsonl") for path in (model, twin)]
    options = "--journal-keep", "2", "--join-window", "1", "--log"
    servers = [replica(path, *options, log) for path, log in zip((model, twin), logs, strict=True)]
    for server, other in servers, servers[::-1]:
        for user in "private-name", "bob":
            page = server.ok("/recommend", user_id=user)
            other.ok("/events", events=[{"type": "click", "slate_id": page["slate_id"], "item_id": page["items"][0]}])
        server.until(lambda server=server: server.metric("pyrec_logged_slates_total") == 2)
    servers[0].ok("/users/remove", user_id="private-name")
    for server, log in zip(servers, logs, strict=True):
        server.until(lambda log=log: len(rows_of(log)) == 1)
        assert [(row["user_id"], row["clicked"] == row["slate"][:1]) for row in rows_of(log)] == [("bob", True)]
        assert redis.holds(b"private-name")
        server.ok("/snapshot")
    servers[0].until(lambda: not redis.holds(b"private-name"))
    assert not any(b"private-name" in path.read_bytes() for path in model.parent.rglob("*") if path.is_file())


def test_a_replica_that_has_fallen_behind_the_trim_says_so_and_does_not_serve(model, twin, replica, redis, capfd):
    server, stalled = (replica(path, "--journal-keep", "1") for path in (model, twin))
    stalled.process.send_signal(signal.SIGSTOP)
    server.ok("/feedback", user_id="ann", clicked=1)
    server.ok("/snapshot")
    server.until(lambda: redis.client.xlen(STREAM) == 0)
    stalled.process.send_signal(signal.SIGCONT)
    assert stalled.process.wait(60) == 1
    assert "fallen behind" in capfd.readouterr().err
    with pytest.raises(AssertionError, match="did not start"):
        replica(twin)
    assert "fallen behind" in capfd.readouterr().err
    assert redis.client.zscore(HOLDS, 0) is None
    server.ok("/feedback", user_id="ann", clicked=2)


def test_a_redis_that_keeps_nothing_is_warned_of_and_its_stream_begins_again(model, twin, replica, redis, capfd):
    redis.kill()
    redis.start()
    server = replica(model)
    assert "appendonly is no, and should be yes; appendfsync is everysec" in capfd.readouterr().err
    server.ok("/feedback", user_id="ann", clicked=1)
    redis.kill()
    redis.start()
    server.until(lambda: server.post("/feedback", user_id="ann", clicked=2, event_id=1)[0] == 200)
    server.ok("/snapshot")
    server.kill()
    assert clicked(replica(model), "ann") == [1, 2]


def test_what_cannot_follow_the_stream_is_refused(model, twin, replica, redis, capsys, monkeypatch):
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    replica(model).ok("/feedback", user_id="ann", clicked=1)
    Recommender([[1, 0], [0, 1]]).save(other := model.with_name("other.pyrec"))
    split(twin, 2)
    for path, options, cause in [
        (other, [redis.url], "another model's"),
        (twin, [redis.url], "in one piece"),
        (other, [redis.url, "--shards", "2"], "do not go together"),
        (other, ["localhost:6379"], "must be like redis://"),
        (other, [redis.url.replace("//", "//:secret@")], "cannot be used"),
    ]:
        assert main(["serve", "--model", str(path), "--port", "0", "--journal", *options]) == 1
        assert cause in (said := capsys.readouterr().err) and "secret" not in said


def test_a_replica_whose_hold_has_lapsed_saves_again_and_lets_the_stream_be_trimmed(model, twin, replica, redis):
    server, paused = (replica(path, "--journal-keep", "1") for path in (model, twin))
    paused.ok("/feedback", user_id="ann", clicked=1)
    paused.process.send_signal(signal.SIGSTOP)
    server.ok("/snapshot")
    server.until(lambda: server.ok("/snapshot") and redis.client.xlen(STREAM) == 0)
    paused.process.send_signal(signal.SIGCONT)
    paused.ok("/feedback", user_id="ann", clicked=2)
    server.until(lambda: clicked(server, "ann") == [1, 2])
    for own in paused, server:
        own.ok("/snapshot")
    server.until(lambda: redis.client.xlen(STREAM) == 0)
    paused.kill()
    assert clicked(replica(twin), "ann") == [1, 2]


def test_a_full_redis_is_trimmed_and_takes_writes_again(model, replica, redis):
    server = replica(model, "--journal-keep", "1")
    redis.client.config_set("maxmemory", redis.client.info("memory")["used_memory"] + 2**21)
    events = [{"user_id": "x" * 1000, "clicked": 1}] * 50
    server.until(lambda: server.post("/feedback/batch", events=events)[0] == 503)
    server.ok("/snapshot")
    server.until(lambda: server.post("/feedback/batch", events=events)[0] == 200)


def test_replicas_start_again_after_redis_has_gone_back_in_time(model, replica, redis, capfd):
    server = replica(model)
    server.ok("/feedback", user_id="ann", clicked=1)
    earlier = {key: redis.client.dump(key) for key in KEYS}
    server.ok("/feedback", user_id="ann", clicked=2)
    with redis.client.pipeline() as together:
        for key, content in earlier.items():
            together.restore(key, 0, content, replace=True)
        together.execute()
    assert server.process.wait(60) == 1
    assert "delete the keys" in capfd.readouterr().err
    redis.client.delete(*KEYS)
    assert clicked(replica(model), "ann") == [1, 2]


def test_imports_titles_lists_and_audiences_agree_across_replicas(model, twin, replica):
    one, other = replica(model), replica(twin)
    past = [{"user_id": user, "clicked": [user], "slate": [user, 9], "now": time.time() - 1800} for user in range(3)]
    assert [server.ok("/import", events=past)["counted"] for server in (one, other)] == [3, 0]
    one.ok("/items/update", items=[{"item_id": 5, "title": "Flood"}])
    click = {"type": "click", "slate_id": one.ok("/rank", user_id=0, items=[5, 6])["slate_id"], "item_id": 5}
    assert [server.ok("/events", events=[click])["counted"] for server in (other, one)] == [1, 0]
    for server in one, other:
        assert sorted(server.ok("/audience", item_id=5)["user_ids"]) == [1, 2]
        assert server.ok("/trending", k=1, include=["titles"])["titles"] == ["Flood"]
