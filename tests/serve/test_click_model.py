"""Contexts, places seen, dislikes and others' slates teach the service just what they would teach the class."""

import time

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.serve.experiment.arms import HELD_OUT, arm_of
from tests.serve.conftest import split
from tests.serve.test_slate_log import rows_of

DANE, SWEDE = {"country": "dk", "device": "phone"}, {"country": "se", "device": "phone"}


def page(server, user, items, **options):
    reply = server.ok("/recommend", user_id=user, k=len(items), pins=dict(enumerate(items)), **options)
    assert reply["items"] == items
    return {"slate_id": reply["slate_id"]}


def agree(one, other, user, context=None):
    return np.array_equal(one.score(user, context=context), other.score(user, context=context))


def test_each_argument_survives_a_snapshot_and_a_kill(model, start):
    oracle, now = Recommender.load(model), time.time()
    server = start(model, "--session-gap", "0")
    for user in range(40):
        context, item = (DANE, 2) if user % 2 else (SWEDE, 3)
        shown = page(server, user, [1, 2, 3, 4, 5], context=context | {"referrer": None}) | {"now": now}
        server.ok("/events", events=[{"type": "view", "seen": seen, **shown} for seen in (4, 2)])
        if user == 20:
            server.ok("/snapshot")
        events = [
            {"type": "click", "item_id": item, **shown},
            {"type": "click", "item_id": item + 10, "user_id": user, "context": context, "now": now},
            {"type": "dislike", "item_id": 5, **shown},
        ]
        assert server.ok("/events", events=events)["counted"] == 3
        oracle.update(user, [1, 2, 3, 4, 5], item, now, seen=4, context=context)
        oracle.click(user, item + 10, now, context=context)
        oracle.dislike(user, 5, now)
        options = {"now": now, "context": context, "seen": 2, "logged": user % 4 < 2}
        server.ok("/feedback", user_id=user, slate=[22, 23, 24], clicked=item + 20, **options)
        oracle.update(user, [22, 23, 24], item + 20, **options)
    server.kill()

    server = start(model, "--session-gap", "0")
    assert oracle.score("new", [2], context=DANE) > oracle.score("new", [2], context=SWEDE)
    for context in DANE, SWEDE:
        asked = {"user_id": "new", "context": context, "now": now}
        scores = dict(zip(oracle.item_ids, oracle.score("new", now=now, context=context).tolist(), strict=True))
        slate = server.ok("/recommend", **asked, exact=True, include=["scores"])
        assert slate["items"] == oracle.recommend("new", exact=True, now=now, context=context)
        assert slate["scores"] == pytest.approx([scores[item] for item in slate["items"]])
        assert server.ok("/explain", **asked, item_id=2)["score"] == pytest.approx(scores[2], abs=1e-4)
        ranked = server.ok("/rank", **asked, items=[2, 3, 4], include=["scores"])
        expected = oracle.rank("new", [2, 3, 4], now=now, with_scores=True, context=context)
        assert list(zip(ranked["items"], ranked["scores"], strict=True)) == expected
    server.stop()
    restored = Recommender.load(model)
    assert all(agree(restored, oracle, user, context) for user in (0, 1, 39, "new") for context in (DANE, SWEDE))


def test_a_miss_keeps_the_context_of_a_batch_and_its_places_seen_through_a_cut(model, start):
    server, users = start(model), list(range(8))
    reply = server.ok("/recommend/batch", user_ids=users, context=DANE, include=["slate_ids"])
    views = [{"type": "view", "slate_id": one, "seen": 2, "context": SWEDE} for one in reply["slate_ids"]]
    server.ok("/events", events=views)
    [waiting] = server.ok("/users/export", user_id=0)["waiting"]
    assert (waiting["context"], waiting["seen"]) == (DANE, 2)
    server.kill()
    split(model, 2)
    server = start(model, "--join-window", "0")
    server.until(lambda: server.metric("pyrec_waiting_events") == 0)
    for user, slate in zip(users, reply["slates"], strict=True):
        assert set(server.ok("/users/export", user_id=user)["shown"]) == set(slate[:2])


