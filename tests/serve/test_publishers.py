"""The calls that a publisher needs, on a model in one piece and in shards."""

import json
import time

import numpy as np
import pandas as pd
import pytest

from pyrec import Recommender
from pyrec.run import main
from tests.serve.conftest import split

DAY = 86400


@pytest.fixture(params=[1, 3])
def served(request, model):
    if request.param > 1:
        split(model, request.param)
    return model


def command(server, *words):
    return main([*map(str, words), "--url", f"http://127.0.0.1:{server.port}", "--no-progress"])


def test_because_and_audience_agree_with_the_class(served, start):
    rec, server, now = Recommender.load(served), start(served), time.time()
    rows = [
        {"user_id": user, "clicked": (7 * user + n) % 50, "now": now} for user in range(20) for n in range(user % 5)
    ]
    server.ok("/feedback/batch", events=rows)
    for row in rows:
        rec.click(row["user_id"], row["clicked"], now)
    reply, expected = server.ok("/audience", item_id=7, k=50, include=["scores"], now=now), rec.audience(7, 50, now)
    assert sorted(reply["user_ids"]) == sorted(expected) and 1 not in expected
    assert reply["scores"] == sorted(reply["scores"], reverse=True)
    assert server.ok("/audience", item_id=7, k=3, now=now)["user_ids"] == reply["user_ids"][:3]
    assert server.post("/audience", item_id=99)[0] == 422
    for path, body in ("/recommend", {}), ("/rank", {"items": [1, 2, 3]}), ("/similar", {"item_id": 1}):
        reply = server.ok(path, user_id=4, include=["because"], **body)
        assert reply["because"] == [next(iter(rec.because(4, item)), None) for item in reply["items"]]
    assert any(server.ok("/recommend/batch", user_ids=[3, 4], include=["because"])["because"][1])
    assert server.ok("/trending", k=2, include=["because"])["because"] == [None, None]


def test_every_list_can_be_reported_and_stays_out_of_the_feeds_counts(served, start):
    server = start(served, "--holdout", "0.5", "--join-window", "0.1")
    lists = {"/similar": {"item_id": 1}, "/search": {"vector": [1] * 8}, "/trending": {}, "/rank": {"items": [4, 5, 6]}}
    for user, (path, body) in enumerate(lists.items()):
        missed, page = (server.ok(path, user_id=user, k=3, **body) for _ in range(2))
        click = {"type": "click", "slate_id": page["slate_id"], "item_id": page["items"][1]}
        assert (
            server.ok("/events", events=[click, click, {"type": "view", "slate_id": missed["slate_id"]}])["counted"]
            == 2
        )
        server.until(lambda user=user: len(server.ok("/users/export", user_id=user)["events"]) == 2)
        events = server.ok("/users/export", user_id=user)["events"]
        assert [(own["slate"], own["clicked"]) for own in events] == [
            (page["items"], [click["item_id"]]),
            (page["items"], []),
        ]
    server.ok("/feedback", user_id=0, slate=[8, 9], clicked=9, surface="search")

    shared = server.ok("/similar", item_id=20)
    click = {"type": "click", "slate_id": shared["slate_id"], "item_id": shared["items"][0]}
    events = [click, click | {"user_id": "ann"}, click | {"user_id": "bob"}]
    assert [server.ok("/events", events=events)["counted"] for _ in range(2)] == [3, 0]
    server.until(lambda: server.ok("/trending", k=1, include=["scores"])["scores"][0] > 2.5)
    assert server.health()["users"] == 6
    server.until(lambda: server.metric("pyrec_waiting_events") == 0)
    assert [arm["slates"] for arm in server.send("GET", "/experiment")[1]["arms"].values()] == [0, 0]
    assert server.metric("pyrec_feedback_total") == 0
    server.stop()
    assert Recommender.load(served).hosting.feed_attention(3) == []


def test_trending_is_full_at_launch_and_the_read_come_first(model, start):
    server = start(model)
    assert len(server.ok("/trending", k=4, tags="odd")["items"]) == 4
    server.ok("/feedback", user_id=1, clicked=9)
    reply = server.ok("/trending", k=4, include=["scores"])
    assert reply["items"][0] == 9 and reply["scores"] == pytest.approx([1, 0, 0, 0], abs=0.05)


