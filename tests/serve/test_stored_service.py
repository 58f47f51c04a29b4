"""The files of a killed service, in every earlier format, must restore each write that it acknowledged."""

import json
import shutil

import pytest

from pyrec import Recommender
from pyrec.serve.storage.layout import VERSION, state_folder
from tests.recommender.support import ROOT, check_items
from tests.serve.test_slate_log import rows_of

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_killed_service_is_restored(version, tmp_path, start):
    model = shutil.copytree(FIXTURES / f"killed-service-v{version}", tmp_path / "service") / "news.pyrec"
    facts = json.loads((FIXTURES / f"killed-service-v{version}.json").read_text())
    items = {item["id"] for item in facts["items"]}
    assert set(Recommender.load(model).item_ids) != items  # so the rest comes from the journal

    for _ in ("from the journal", "from the snapshot that took its place"):
        server = start(model)
        for user in facts["users"]:
            assert server.eligible(user["id"]) == items - set(user["barred"])
        reply = server.ok("/feedback/batch", events=facts["counted_events"])
        assert (reply["counted"], reply["duplicates"]) == (0, len(facts["counted_events"]))
        server.stop()

        parts = [Recommender.load(path) for path in (model, *state_folder(model).glob("*.pyrec"))]
        assert {user for rec in parts for user in rec.user_ids} == {user["id"] for user in facts["users"]}
        for rec in parts:
            check_items(rec, facts["items"])
            if version > 1:
                assert (rec.clock, rec.trending(2)) == (facts["clock"], facts["most_read"])


def test_a_holdout_and_its_log_go_on_from_format_2(tmp_path, start):
    folder = shutil.copytree(FIXTURES / "killed-experiment-v2", tmp_path / "service")
    facts, log = json.loads((FIXTURES / "killed-experiment-v2.json").read_text()), folder / "slates.jsonl"
    kept = [row for row in rows_of(log) if row["user_id"] != facts["erased"]]
    server = start(folder / "news.pyrec", "--holdout", "0.5", "--log", log)
    assert server.ok("/events", events=[{"type": "view", "slate_id": facts["slate_id"]}])["rejected"]
    view = {"type": "view", "slate_id": server.ok("/recommend", user_id="new")["slate_id"]}
    server.kill()

    server = start(folder / "news.pyrec", "--holdout", "0.5", "--log", log, "--join-window", "0")
    server.until(lambda: server.metric("pyrec_feedback_total") and not server.metric("pyrec_log_erasures_pending"))
    result = server.send("GET", "/experiment")[1]
    counts = {name: sum(arm[name] for arm in result["arms"].values()) for name in ("slates", "clicks")}
    assert facts.items() > {"since": result["since"], **counts}.items()
    assert server.ok("/users/export", user_id="stranger")["clicked"] == [1]
    assert server.ok("/events", events=[view])["counted"] == 1
    assert (rows_of(log), len(kept)) == (kept, len(facts["logged"]) - 1)


def test_a_change_that_format_2_had_yet_to_deliver_reaches_every_partition_once(tmp_path, start):
    model = shutil.copytree(FIXTURES / "killed-service-v2", tmp_path / "service") / "news.pyrec"
    change = {"change_id": "1", "withdraw": ["new"], "skip_unknown": False}
    (pending := state_folder(model) / "change.json").write_text(json.dumps({"version": 2, "change": change}))
    start(model).stop()
    parts = [Recommender.load(path) for path in (model, *state_folder(model).glob("*.pyrec"))]
    assert [rec.has_item("new") for rec in parts] == [False, False]
    assert not pending.exists()


@pytest.mark.parametrize("last", ["hand_over", "letter"])
def test_a_merge_that_format_2_had_half_done_is_finished_once(tmp_path, start, last):
    model = shutil.copytree(FIXTURES / "killed-service-v2", tmp_path / "service") / "news.pyrec"
    whole = shutil.copytree(model.parent, tmp_path / "whole") / "news.pyrec"
    [journal] = [path for path in state_folder(model).glob("*.journal") if b"hand_over" in path.read_bytes()]
    text = journal.read_bytes()
    journal.write_bytes(text[: text.index(b"\n", text.index(f'["{last}"'.encode())) + 1])
    kept = [start(path).ok("/users/export", user_id="member") for path in (model, whole)]
    assert kept[0]["events"] == kept[1]["events"] != []
    assert kept[0]["history"] == kept[1]["history"] == [4]
