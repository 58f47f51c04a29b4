"""Logged events as training examples.

A user's events are cut into short *segments*. Each has a context, the taste that the earlier events add up to, and
*pairs*: the items first met in it, with their clicks and exposure over the whole log. No pair's outcome is in its own
context, so the fit measures prediction and not memory.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

CLICKED, BARE_CLICK = 1, 2  # kinds of event; 0 is an ignored item and 3 an item of the history
MAX_TASTES = 8
FEWEST_PAIRS = 25  # in a segment of slates
BARE_SEGMENTS, MOST_BARE_CLICKS = 300_000, 3  # past this many segments, a few bare clicks share one
# Random items stand for what a bare click passed over: this many in all, within limits for a click and for a segment.
NEGATIVES, FEWEST_NEGATIVES, MOST_NEGATIVES = 300_000, 16, 48
POPULAR_NEGATIVES = 0.75  # the power of an item's clicks to which its chance of being drawn is proportional


class Events(NamedTuple):
    """The engine's evidence: every shown item and bare click, user after user."""

    user_ends: Indices
    slots: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    tastes: NDArray[np.uint8]
    exposures: Floats
    weights: Floats
    steps: NDArray[np.uint32]
    log_likelihoods: NDArray[np.float64]  # for each user


class Examples(NamedTuple):
    users: Indices  # for each segment
    first_events: Indices
    tastes: Indices  # -1 for bare clicks
    starts: Indices  # of each segment's pairs, and then the end
    slots: Indices  # for each pair
    clicks: Floats
    exposures: Floats
    mostly_bare: bool  # more clicks came without a slate than with one


def make_examples(events: Events, live: Indices, n_slots: int) -> Examples:
    """``live`` lists the slots that negatives are drawn from."""
    bare_clicks = events.slots[events.kinds == BARE_CLICK]
    per_segment = min(1 + int(np.count_nonzero(events.kinds >= BARE_CLICK)) // BARE_SEGMENTS, MOST_BARE_CLICKS)
    segments, owners, slots, clicks, exposures = _cut(events, n_slots, per_segment)
    bare = np.flatnonzero(segments[:, 3])
    draws = np.clip(NEGATIVES // max(len(bare), 1), FEWEST_NEGATIVES * per_segment, MOST_NEGATIVES)
    owners = np.concatenate([owners, np.repeat(bare, draws)])
    # Popular items are the telling rivals, so they are drawn more often and each draw stands for fewer items.
    odds = (1 + np.bincount(bare_clicks, minlength=n_slots)) ** POPULAR_NEGATIVES
    odds /= odds[live].mean()
    negatives = np.random.default_rng(0).choice(live, draws * len(bare), p=odds[live] / len(live))
    slots = np.concatenate([slots, negatives])
    clicks = np.concatenate([clicks, np.zeros(len(negatives), np.float32)])
    exposures = np.concatenate([exposures, np.ones(len(negatives), np.float32)])
    exposures /= np.where(segments[owners, 3], odds[slots], 1)

    # Each segment has a level of its own, so one without a click says nothing about its items.
    useful = np.bincount(owners, clicks, len(segments)) > 0
    order = np.flatnonzero(useful[owners])
    order = order[np.argsort(owners[order], kind="stable")]
    starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=len(segments))[useful])])
    users, first_events, tastes = (np.ascontiguousarray(column) for column in segments[useful].T[:3])
    mostly_bare = bool(len(bare_clicks) > np.count_nonzero(events.kinds == CLICKED))
    return Examples(users, first_events, tastes, starts, slots[order], clicks[order], exposures[order], mostly_bare)


@numba.njit(cache=True, nogil=True)
def _cut(events: Events, n_slots: int, per_segment: int) -> tuple[Indices, Indices, Indices, Floats, Floats]:
    """Segments as rows of (user, first event, taste, bare), then each pair's segment, slot, clicks and exposure."""
    n = len(events.slots)
    segments = np.empty((n, 4), np.int64)
    owners, slots = np.empty(n, np.int64), np.empty(n, np.int64)
    clicks, exposures = np.zeros(n, np.float32), np.zeros(n, np.float32)
    pair_of = np.full(n_slots, -1)
    n_segments = n_pairs = begin = 0
    for user in range(len(events.user_ends)):
        first_pair, slate_start = n_pairs, begin
        current, room = np.zeros(MAX_TASTES + 1, np.int64), np.zeros(MAX_TASTES + 1, np.int64)
        for event in range(begin, events.user_ends[user]):
            slot, bare = events.slots[event], events.kinds[event] >= BARE_CLICK
            if bare or events.steps[event] != events.steps[slate_start] or events.kinds[slate_start] >= BARE_CLICK:
                slate_start = event
            if pair_of[slot] < first_pair:
                lane = MAX_TASTES if bare else events.tastes[event]
                if room[lane] == 0:
                    seen = n_pairs - first_pair
                    room[lane] = min(1 + seen // 4, per_segment) if bare else max(FEWEST_PAIRS, seen // 8)
                    current[lane] = n_segments
                    segments[n_segments, 0], segments[n_segments, 1] = user, slate_start
                    segments[n_segments, 2], segments[n_segments, 3] = -1 if bare else lane, bare
                    n_segments += 1
                room[lane] -= 1
                owners[n_pairs], slots[n_pairs], pair_of[slot] = current[lane], slot, n_pairs
                if bare:
                    clicks[n_pairs] = exposures[n_pairs] = 1
                n_pairs += 1
            if not bare and not segments[owners[pair_of[slot]], 3]:
                clicks[pair_of[slot]] += events.kinds[event] == CLICKED
                exposures[pair_of[slot]] += events.exposures[event]
        begin = events.user_ends[user]
    return segments[:n_segments], owners[:n_pairs], slots[:n_pairs], clicks[:n_pairs], exposures[:n_pairs]


@numba.njit(cache=True, nogil=True, fastmath=True)
def contexts(events: Events, examples: Examples, vectors: Floats, slate_decay: float, bare_decay: float) -> Floats:
    """Each segment's taste: the earlier items' vectors, weighted as the engine weighted them, older clicks fading.

    Which taste a bare click belongs to is known only afterwards, so their segments get the sum of all tastes.
    """
    width, bare_mass = vectors.shape[1], 1 / (1 - bare_decay)
    result = np.empty((len(examples.users), width), np.float32)
    sums = np.zeros((MAX_TASTES + 1, width), np.float32)  # the last row, which taste -1 selects, takes every event
    event = 0
    for segment in range(len(result)):
        user = examples.users[segment]
        if segment == 0 or user != examples.users[segment - 1]:
            sums[:] = 0
            event = events.user_ends[user - 1] if user else 0
        while event < examples.first_events[segment]:
            kind, weight, row = events.kinds[event], events.weights[event], vectors[events.slots[event]]
            if abs(weight) > 0.01:
                for total in (sums[events.tastes[event]], sums[MAX_TASTES]):
                    decay = np.float32(slate_decay if kind == CLICKED else 1)
                    if kind == BARE_CLICK:  # the engine adds the item over the mass to a unit vector
                        square = np.float32(0)
                        for i in range(width):
                            square += total[i] * total[i]
                        decay = np.float32(bare_mass / max(np.sqrt(square), bare_mass))
                    for i in range(width):
                        total[i] = decay * total[i] + weight * row[i]
            event += 1
        for i in range(width):
            result[segment, i] = sums[examples.tastes[segment], i]
    return result
