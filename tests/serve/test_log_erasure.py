"""An erased reader leaves the log of slates."""

import asyncio
import math
import resource
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pyrec.base.rotation import earlier_files
from pyrec.serve.errors import Unavailable
from pyrec.serve.experiment.log_files import LogFiles
from pyrec.serve.experiment.sieve import Sieve
from pyrec.serve.experiment.slate_log import Row, SlateLog
from pyrec.serve.hashes import HASHES, key_of, user_hash
from pyrec.serve.ingest.erasures import Erasures, StoredErasures
from pyrec.serve.storage.layout import arrange
from tests.serve.test_slate_log import rows_of

AWKWARD = 'é"\\\n"user_id":7'


@pytest.fixture
def log(model):
    return model.with_name("slates.jsonl")


def users_in(log):
    return [row["user_id"] for row in rows_of(log)]


def until_swept(server):
    server.until(lambda: server.metric("pyrec_log_erasures_pending") == 0)


@pytest.mark.parametrize("shards", [[], ["--shards", "2"]])
def test_every_file_loses_their_lines_and_no_other(model, log, start, shards):
    server = start(model, "--log", log, "--log-size", "1000", "--join-window", "0", *shards)
    erased = 7, AWKWARD, "a", "b", "c"
    assert {user_hash(user) < HASHES // 2 for user in erased} == {True, False}
    server.ok("/recommend/batch", user_ids=[*erased, "7", 77, -7, "ab"] * 60)
    server.until(lambda: server.metric("pyrec_logged_slates_total") == 540)
    kept = [row for row in rows_of(log) if row["user_id"] not in erased]
    for user in erased:
        server.ok("/users/remove", user_id=user)
    until_swept(server)
    assert (rows_of(log), len(kept), len(earlier_files(log))) == (kept, 240, 2)
    assert {stat.S_IMODE(path.stat().st_mode) for path in log.parent.glob("*.jsonl")} == {0o600}

    server.ok("/users", user_id="a")
    server.ok("/recommend/batch", user_ids=["a", "b"])
    server.stop()
    assert users_in(log)[240:] == ["a"]


def test_their_slates_as_a_visitor_go_too_and_so_do_those_that_wait(model, log, start):
    visitors = [f"visitor {number}" for number in range(4)]
    everyone = [*visitors, "member", "other"]
    server = start(model, "--log", log)
    server.ok("/recommend/batch", user_ids=everyone)
    for visitor, into in zip(visitors, [visitors[1], "member", "member", "other"], strict=True):
        server.ok("/users/merge", user_id=visitor, into=into)
    server.stop()
    arrange(model, 3)

    server = start(model, "--log", log)
    server.ok("/recommend/batch", user_ids=everyone)
    server.ok("/users/remove", user_id="member")
    server.ok("/users", user_id="member")
    until_swept(server)
    server.stop()
    assert users_in(log) == [visitors[3], "other"] * 2


def test_it_is_finished_after_a_start_with_no_log_a_kill_and_a_full_disk(model, log, start, capfd):
    server = start(model, "--log", log)
    server.ok("/recommend/batch", user_ids=["saved", "journalled", "full disk", *range(1000)])
    server.stop()
    server = start(model)
    server.ok("/users/remove", user_id="saved")
    server.ok("/snapshot")
    server.ok("/users/remove", user_id="journalled")
    server.kill()
    (leftover := log.with_name(f".slates.{'0' * 16}.tmp.jsonl")).write_bytes(log.read_bytes())

    until_swept(server := start(model, "--log", log))
    assert (users_in(log), leftover.exists()) == (["full disk", *range(1000)], False)
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, limits[1]))
    server.ok("/users/remove", user_id="full disk")
    server.until(lambda: "still in the log" in capfd.readouterr().err)
    assert (len(rows_of(log)), server.metric("pyrec_log_erasures_pending")) == (1001, 1)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    server.stop()
    assert users_in(log) == list(range(1000))


def test_a_file_that_is_moved_while_it_is_sifted_does_not_come_back(log):
    class Interrupted(Sieve):
        def copy(self, source, target):
            super().copy(source, target)
            source.rename(source.with_name("archive"))

    files, sieve = LogFiles(log, 1000, None), Interrupted([key_of(1)])
    files.append(b'{"time":0,"user_id":1}\n{"time":0,"user_id":2}\n')
    files.sift(log, sieve)
    files.append(b'{"time":0,"user_id":3}\n')
    sieve.dismiss()
    files.close()
    assert users_in(log) == [3]


def test_slates_are_logged_while_an_earlier_file_is_sifted(log):
    class Slow(Sieve):
        def copy(self, source, target):
            pool.submit(files.append, b'{"time":0,"user_id":4}\n').result(60)
            super().copy(source, target)

    files, sieve = LogFiles(log, 30, None), Slow([key_of(1)])
    files.append(b'{"time":0,"user_id":1}\n{"time":0,"user_id":2}\n')
    files.append(b'{"time":0,"user_id":3}\n')
    with ThreadPoolExecutor(1) as pool:
        for path in files.newest_first():
            files.sift(path, sieve)
    sieve.dismiss()
    files.close()
    assert users_in(log) == [2, 3, 4]


def test_an_erasure_during_a_pass_is_left_for_the_next():
    erasures = Erasures(StoredErasures())
    erasures.add("ann")
    end = erasures.owed().end
    erasures.add("ann")
    for _ in range(2):
        erasures.drop_before(end)
    assert erasures.owed().keys == [key_of("ann")]


def test_a_shard_that_is_down_holds_back_only_the_slates_that_it_could_not_screen(log):
    async def are_erased(users):
        if "later" in users:
            raise Unavailable("shard 0 is restarting")
        return [user == "erased" for user in users]

    async def serve():
        slates = SlateLog(files, 300, are_erased)
        for number, user in enumerate(["erased", "earlier", "later"]):
            slates.add(number, Row(0, user, "pyrec", [1], [1]))
            await slates.write(-math.inf)
        await slates.write()

    files = LogFiles(log, 1000, None)
    asyncio.run(serve())
    files.close()
    assert users_in(log) == ["earlier"]
