"""Whatever the order of a browser's events, and however often they come, the same is learned."""

import json
import math
import random
from collections import Counter, deque
from hashlib import blake2b
from itertools import permutations

import pytest

from pyrec.serve.hashes import key_of
from pyrec.serve.ingest import deduplication, joining
from pyrec.serve.ingest.deduplication import restore_keys, stored_keys
from pyrec.serve.ingest.feedback import Count
from pyrec.serve.ingest.joining import Joiner
from pyrec.serve.messages import Event, Feedback, ServedSlate


def joiner():
    return Joiner(restore_keys(), lambda user: 0, [])


def event(kind, number=None, arrived=0, **facts):
    slate = None if number is None else ServedSlate(number, 5.0, [10 * number + place for place in range(3)])
    return Event(kind, "ann", 9.0, arrived, slate, **facts)


def only(kind, joined):
    return [part for part in joined if isinstance(part, kind)]


def learned(joiner, events):
    return only(Feedback, [*(part for one in events for part in joiner.take(one) or ()), *joiner.settle(math.inf)])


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
        found.update(dict.fromkeys(one.clicked, one.weight))
    assert found == weights
    slates = {one.slate[0] // 10: one.clicked for one in feedback if one.slate}
    assert sum(bool(one.slate) for one in feedback) == len(slates) == 5
    assert {number for number, clicked in slates.items() if clicked} == {item // 10 for item in weights} - {9}


@pytest.mark.parametrize("order", list(permutations([1, 2, None])))
def test_the_most_places_that_a_view_reported_count_as_seen(order):
    views = [event("view", 1, **({"seen": seen} if seen else {})) for seen in order]
    assert [one.seen for one in learned(joiner(), views)] == [2]
    for given, seen in ({}, 2), ({"seen": 1}, 2), ({"seen": 3}, 3):
        assert learned(joiner(), [*views, event("click", 1, item_id=10, **given)])[0].seen == seen


def test_a_context_takes_room_among_what_waits(monkeypatch):
    monkeypatch.setattr(joining, "MOST_WAITING", 80)
    own = joiner()
    for number in range(10):
        own.take(event("view", number, context={"referrer": "x" * 1000}))
    assert len(only(Feedback, own.settle(-math.inf))) == 9


def test_a_click_after_the_miss_still_counts():
    own = joiner()
    assert [one.clicked for one in learned(own, [event("view", 1)])] == [[]]
    late = learned(own, [event("click", 1, item_id=11), event("view", 1)])
    assert [(one.slate, one.clicked) for one in late] == [(None, [11])]


def test_clicks_and_misses_are_counted_in_the_order_of_their_first_events():
    own = joiner()
    for one in event("view", 1, 0), event("view", 2, 1), event("click", 1, 2, item_id=10):
        assert not only(Count, own.take(one))
    own.take(event("click", 3, 3, item_id=30))
    closed = [[(one.slates, one.clicks) for one in only(Count, own.settle(arrived))] for arrived in range(4)]
    assert closed == [[(1, 1)], [(1, 0)], [], [(1, 1)]]


def test_what_waits_is_bounded_and_the_oldest_are_settled(monkeypatch):
    monkeypatch.setattr(joining, "MOST_WAITING", 80)
    own, missed = joiner(), []
    for number in range(100):
        own.take(event("view", number, number))
        missed += [one.slate[0] // 10 for one in only(Feedback, own.settle(-math.inf))]
    assert (len(own), missed) == (10, list(range(90)))


@pytest.mark.parametrize("most", [1, 7, 300])
def test_the_latest_keys_are_kept_and_restored(most, monkeypatch):
    monkeypatch.setattr(deduplication, "MOST_KEYS", most)
    chance, keys, oracle = random.Random(most), restore_keys(), deque(maxlen=most)
    for step in range(5000):
        key = 2**64 - 1 - chance.randrange(3 * most)
        assert (key in keys, keys.add(key)) == (key in oracle, key not in oracle)
        if key not in oracle:
            oracle.append(key)
        if step % 997 == 0:
            keys = restore_keys(stored_keys(keys))
    assert keys.oldest_first().tolist() == list(oracle)


@pytest.mark.parametrize(
    "facts", [(7,), ("7",), ("slate", 2**52, 1798778806.554), ('é"\\\n\x7f🎉', -1), ("letter", [0, 1])]
)
def test_keys_are_those_that_earlier_formats_stored(facts):
    assert key_of(*facts) == int.from_bytes(blake2b(json.dumps(facts).encode(), digest_size=8).digest(), "big")
