"""Events, sessions and unknown ids, on a real server."""

import time

import numpy as np
import pytest

from pyrec import Recommender


def send(server, *events, **options):
    return server.ok("/events", events=list(events), **options)


def shown(server, user):
    page = server.ok("/recommend", user_id=user)
    return page["items"], {"type": "view", "slate_id": page["slate_id"]}


def click(view, item):
    return {**view, "type": "click", "item_id": item}


def test_what_waits_survives_a_kill_and_a_snapshot_and_then_becomes_a_miss(model, start):
    server = start(model)
    pages = {user: shown(server, user) for user in ("saved", "journalled", "clicker", "unsent")}
    send(server, pages["saved"][1], pages["clicker"][1])
    server.ok("/snapshot")
    send(server, pages["journalled"][1])
    server.kill()

    server = start(model)
    assert server.metric("pyrec_waiting_events") == 3
    for user in "clicker", "unsent":
        items, view = pages[user]
        reply = send(server, click(view, items[1]), view, click(view, items[1]))
        assert (reply["counted"], reply["duplicates"]) == (1, 2)
    server.kill()

    server = start(model, "--join-window", "0")
    server.until(lambda: server.metric("pyrec_waiting_events") == 0)
    for user, (items, _) in pages.items():
        kept = server.ok("/users/export", user_id=user)
        assert set(kept["shown"]) | set(kept["clicked"]) == set(items)
        assert kept["clicked"] == ([items[1]] if user in ("clicker", "unsent") else [])
        assert len(kept["events"]) == 1


def test_a_view_and_then_a_click_under_one_event_id_counts_the_click(server):
    event = {"user_id": "one id", "slate": [1, 2], "event_id": "page"}
    counts = [server.ok("/feedback", **event, clicked=clicked)["counted"] for clicked in (None, 2, 2, None)]
    assert counts == [1, 1, 0, 0]
    assert server.eligible("one id") & {1, 2} == {1}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"type": "view"}, "a view needs slate_id"),
        ({"type": "view", "slate_id": "AAAAAAAAAA"}, "pyrec did not give this"),
        ({"type": "view", "slate_id": "é"}, "pyrec did not give this"),
        ({"type": "click", "item_id": 1}, "give slate_id, or user_id"),
        ({"type": "read", "user_id": 1, "item_id": 1}, "a read needs seconds"),
        ({"type": "click", "user_id": 1, "item_id": "never"}, "unknown item"),
        ({"type": "click", "user_id": 1, "item_id": "8"}, "integer"),
        ({"type": "click", "user_id": 1, "item_id": 1, "now": 1714564800000}, "milliseconds"),
        ({"type": "click", "user_id": 1, "item_id": 1, "seen": 1}, "it needs slate_id"),
        ({"type": "dislike", "user_id": 1}, "a dislike needs item_id"),
        ({"type": "dislike", "user_id": 1, "item_id": "never"}, "unknown item"),
        ({"type": "dislike", "user_id": 1, "item_id": -1}, "-1 is no item"),
    ],
)
def test_a_bad_event_is_named_and_the_other_counts(server, fault, cause):
    user = f"beside {fault}"
    reply = server.ok("/events", events=[{"type": "click", "user_id": user, "item_id": 1}, fault])
    [rejected] = reply["rejected"]
    assert (reply["counted"], rejected["index"], cause in rejected["error"]) == (1, 1, True), reply
    assert server.ok("/users/export", user_id=user)["clicked"] == [1]


def test_skip_unknown_lists_what_it_passed_over(server):
    replies = [
        server.ok("/users", user_id="skips", history=[1, "x"], skip_unknown=True),
        server.ok("/users/history", user_id="skips", history=["x", 2], skip_unknown=True),
        server.ok("/feedback", user_id="skips", slate=[3, "x"], clicked=3, skip_unknown=True),
        server.ok("/feedback/batch", events=[{"user_id": "skips", "clicked": [4, "x"]}], skip_unknown=True),
        send(server, *({"type": "click", "user_id": "skips", "item_id": item} for item in ("x", 5)), skip_unknown=True),
    ]
    assert [reply["unknown"] for reply in replies] == [["x"]] * 5
    assert server.eligible("skips") & set(range(7)) == {0, 6}


def test_a_click_on_a_slate_whose_other_items_have_gone_counts(model, start):
    server = start(model)
    items, view = shown(server, "ann")
    server.ok("/items/remove", item_ids=items[1:])
    send(server, click(view, items[0]))
    assert server.ok("/users/export", user_id="ann")["clicked"] == items[:1]


def test_an_idle_reader_starts_a_new_session_as_start_session_would(model, start):
    oracle, then = Recommender.load(model), time.time() - 1000
    server = start(model, "--session-gap", "100", "--exploration", "0.25")
    for step in range(8):
        server.ok("/feedback", user_id="ann", slate=[step, 20], clicked=step, now=then + step)
        oracle.update("ann", [step, 20], step, now=then + step)
    unbroken = oracle.copy()
    oracle.start_session("ann")
    server.ok("/feedback", user_id="ann", slate=[9, 21], clicked=9, now=then + 200)
    for rec in oracle, unbroken:
        rec.update("ann", [9, 21], 9, now=then + 200)
    server.kill()
    start(model, "--session-gap", "0").stop()  # the replay keeps the gap of its time
    restored = Recommender.load(model)
    assert restored.exploration == 0.25
    assert np.array_equal(restored.score("ann"), oracle.score("ann"))
    assert not np.array_equal(restored.score("ann"), unbroken.score("ann"))
