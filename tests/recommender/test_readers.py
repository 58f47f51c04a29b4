"""Blocks, late histories, logins, exports, erasure and idle sessions."""

import json

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, clustered, play, state

N = 2500
VECTORS = clustered(N)


@pytest.fixture(scope="module")
def built():
    rec = Recommender(VECTORS, tags=[[f"topic:{i % TOPICS}", f"desk:{i % 3}"] for i in range(N)])
    rec.exploration = 0
    return rec


@pytest.fixture
def rec(built):
    return built.copy()


def barred(rec, user):
    return set(np.array(rec.item_ids)[rec.score(user) == -np.inf].tolist())


@pytest.mark.parametrize("history", [[], [0, 10, 20]])
@pytest.mark.parametrize(
    "options", [{}, {"exact": True}, {"k": N}, {"tags": "desk:1"}, {"boost": {"desk:1": 1e9}}, {"diversity": 1, "k": 9}]
)
def test_nothing_overrides_a_block(rec, history, options):
    rec.add_user("ann", history)
    items = rec.recommend("ann", 20)
    rec.click_many(range(60), items * 3)
    rec.block("ann", items, ["desk:1"])
    blocked = {*items, *range(1, N, 3)}
    assert barred(rec, "ann") == blocked | set(history)
    assert rec.explain("ann", 1)["barred"] == rec.explain("ann", items[0])["barred"] == -np.inf
    rec.exploration = 1
    for asked in (options, options | {"pins": {0: items[0], 1: 1}}):
        for slate in [
            rec.similar(items[1], user="ann", **asked),
            rec.search(VECTORS[items[0]], user="ann", **asked),
            rec.trending(user="ann", **asked),
            rec.recommend_many(["ann"], **asked)[0],
            *play(rec, ["ann"], 3, **asked),
        ]:
            assert not blocked & set(slate)


def test_unblocking_restores_the_slate(rec):
    rec.add_user("ann", [0, 10])
    slate = rec.recommend("ann")
    rec.block("ann", slate[:2], "topic:0")
    assert len(set(rec.recommend("ann")) - set(slate)) == 5
    rec.unblock("ann", [*slate, N], ["topic:0", "unheard of"])
    rec.unblock("stranger", [0])
    assert (rec.recommend("ann"), rec.user_ids) == (slate, ["ann"])


def test_a_block_follows_the_catalogue(rec):
    rec.block("ann", [5], "later")
    rec.remove_items([5])
    rec.add_items([N, N + 1], VECTORS[:2], tags=[None, "later"])
    rec.update_items([9], tags=["later"])
    assert barred(rec, "ann") == {9, N + 1}


def test_a_block_holds_where_repeats_are_allowed():
    rec = Recommender(np.eye(3), repeat="learn")
    rec.click("ann", 0)
    rec.block("ann", [0])
    assert sorted(rec.recommend("ann")) == [1, 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rec: rec.block("new", [1, N]), "unknown item"),
        (lambda rec: rec.block("new", [1], map(str, range(10_001))), "at most 10000"),
        (lambda rec: rec.add_history("new", [1, N]), "unknown item"),
        (lambda rec: rec.export_user("new"), "unknown user"),
    ],
)
def test_a_refused_call_changes_nothing(rec, call, cause):
    before = state(rec)
    with pytest.raises(ValueError, match=cause):
        call(rec)
    assert state(rec) == before


def test_a_history_in_parts_equals_one_given_whole(rec):
    rec.add_user("whole", [0, 10, 21, 31])
    rec.add_history("parts", [0, 10])
    rec.add_history("parts", [10, 21, 31])
    assert np.array_equal(rec.score("whole"), rec.score("parts"))
    assert rec.trending() == []


def interests(rec, user):
    return {item % TOPICS for item in rec.recommend(user, 10, diversity=0.5)}


def test_a_late_history_adds_to_what_was_learned(rec):
    rec.click_many(["ann"] * 5, range(1, 50, TOPICS))
    rec.add_history("ann", range(2, 50, TOPICS))
    assert barred(rec, "ann") == {*range(1, 50, TOPICS), *range(2, 50, TOPICS)}
    assert interests(rec, "ann") >= {1, 2}


