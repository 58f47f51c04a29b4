"""Whatever the order of a browser's events, and however often they come, the same is learned."""

import math
import random
from collections import Counter
from itertools import permutations

import pytest

from pyrec import Recommender
from pyrec.serve import joining
from pyrec.serve.joining import Joiner
from pyrec.serve.learning import Learning
from pyrec.serve.ledger import Ledger


def joiner():
    return Joiner(Ledger(""), lambda user: 0, [])


def event(kind, number=None, **facts):
    ticket = {} if number is None else {"ticket": (number, 5.0, [10 * number + place for place in range(3)])}
    return {"type": kind, "user_id": "ann", "now": 9.0, **ticket, **facts}


def learned(joiner, events):
    joined = [feedback for one in events for feedback in joiner.take(one, 0) or ()]
    return [*joined, *joiner.settle(math.inf)]


@pytest.mark.parametrize("seed", range(40))
def test_order_and_repeats_change_nothing(seed):
    chance, events, weights = random.Random(seed), [], {}
    for number in range(1, 6):
        events.append(event("view", number))
        for item in chance.sample(range(10 * number, 10 * number + 3), chance.randrange(3)):
            seconds = chance.choice([0, 29, 30, 100, 1000])
            weights[item] = {0: 1, 29: 1, 30: 1.5, 100: 2, 1000: 3}[seconds]
            events.append(event("click", number, item_id=item))
            for part in (seconds / 2, seconds):
                events.append(event("read", chance.choice([number, None]), item_id=item, seconds=part))
    events += [event("click", item_id=99), event("read", item_id=98, seconds=60)]
    weights |= {99: 1, 98: 2}
    events += chance.choices(events, k=len(events))
    chance.shuffle(events)

    feedback, found = learned(joiner(), events), Counter()
    for one in feedback:
        found.update(dict.fromkeys(one["clicked"], one["weight"]))
    assert found == weights
    slates = {one["slate"][0] // 10: one["clicked"] for one in feedback if one["slate"]}
    assert sum(bool(one["slate"]) for one in feedback) == len(slates) == 5
    assert {number for number, clicked in slates.items() if clicked} == {item // 10 for item in weights} - {9}


@pytest.mark.parametrize("order", list(permutations([1, 2, None])))
def test_the_most_places_that_a_view_reported_count_as_seen(order):
    views = [event("view", 1, **({"seen": seen} if seen else {})) for seen in order]
    assert [one["seen"] for one in learned(joiner(), views)] == [2]
    for given, seen in ({}, 2), ({"seen": 1}, 2), ({"seen": 3}, 3):
        assert learned(joiner(), [*views, event("click", 1, item_id=10, **given)])[0]["seen"] == seen


def test_a_context_takes_room_among_what_waits(monkeypatch):
    monkeypatch.setattr(joining, "MOST_WAITING", 80)
    own = joiner()
    for number in range(10):
        own.take(event("view", number, context={"referrer": "x" * 1000}), number)
    assert len(list(own.settle(-math.inf))) == 9


def test_a_click_after_the_miss_still_counts():
    own = joiner()
    assert [one["clicked"] for one in learned(own, [event("view", 1)])] == [[]]
    late = learned(own, [event("click", 1, item_id=11), event("view", 1)])
    assert [(one["slate"], one["clicked"]) for one in late] == [(None, [11])]


def test_clicks_and_misses_are_counted_in_the_order_of_their_first_events():
    own = joiner()
    for arrived, one in enumerate([event("view", 1), event("view", 2), event("click", 1, item_id=10)]):
        assert not any("counts" in feedback for feedback in own.take(one, arrived))
    own.take(event("click", 3, item_id=30), 3)
    closed = [[one["counts"] for one in own.settle(arrived)] for arrived in range(4)]
    assert closed == [[(1, 1)], [(1, 0)], [], [(1, 1)]]


def test_what_waits_is_bounded_and_the_oldest_are_settled(monkeypatch):
    monkeypatch.setattr(joining, "MOST_WAITING", 80)
    own, missed = joiner(), []
    for number in range(100):
        own.take(event("view", number), number)
        missed += [one["slate"][0] // 10 for one in own.settle(-math.inf)]
    assert (len(own), missed) == (10, list(range(90)))


@pytest.mark.parametrize("items", [[1, 1], ["é" * 1000]])
def test_a_view_that_could_not_be_learned_is_refused_at_once_and_costs_no_other_miss(items):
    rec = Recommender([[1, 0], [0, 1]])
    learning = Learning(rec, 0, False, {})
    learning.take_events([event("view", 1, arrived=0)])
    with pytest.raises(ValueError, match="item id"):
        learning.take_events([event("view", arrived=0, ticket=(2, 5.0, items))])
    learning.settle(math.inf)
    assert learning.closed == (1, 0)


def test_a_long_ledger_is_restored_whole():
    ledger = Ledger("")
    assert all(map(ledger.add, range(5000)))
    restored = Ledger(ledger.stored())
    assert [mark for mark in range(5001) if mark not in restored] == [5000]
