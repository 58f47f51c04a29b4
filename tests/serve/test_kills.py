"""Kills at random moments, under every kind of write, on two parts. The oracle is a model that is never killed."""

import http.client
import multiprocessing
import os
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.storage.layout import state_folder
from tests.serve.conftest import Server, split

KILLS = int(os.environ.get("PYREC_TEST_KILLS", 4))
BROKEN = OSError, http.client.HTTPException


class ForkedServer(Server):
    """Starts without importing anything, which would take most of a long run's time."""

    def __init__(self, model):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["pyrec.run", "pyrec.serve.server"])
        options = f"--port {self.port} --join-window 1000000 --session-gap 0".split()
        self.process = context.Process(target=main, args=(["serve", "--model", str(model), *options],))
        self.process.start()
        while True:
            with suppress(ConnectionRefusedError):
                assert self.health()["ready"]
                return
            assert self.process.is_alive()
            time.sleep(0.005)

    def kill(self):
        self.process.kill()
        self.process.join()

    def stop(self):
        self.process.terminate()
        self.process.join()


@pytest.fixture(autouse=True)
def no_server_is_left():
    yield
    for process in multiprocessing.active_children():
        process.kill()


def visits(client, oracle):
    """Yields requests, each of which is safe to retry, and takes their replies."""
    for number in count():
        visitor, member, story = (f"{kind} {client}-{number}" for kind in ("visitor", "member", "story"))
        yield "/items", {"items": [{"item_id": story, "vector": [1, number % 7, *[0] * 6], "tags": "draft"}]}
        yield "/items/update", {"items": [{"item_id": story, "tags": "final", "time": number}]}
        yield "/users/history", {"user_id": member, "history": [1, 2]}
        yield "/feedback", {"user_id": visitor, "slate": [3, 4], "clicked": 3, "event_id": 1}
        page = yield "/recommend", {"user_id": visitor, "k": 2, "pins": {0: 5, 1: 6}}
        yield "/events", {"events": [{"type": "view", "slate_id": page["slate_id"]}]}
        yield "/events", {"events": [{"type": "read", "user_id": visitor, "item_id": 6, "seconds": 60}]}
        yield "/events", {"events": [{"type": "click", "slate_id": page["slate_id"], "item_id": 6}]}
        yield "/events", {"events": [{"type": "dislike", "user_id": visitor, "item_id": 10}]}
        yield "/feedback", {"user_id": visitor, "slate": [11, 12, 13], "clicked": None, "seen": 2, "event_id": 2}
        yield "/users/block", {"user_id": visitor, "items": [7, 8], "tags": "final"}
        yield "/users/unblock", {"user_id": visitor, "items": [8]}
        yield "/users/merge", {"user_id": visitor, "into": member}
        yield "/events", {"events": [{"type": "click", "slate_id": page["slate_id"], "item_id": 5}]}
        oracle.add_history(member, [1, 2])
        oracle.update(visitor, [3, 4], 3)
        oracle.update(visitor, [5, 6], 6, weight=2)
        oracle.dislike(visitor, 10)
        oracle.update(visitor, [11, 12, 13], None, seen=2)
        oracle.block(visitor, [7], "final")
        oracle.merge_users(visitor, into=member)
        oracle.click(member, 5)
        if number % 2:
            yield "/users/remove", {"user_id": member}
            yield "/feedback", {"user_id": member, "clicked": 9}
            yield "/items/remove", {"item_ids": [story]}
            oracle.remove_user(member)
        else:
            oracle.add_items([story], [[1] * 8], tags=["final"], times=[number])
        yield None


class Client:
    def __init__(self, name, oracle):
        self._visits = visits(name, oracle)
        self._request = next(self._visits)
        self.n_writes = 0

    def finish_visit(self, server, is_retry=True):
        while self._request:
            path, body = self._request
            status, reply = server.post(path, **body)
            assert status == 200 or (is_retry and (path, status) == ("/users/remove", 404)), (path, reply)
            self._request, is_retry = self._visits.send(reply), False
            self.n_writes += path != "/recommend"

    def run(self, server):
        with suppress(*BROKEN):
            self.finish_visit(server)
            while True:
                self._request = next(self._visits)
                self.finish_visit(server, is_retry=False)


def keep_saving(server):
    with suppress(*BROKEN):
        while True:
            server.ok("/snapshot")


def test_no_acknowledged_write_of_any_kind_is_lost_or_repeated(model):
    oracle, chance, in_snapshot = Recommender.load(model), random.Random(0), 0
    split(model, 2)
    clients = [Client(name, oracle) for name in range(3)]
    for turn in range(KILLS):
        server = ForkedServer(model)
        with ThreadPoolExecutor(4) as pool:
            jobs = []
            if turn % 8 == 3:  # so that the kill falls as a snapshot is written or put in place
                jobs.append(pool.submit(keep_saving, server))
                deadline = time.monotonic() + 60
                while not any(model.parent.rglob(".*.tmp*")) and time.monotonic() < deadline:
                    if not server.metric("pyrec_journal_bytes"):
                        break
                    time.sleep(0.005)
            jobs += [pool.submit(client.run, server) for client in clients]
            time.sleep(chance.uniform(0, 0.01 if len(jobs) > len(clients) else 0.08))
            server.kill()
        assert not any(job.result() for job in jobs)
        in_snapshot += any(model.parent.rglob(".*.tmp*"))
    server = ForkedServer(model)
    for client in clients:
        client.finish_visit(server)
    assert server.metric("pyrec_waiting_events") == 0
    server.stop()

    def facts(rec, user):
        kept = rec.export_user(user)
        return kept["history"], kept["clicked"], kept["blocked"], kept["events"]

    def labels(rec):
        return {item: (rec.get_item(item)["tags"], rec.get_item(item)["time"]) for item in rec.item_ids}

    parts = [Recommender.load(path) for path in (model, *state_folder(model).glob("*.pyrec"))]
    assert sum(part.n_users for part in parts) == oracle.n_users > 0
    restored = {user: facts(part, user) for part in parts for user in part.user_ids}
    assert restored == {user: facts(oracle, user) for user in oracle.user_ids}
    assert [labels(part) for part in parts] == [labels(oracle)] * 2
    print(f"{KILLS} kills, {in_snapshot} amid a replacement; {sum(client.n_writes for client in clients):,} writes")