def test_bad_events_are_reported_and_the_rest_count(served, start):
    server = start(served)
    page = server.ok("/recommend", user_id="ann")
    faults = {
        "slate_id": {"type": "view", "slate_id": page["slate_id"][:-2]},
        "unknown item": {"type": "click", "user_id": "bob", "item_id": 99},
        "hex escape": {"type": "click", "user_id": "\ud83d", "item_id": 1},
        "type": {"type": "hover"},
        "expected an object": None,
        "not in the slate": {"type": "click", "slate_id": page["slate_id"], "item_id": "x"},
        "bytes": {
            "type": "click",
            "slate_id": (other := server.ok("/trending"))["slate_id"],
            "item_id": other["items"][0],
            "user_id": "é" * 1000,
        },
    }
    events = [
        event for n, bad in enumerate(faults.values()) for event in ({"type": "click", "user_id": n, "item_id": n}, bad)
    ]
    reply = server.ok("/events", events=events)
    assert (reply["counted"], reply["duplicates"]) == (7, 0)
    assert [own["index"] for own in reply["rejected"]] == [1, 3, 5, 7, 9, 11, 13]
    assert all(cause in own["error"] for cause, own in zip(faults, reply["rejected"], strict=True))
    server.kill()
    assert start(served).health()["users"] == 7