def test_a_login_keeps_what_both_read_liked_and_blocked(rec):
    rec.add_user("member", range(1, 50, TOPICS))
    rec.block("member", [3])
    for item in range(2, 50, TOPICS):
        rec.update("visitor", [item, item + 5], item)
    rec.block("visitor", [4], "topic:9")
    expected, trending = barred(rec, "member") | barred(rec, "visitor"), rec.trending(with_scores=True)
    rec.merge_users("visitor", into="member")
    assert (rec.user_ids, barred(rec, "member")) == (["member"], expected)
    assert interests(rec, "member") >= {1, 2}
    assert len(rec.export_user("member")["events"]) == 5
    assert rec.trending(with_scores=True) == trending
    before = state(rec)
    rec.merge_users("visitor", into="member")
    rec.merge_users("member", into="member")
    assert state(rec) == before


def test_a_first_login_moves_the_visitor_whole(rec):
    rec.add_user("visitor", [1, 11])
    play(rec, ["visitor"], 10)
    scores, facts = rec.score("visitor"), rec.export_user("visitor")
    rec.merge_users("visitor", into=7)
    assert rec.export_user(7) == facts | {"user_id": 7}
    assert rec.score(7) == pytest.approx(scores, abs=1e-4)


def test_an_export_is_plain_data_that_holds_what_was_done(rec):
    rec.add_user(np.int64(7), [1, 2])
    rec.update(7, [3, 4, 5], [4], now=100, weight=0.5)
    rec.start_session(7)
    rec.click(7, 6, now=200)
    rec.block(7, [8], "ad")
    facts = rec.export_user(np.int64(7))
    assert json.loads(json.dumps(facts, allow_nan=False)) == facts
    assert {len(taste["vector"]) for taste in facts.pop("tastes")} == {48}
    assert facts == {
        "user_id": 7,
        "history": [1, 2],
        "clicked": [1, 2, 4, 6],
        "shown": [3, 5],
        "blocked": {"items": [8], "tags": ["ad"]},
        "disliked": [],
        "events": [
            {"type": "slate", "slate": [3, 4, 5], "clicked": [4], "weight": 0.5},
            {"type": "session"},
            {"type": "click", "item": 6, "weight": 1},
        ],
        "last_active": 200,
    }


@pytest.mark.parametrize("is_known", [True, False])
def test_late_feedback_brings_no_erased_reader_back(rec, is_known):
    if is_known:
        rec.add_user("ann", [1])
    rec.remove_user("ann", for_good=True)
    rec.update("ann", [1, 2], 2)
    rec.click("ann", 3)
    rec.update_many(["ann", "bob"], [[1, 2], [4, 5]], [1, 4])
    rec.click_many(["ann", "bob"], [3, 4])
    rec.start_session("ann")
    for call in (rec.block, rec.add_history):
        with pytest.raises(ValueError, match="was erased"):
            call("ann", [9])
    assert len(rec.recommend("ann")) == 5
    assert (rec.user_ids, rec.trending()) == (["bob"], [4])


@pytest.mark.parametrize("add", [lambda r: r.add_user("ann"), lambda r: r.merge_users("visitor", "ann")])
def test_an_erased_reader_can_be_added_on_purpose(rec, add):
    rec.add_user("visitor")
    rec.add_user("ann", [1])
    rec.remove_user("ann", for_good=True)
    add(rec)
    rec.click("ann", 2)
    assert barred(rec, "ann") == {2}


def test_a_plain_removal_only_resets(rec):
    rec.add_user("ann", [1])
    rec.remove_user("ann")
    rec.click("ann", 2)
    assert barred(rec, "ann") == {2}


def test_an_idle_gap_starts_a_session(rec):
    by_hand = rec.copy()
    assert rec.session_gap is None
    rec.session_gap = 1800
    for model in (rec, by_hand):
        model.add_user("ann", [0])
        for now in (0, 1700, 3400):
            model.update("ann", [10, 20, 30], 10 if now else None, now=now)
    by_hand.start_session("ann")
    assert rec.recommend("ann", now=5300) == by_hand.recommend("ann", now=5300)
    assert np.array_equal(rec.score("ann"), by_hand.score("ann"))
    rec.click("ann", 40, now=5301)
    rec.click("ann", 50, now=9000)
    kinds = [event["type"] for event in rec.export_user("ann")["events"]]
    assert kinds == ["slate"] * 3 + ["session", "click"] * 2