def test_a_dislike_follows_a_login_and_may_be_taken_back(model, start, tmp_path):
    split(model, 2)
    server = start(model, "--log", log := tmp_path / "slates.jsonl")
    for number in range(6):
        shown = page(server, f"visitor {number}", [1, 2])
        server.ok("/users/merge", user_id=f"visitor {number}", into=number)
        server.ok("/events", events=[{"type": "dislike", "item_id": 2, **shown}])
        assert server.eligible(number) & {1, 2} == {1}
    dislike = {"type": "dislike", "user_id": "ann", "item_id": 3}
    for event_id, counted in (1, 1), (1, 0), (2, 1), (None, 1), (None, 1):
        assert server.ok("/events", events=[dislike | {"event_id": event_id}])["counted"] == counted
        assert (3 not in server.eligible("ann")) == bool(counted)
        server.ok("/users/unblock", user_id="ann", items=[3])
    server.ok("/items/remove", item_ids=[3])
    assert server.ok("/events", events=[dislike, dislike | {"item_id": "x"}], skip_unknown=True)["unknown"] == [3, "x"]
    server.ok("/users/remove", user_id="ann")
    assert server.ok("/events", events=[dislike])["dropped"] == 1
    server.stop()
    assert not any(row["clicked"] for row in rows_of(log))


def test_the_holdouts_box_has_its_own_attention_and_others_slates_are_in_no_arm(model, start):
    oracles = {name: Recommender.load(model) for name in ("box", "feed", "logged")}
    server = start(model, "--holdout", "0.5", "--session-gap", "0")
    now = time.time()
    for user in range(60):
        item, is_held_out = 1 + user % 3, arm_of(user, 0.5) == HELD_OUT
        if user % 2:
            server.ok(
                "/events", events=[{"type": "click", "item_id": item, "now": now, **page(server, user, [1, 2, 3])}]
            )
        else:
            server.ok("/feedback", user_id=user, slate=[1, 2, 3], clicked=item, now=now)
        server.ok("/feedback", user_id=user, slate=[4, 5], clicked=4, now=now, logged=True)
        for name, options in ("box", {"surface": "trending"}), ("feed", {}), ("logged", {"logged": True}):
            oracles[name].update(user, [1, 2, 3], item, now, **(options if is_held_out else {}))
            oracles[name].update(user, [4, 5], 4, now, logged=True)
    arms = server.send("GET", "/experiment")[1]["arms"]
    assert sum(arm["slates"] for arm in arms.values()) == server.metric("pyrec_feedback_total") == 30
    server.kill()
    start(model, "--session-gap", "0").stop()
    restored = Recommender.load(model)
    assert [name for name, oracle in oracles.items() if agree(restored, oracle, "new")] == ["box"]


def test_rank_orders_what_the_reader_may_be_shown(server):
    server.ok("/users/block", user_id="ranker", items=[2])
    asked = {"user_id": "ranker", "items": [*range(20), "x"]}
    assert "unknown item" in server.post("/rank", **asked)[1]["error"]
    reply = server.ok("/rank", **asked, skip_unknown=True, tags="even", include=["tags"])
    assert (sorted(reply["items"]), reply["unknown"]) == ([0, *range(4, 20, 2)], ["x"])
    assert reply["tags"] == [["even"]] * 9
    assert len(server.ok("/rank", **asked, skip_unknown=True, k=3)["items"]) == 3


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        (
            "/recommend",
            {"user_id": 1, "context": {"age": 7}},
            "context[...]: expected a string or null, got a 64-bit integer",
        ),
        ("/recommend", {"user_id": 1, "context": "dk"}, "context: expected an object or null"),
        (
            "/trending",
            {"context": dict.fromkeys("abcdefghijklmnopq", "x")},
            "context: expected an object of length <= 16",
        ),
        ("/recommend", {"user_id": 1, "context": {"from": "é" * 600}}, "may take at most 1,024"),
        ("/feedback", {"user_id": 1, "clicked": 1, "seen": 1}, "there is no slate"),
        ("/feedback", {"user_id": 1, "slate": [1], "clicked": 1, "seen": -1}, "seen: expected a 64-bit integer >= 0"),
        ("/feedback", {"user_id": 1, "slate": [1], "clicked": 1, "logged": 1}, "logged: expected true or false"),
    ],
)
def test_a_bad_argument_is_named(server, path, body, cause):
    status, reply = server.post(path, **body)
    assert (status, cause in reply["error"]) == (422, True), reply


def test_the_largest_context_is_learned_from(server):
    context = {"": "é" * 508}
    shown = page(server, "far", [1, 2], context=context)
    assert len(shown["slate_id"]) < 1500
    assert server.ok("/events", events=[{"type": "click", "item_id": 1, **shown}])["counted"] == 1
    assert server.ok("/similar", item_id=1, context=context)["items"]


def test_openapi_has_each_argument(server):
    schemas = server.send("GET", "/openapi.json")[1]["components"]["schemas"]
    with_context = {name for name, schema in schemas.items() if "context" in schema["properties"]}
    assert with_context >= {"Recommend", "RecommendBatch", "Rank", "Explain", "Feedback", "Event"}
    assert {"seen", "logged"} <= schemas["Feedback"]["properties"].keys()
    assert "dislike" in schemas["Event"]["properties"]["type"]["enum"]
