"""Logged events as training examples.

A user's events are cut into short *segments*. Each has a context, the taste that the earlier events add up to, and
*pairs*: the items first met in it, with their clicks and exposure over the whole log. No pair's outcome is in its own
context, so the fit measures prediction and not memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.base.jit import compiled
from pyrec.fit.vectors import UNIT, Directions, Floats, Indices, Vectors

CLICKED, BARE_CLICK, HISTORY = 1, 2, 3  # kinds of event; 0 is an ignored item
FOLLOWS, ALONE = 1, 2  # places of an event; 0 opens a slate of several
MAX_TASTES = 8
FEWEST_PAIRS = 25  # in a segment of slates
PAIRS_FOR_A_SINGLE = 4  # the room that a slate of one item takes, so that its context is as fresh as a longer one's
BARE_SEGMENTS, MOST_BARE_CLICKS = 300_000, 3  # past this many segments, a few bare clicks share one
# Random items stand for what a bare click passed over: this many in all, within limits for a click and for a segment.
NEGATIVES, FEWEST_NEGATIVES, MOST_NEGATIVES = 300_000, 16, 48
HISTORY_SEGMENTS = 10_000  # beside feedback, histories give this many segments, or as many as it does
POPULAR_NEGATIVES = 0.75  # the power of an item's clicks to which its chance of being drawn is proportional


class Events(NamedTuple):
    """The engine's evidence: every shown item and bare click, user after user."""

    user_ends: Indices
    slots: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    tastes: NDArray[np.uint8]
    places: NDArray[np.uint8]
    exposures: Floats
    weights: Floats


class Examples(NamedTuple):
    users: Indices  # for each segment
    first_events: Indices
    tastes: Indices  # -1 for bare clicks
    starts: Indices  # of each segment's pairs, and then the end
    slots: NDArray[np.uint32]  # for each pair
    clicks: Floats
    exposures: Floats
    of_history: NDArray[np.bool_] = np.zeros(0, np.bool_)  # for each segment


