"""On a real local Ray."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pyrec import Recommender
from pyrec.serve.hashes import HASHES, user_hash
from pyrec.serve.storage.layout import PartitionFiles, state_folder
from pyrec.serve.storage.snapshot_file import Snapshot

USERS = [*range(15), *map(str, range(15))]
CLICKS = [{"user_id": user, "slate": [n, 50], "clicked": n, "event_id": 1} for n, user in enumerate(USERS)]
CLUSTER = """
import sys
from pyrec.serve.cluster.shards import connect
with connect(None, 2) as ray:
    print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdin.read()
"""


def holder_of(lock, server):
    """The server's descendant that has this file open."""
    family = [server.process.pid]
    for pid in family:
        with suppress(FileNotFoundError):
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                family.extend(map(int, children.read_text().split()))
            if any(os.path.realpath(link) == str(lock) for link in Path(f"/proc/{pid}/fd").iterdir()):
                return pid
    raise AssertionError(f"no shard holds {lock}")


def check(server, new_items):
    assert server.health()["users"] == len(USERS)
    slates = server.ok("/recommend/batch", user_ids=USERS, k=1000)["slates"]
    for n, (user, slate) in enumerate(zip(USERS, slates, strict=True)):
        assert set(slate) == server.eligible(user) == {*range(58), "a/b é", *new_items} - {n}
    assert server.ok("/feedback/batch", events=CLICKS)["counted"] == 0


def test_shards_survive_kills_and_changes_in_their_number(model, start):
    server = start(model)
    server.ok("/feedback/batch", events=CLICKS[:10])
    server.kill()  # so that the cut finds users in the journal

    server = start(model, "--shards", "2")
    assert server.post("/feedback/batch", events=[*CLICKS, {"user_id": 99, "slate": [99], "clicked": 99}])[0] == 422
    assert server.health()["users"] == 10
    assert server.ok("/feedback/batch", events=CLICKS)["counted"] == 20
    server.ok("/items", items=[{"item_id": "new", "vector": [1] * 8}])
    server.ok("/items/remove", item_ids=["7"])
    server.ok("/items/remove", item_ids=["7"])
    assert server.post("/items/remove", item_ids=[3, "never"])[0] == 422
    check(server, ["new"])

    shards = [holder_of(state_folder(model) / f"{low}.lock", server) for low in ("00000000", "80000000")]
    assert len({*shards, server.process.pid}) == 3
    os.kill(shards[1], signal.SIGKILL)
    server.until(lambda: server.post("/items", items=[{"item_id": "late", "vector": [-1] * 8}])[0] == 200)
    check(server, ["new", "late"])
    visitor, user = 7, next(name for name in "abcdefgh" if user_hash(name) >= HASHES // 2 > user_hash(7))
    assert server.ok("/similar", item_id=1, user_id=visitor, include=["tags"])["tags"]
    server.ok("/users/merge", user_id=visitor, into=user)
    assert server.ok("/users/export", user_id=user)["clicked"] == [7]
    server.ok("/users/merge", user_id=user, into=visitor)
    server.ok("/refit")
    assert server.metric("pyrec_refits_total") == 2
    server.kill()

    server = start(model, "--shards", "3")
    check(server, ["new", "late"])
    server.stop()

    (server := start(model)).ok("/items/remove", item_ids=["late"])
    check(server, ["new"])
    server.stop()
    for snapshot in model, *state_folder(model).glob("*.pyrec"):
        assert set(Recommender.load(snapshot).trending(len(USERS))) == set(range(len(USERS)))
    with pytest.raises(ValueError, match="only some of its users"):
        Snapshot(PartitionFiles(model, 0, HASHES))


def test_a_new_model_is_cut_on_a_cluster_that_is_already_running(model, start):
    rec = Recommender.load(model)
    for user in USERS:
        rec.add_user(user, [1])
    rec.save(model)
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cluster:
        address = cluster.stdout.readline().decode().strip()
        assert address.startswith("127.0.0.1:")
        server = start(model, "--shards", "2", "--ray-address", address, env={"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
        assert (
            server.ok("/recommend/batch", user_ids=USERS, now=60)["slates"]
            == rec.recommend_many(USERS, now=60).tolist()
        )
        server.stop()
    first, second = (Recommender.load(path).user_ids for path in (model, state_folder(model) / "80000000.pyrec"))
    assert first and second
    assert sorted(first + second, key=repr) == sorted(USERS, key=repr)


def test_the_hash_of_users_never_changes():
    # From `printf i7 | b2sum -l 32`, and the same for s7.
    assert [f"{user_hash(user):08x}" for user in (7, "7")] == ["6d1cce35", "77f2ed6f"]