def test_an_import_teaches_once_and_leaves_today_alone(served, start, tmp_path, capsys):
    server, now, random = start(served, "--holdout", "0.5"), time.time(), np.random.default_rng(0)
    today = [{"user_id": n, "slate": [1, 2, 3], "clicked": 1 + n % 3 // 2} for n in range(30)]
    server.ok("/feedback/batch", events=today)
    server.until(lambda: sum(server.ok("/trending", k=2, include=["scores"])["scores"]) > 29)
    experiment = server.send("GET", "/experiment")[1]
    users, times = random.integers(100, 400, 1500), now - 30 * DAY + np.sort(random.uniform(0, 25 * DAY, 1500))
    clicked = random.choice([40, 41, None], 1500)
    log = pd.DataFrame({"user_id": users, "time": times, "slate": [[40, 41, 42]] * 1500, "clicked": clicked})
    log.to_json(path := tmp_path / "log.jsonl", orient="records", lines=True)
    (histories := tmp_path / "users.csv").write_text('user_id,history\n100,"[5, 6]"\n')
    server.ok("/users/remove", user_id=101)

    def check(server):
        reply = server.ok("/trending", k=2, include=["scores"])
        assert reply["items"] == [1, 2] and reply["scores"] == pytest.approx([20, 10], rel=0.1)
        assert server.send("GET", "/experiment")[1] == experiment
        kept = server.ok("/users/export", user_id=100)
        assert kept["history"] == [5, 6]
        assert [own["clicked"] for own in kept["events"] if "slate" in own] == [
            [item] if item else [] for item in clicked[users == 100]
        ]
        assert server.post("/users/export", user_id=101)[0] == 404

    assert command(server, "import", path, "--users", histories) == 0
    assert f"{1501 - sum(users == 101):,} new events" in capsys.readouterr().out
    check(server)
    for user in range(5):  # every shard has heard of every old click
        server.until(
            lambda user=user: (
                server.ok("/trending", user_id=user, pins={0: 40}, include=["scores"])["scores"][0]
                == pytest.approx(server.ok("/trending", pins={0: 40}, include=["scores"])["scores"][0], rel=0.01)
            )
        )
    server.ok("/snapshot")
    server.kill()
    server = start(served, "--holdout", "0.5")
    assert command(server, "import", path, "--users", histories) == 0
    assert "Imported: 0 new events" in capsys.readouterr().out
    check(server)
    server.ok("/items/remove", item_ids=[42])
    assert command(server, "import", path, "--skip-unknown") == 0
    assert "Imported: 0 new events" in capsys.readouterr().out
    server.stop()
    assert Recommender.load(served).clock >= now


def test_an_import_of_a_log_with_no_clock_or_a_fault(model, start, tmp_path, capsys):
    server, path = start(model), tmp_path / "log.csv"
    for row, cause in ("ann,99,2024-05-02", "--skip-unknown"), ("ann,4,2999-01-01", "in the future"):
        path.write_text(f"user,item,time\nann,3,2024-05-01\n{row}\n")
        assert command(server, "import", path) == 1
        assert cause in capsys.readouterr().err and server.health()["users"] == 0
    path.write_text("user,item,time\nann,4,2\nann,3,1\nann,99,3\n")
    assert command(server, "import", path, "--skip-unknown") == 0
    assert sorted(server.ok("/users/export", user_id="ann")["clicked"]) == [3, 4]
    path.write_text("user,item,time\n8,3,2024-05-01\n")
    assert command(server, "import", path, "--string-ids") == 0
    assert server.ok("/users/export", user_id="8")["clicked"] == [3]
    assert server.post("/import", events=[{"user_id": 1, "clicked": [1], "now": time.time() + DAY}])[0] == 422
    assert server.ok("/import", events=[{"user_id": 1, "clicked": [99], "now": 0}])["unknown"] == [99]
    assert server.health()["users"] == 2


def test_titles_links_and_string_ids_come_from_build_sync_and_items(tmp_path, start, capsys):
    big, model, path = 2**53 + 1, tmp_path / "news.pyrec", tmp_path / "articles.csv"
    np.save(vectors := tmp_path / "vectors.npy", np.eye(3))
    path.write_text(f"id,headline,url\n{big},Flood,https://example.org/a\n2,Cup,\n3,,\n")
    build = ["build", str(path), "--vectors", str(vectors), "--model", str(model)]
    assert main(build) == 0 and "--string-ids" in capsys.readouterr().out
    assert main([*build, "--string-ids"]) == 0 and "--string-ids" not in capsys.readouterr().out
    server = start(model)

    def captions():
        reply = server.ok("/recommend", user_id=1, include=["titles", "links"])
        return dict(zip(reply["items"], zip(reply["titles"], reply["links"], strict=True), strict=True))

    expected = {str(big): ("Flood", "https://example.org/a"), "2": ("Cup", None), "3": (None, None)}
    assert captions() == expected
    path.write_text(path.read_text().replace("Cup", "Cup final"))
    for counts in "1 relabelled, 0 removed, 2 unchanged", "3 unchanged":
        assert command(server, "sync", path, "--vectors", vectors) == 0
        assert counts in capsys.readouterr().out
    server.ok("/items/update", items=[{"item_id": str(big), "link": None}])
    server.ok("/items/remove", item_ids=["3"])
    server.ok(
        "/items", items=[{"item_id": "4", "vector": [1, 1, 0], "title": "Vote"}, {"item_id": "2", "vector": [0, 1, 1]}]
    )
    server.kill()
    server = start(model)
    assert captions() == {str(big): ("Flood", None), "2": ("Cup final", None), "4": ("Vote", None)}
    assert server.ok("/items/get", item_ids=["4"])["items"][0]["title"] == "Vote"


def test_every_field_in_the_openapi_file_has_a_description(server):
    schemas = server.send("GET", "/openapi.json")[1]["components"]["schemas"]
    fields = [field for schema in schemas.values() for field in schema.get("properties", {}).values()]
    assert len(fields) > 200 and all(field["description"].endswith(".") for field in fields)
    assert "rejected" in json.dumps(schemas)


def test_an_import_teaches_dislikes_once(served, start, tmp_path, capsys):
    server, path = start(served), tmp_path / "log.csv"
    path.write_text("user,item,time,signal\nann,3,2024-05-01,like\nann,4,2024-05-02,dislike\n")
    for counts in "2 new", "0 new":
        assert command(server, "import", path) == 0 and counts in capsys.readouterr().out
    kept = server.ok("/users/export", user_id="ann")
    assert (kept["clicked"], kept["disliked"]) == ([3], [4])
    assert server.post("/import", events=[{"user_id": 1, "clicked": [1], "disliked": [2]}])[0] == 422