def make_examples(events: Events, live: Indices, n_slots: int) -> Examples:
    """``live`` lists the slots that negatives are drawn from."""
    rng = np.random.default_rng(0)
    bare_clicks = events.slots[events.kinds == BARE_CLICK]
    per_segment = min(1 + int(np.count_nonzero(events.kinds >= BARE_CLICK)) // BARE_SEGMENTS, MOST_BARE_CLICKS)
    segments, owners, slots, clicks, exposures = _cut(events, n_slots, per_segment)
    kinds = segments[:, 3]
    # Each segment has a level of its own, so one without a click says nothing about its items.
    useful = np.zeros(len(segments), np.bool_)
    useful[owners[clicks > 0]] = True
    if n_feedback := np.count_nonzero(useful & (kinds != HISTORY)):
        useful[rng.permutation(np.flatnonzero(kinds == HISTORY))[max(n_feedback, HISTORY_SEGMENTS) :]] = False

    bare = np.flatnonzero(useful & (kinds >= BARE_CLICK)).astype(np.int32)
    draws = np.clip(NEGATIVES // max(len(bare), 1), FEWEST_NEGATIVES * per_segment, MOST_NEGATIVES)
    # Popular items are the telling rivals, so they are drawn more often and each draw stands for fewer items.
    odds = (1 + np.bincount(bare_clicks, minlength=n_slots)) ** POPULAR_NEGATIVES
    odds /= odds[live].mean()
    negatives = rng.choice(live.astype(np.uint32), draws * len(bare), p=odds[live] / len(live))
    kept = useful[owners]
    owners = np.concatenate([owners[kept], np.repeat(bare, draws)])
    order = np.argsort(owners, kind="stable")
    slots = np.concatenate([slots[kept], negatives])[order]
    clicks = np.concatenate([clicks[kept], np.zeros(len(negatives), np.float32)])[order]
    exposures = np.concatenate([exposures[kept], np.ones(len(negatives), np.float32)])[order]
    sizes = np.bincount(owners, minlength=len(segments))[useful]
    drawn = np.repeat(kinds[useful] >= BARE_CLICK, sizes)
    exposures[drawn] /= odds[slots[drawn]]

    users, first_events, tastes = (np.ascontiguousarray(column) for column in segments[useful].T[:3])
    starts = np.concatenate([[0], np.cumsum(sizes)])
    examples = Examples(users, first_events, tastes, starts, slots, clicks, exposures, kinds[useful] == HISTORY)
    _spare_known_items(events, examples, n_slots)
    return examples


@compiled(nogil=True)
def _spare_known_items(events: Events, examples: Examples, n_slots: int) -> None:
    """A drawn item that the user had already clicked was not passed over, and would tell against their taste."""
    clicked_by = np.full(n_slots, -1)
    event = 0
    for segment in range(len(examples.users)):
        user = examples.users[segment]
        event = max(event, events.user_ends[user - 1] if user else 0)
        while event < examples.first_events[segment]:
            if events.kinds[event]:
                clicked_by[events.slots[event]] = user
            event += 1
        for pair in range(examples.starts[segment], examples.starts[segment + 1]):
            if examples.tastes[segment] < 0 and not examples.clicks[pair] and clicked_by[examples.slots[pair]] == user:
                examples.exposures[pair] = 0


@compiled(nogil=True)
def _cut(
    events: Events, n_slots: int, per_segment: int
) -> tuple[Indices, NDArray[np.int32], NDArray[np.uint32], Floats, Floats]:
    """Segments as rows of (user, first event, taste, kind), then each pair's segment, slot, clicks and exposure."""
    n = len(events.slots)
    segments = np.empty((n, 4), np.int64)
    owners, slots = np.empty(n, np.int32), np.empty(n, np.uint32)
    clicks, exposures = np.empty(n, np.float32), np.empty(n, np.float32)
    pair_of = np.full(n_slots, -1)
    current, room = np.empty(MAX_TASTES + 1, np.int64), np.empty(MAX_TASTES + 1, np.int64)
    n_segments = n_pairs = begin = 0
    for user in range(len(events.user_ends)):
        first_pair, slate_start = n_pairs, begin
        room[:] = 0
        for event in range(begin, events.user_ends[user]):
            slot, kind = events.slots[event], events.kinds[event]
            bare = kind >= BARE_CLICK
            if events.places[event] != FOLLOWS:
                slate_start = event
            if pair_of[slot] < first_pair:
                lane = MAX_TASTES if bare else events.tastes[event]
                if room[lane] <= 0 or (bare and segments[current[lane], 3] != kind):
                    seen = n_pairs - first_pair
                    room[lane] = min(1 + seen // 4, per_segment) if bare else max(FEWEST_PAIRS, seen // 8)
                    current[lane] = n_segments
                    segments[n_segments, 0], segments[n_segments, 1] = user, slate_start
                    segments[n_segments, 2], segments[n_segments, 3] = -1 if bare else lane, kind if bare else 0
                    n_segments += 1
                room[lane] -= PAIRS_FOR_A_SINGLE if events.places[event] == ALONE and not bare else 1
                owners[n_pairs], slots[n_pairs], pair_of[slot] = current[lane], slot, n_pairs
                clicks[n_pairs] = exposures[n_pairs] = bare
                n_pairs += 1
            if not bare and not segments[owners[pair_of[slot]], 3]:
                clicks[pair_of[slot]] += kind == CLICKED
                exposures[pair_of[slot]] += events.exposures[event]
        begin = events.user_ends[user]
    return segments[:n_segments], owners[:n_pairs], slots[:n_pairs], clicks[:n_pairs], exposures[:n_pairs]


@compiled(nogil=True, fastmath=True)
def contexts(
    events: Events,
    examples: Examples,
    vectors: Vectors,
    slate_mass: float,
    bare_mass: float,
    first: int,
    out: Directions,
) -> None:
    """The tastes from segment ``first`` on: earlier items, weighted as the engine weighted them, older clicks fading.

    Which taste a bare click belongs to is known only afterwards, so their segments get the sum of all tastes.
    """
    width = vectors.shape[1]
    sums = np.zeros((MAX_TASTES + 1, width), np.float32)  # the last row, which taste -1 selects, takes every event
    event = 0
    for segment in range(first, len(out)):
        user = examples.users[segment]
        if segment == first or user != examples.users[segment - 1]:
            sums[:] = 0
            event = events.user_ends[user - 1] if user else 0
        while event < examples.first_events[segment]:
            kind, weight, row = events.kinds[event], events.weights[event], vectors[events.slots[event]]
            if abs(weight) > 0.01:
                for total in (sums[events.tastes[event]], sums[MAX_TASTES]):
                    decay = np.float32(1 - 1 / slate_mass if kind == CLICKED else 1)
                    if kind == BARE_CLICK:  # the engine adds the item over the mass to a unit vector
                        square = np.float32(0)
                        for i in range(width):
                            square += total[i] * total[i]
                        decay = np.float32(bare_mass / max(np.sqrt(square), bare_mass))
                    for i in range(width):
                        total[i] = decay * total[i] + weight * np.float32(1 / UNIT) * row[i]
            event += 1
        taste, peak = sums[examples.tastes[segment]], np.float32(1e-9)
        for i in range(width):
            peak = max(peak, abs(taste[i]))
        scale = np.float32(127) / peak
        for i in range(width):
            out[segment, i] = np.rint(scale * taste[i])
