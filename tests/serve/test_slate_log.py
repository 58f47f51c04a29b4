"""`serve --log`."""

import json
import resource

import pytest

from pyrec.base.rotation import earlier_files
from pyrec.run import main
from pyrec.serve.experiment.log_files import LogFiles


def rows_of(log):
    return [json.loads(line) for path in (*earlier_files(log), log) for line in path.read_bytes().splitlines()]


def test_each_slate_is_written_once_with_its_chances_and_outcome(model, start):
    log = model.with_name("slates.jsonl")
    server = start(model, "--log", log)
    users = ["events", "feedback", "view", "unseen", "erased"]
    pages = {user: server.ok("/recommend", user_id=user, pins={1: "a/b é"}) for user in users}
    [batched] = server.ok("/recommend/batch", user_ids=[7])["slates"]
    clicks = [
        {"type": "click", "slate_id": pages["events"]["slate_id"], "item_id": i} for i in pages["events"]["items"]
    ]
    views = [{"type": "view", "slate_id": pages[user]["slate_id"]} for user in ("view", "erased")]
    server.ok("/events", events=[clicks[2], clicks[0], clicks[2], *views])
    server.ok("/feedback", user_id="feedback", slate=pages["feedback"]["items"], clicked="a/b é")
    server.ok("/feedback", user_id=7, slate=batched, clicked=batched[3])
    server.ok("/users/remove", user_id="erased")
    server.stop()

    rows = rows_of(log)
    assert [(row["user_id"], row["viewed"], row["clicked"]) for row in rows] == [
        ("events", True, [clicks[2]["item_id"], clicks[0]["item_id"]]),
        ("feedback", True, ["a/b é"]),
        ("view", True, []),
        ("unseen", False, []),
        (7, True, [batched[3]]),
    ]
    for row in rows[:4]:
        assert row["slate"] == pages[row["user_id"]]["items"]
        assert [0 < chance < 1 for chance in row["chances"]] == [True, False, True, True, True]


def test_files_rotate_and_a_full_disk_costs_only_the_log(model, start):
    log = model.with_name("slates.jsonl")
    server = start(model, "--log", log, "--log-size", "1000", "--join-window", "0")
    server.ok("/recommend/batch", user_ids=list(range(700)))
    server.until(lambda: server.metric("pyrec_logged_slates_total") == 700)
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (50, limits[1]))
    assert server.ok("/recommend", user_id="lost")["items"]
    server.until(lambda: server.metric("pyrec_unlogged_slates_total") == 1)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    server.ok("/recommend", user_id=700)
    server.stop()
    assert len(earlier_files(log)) >= 3
    assert [row["user_id"] for row in rows_of(log)] == list(range(701))


def test_a_torn_line_goes_and_only_the_latest_files_are_kept(tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(b'{"time":0}\n{"ti')
    files = LogFiles(log, 20, kept=2)
    files.append(b'{"time":1}\n')
    assert rows_of(log) == [{"time": 0}, {"time": 1}]
    for time in range(2, 9):
        files.append(b'{"time":%d}\n' % time)
    assert [row["time"] for row in rows_of(log)] == list(range(4, 9))
    with pytest.raises(OSError, match="another server"):
        LogFiles(log, 20, None).open()
    files.close()


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--log log.csv", ".jsonl"), ("--log own.jsonl", "not a log of slates"), ("--holdout 5", "such as 0.05")],
)
def test_bad_options_are_refused_and_change_nothing(model, options, cause, monkeypatch, capsys):
    monkeypatch.chdir(model.parent)
    (own := model.with_name("own.jsonl")).write_text('{"id": 1}')
    assert main(["serve", "--model", str(model), "--port", "0", *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert (own.read_text(), len(list(model.parent.iterdir()))) == ('{"id": 1}', 2)
