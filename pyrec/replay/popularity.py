"""The baselines that count clicks: the most read of late, among everyone or after the user's last items."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pyrec.base.jit import compiled
from pyrec.replay.clicks import Clicks, Indices, Mask, Times
from pyrec.replay.metrics import Outcomes, record_slate
from pyrec.replay.pairs import Pairs, pairs_of

HOUR = 3600
HALF_LIVES = (math.inf, 100_000, 30_000, 10_000, 3000, 1000, 300, 100, 30)  # clicks
TIMED_HALF_LIVES = (HOUR / 4, HOUR, 4 * HOUR, 16 * HOUR, 168 * HOUR)
_LAST_CLICKS = 3
_LARGEST_EXPONENT = 200.0

Counts = NDArray[np.float64]


@dataclass(frozen=True)
class Popularity:
    """A click counts ``2 ** (-age / half_life)``. Age is in seconds if `timed`, and otherwise in everyone's clicks.

    Within a slate an item scores (clicks + 1) / (expected clicks + 1), since the items were not shown equally often.
    With `co_reading`, it scores its share of all clicks, plus `co_reading` times its clicks that came soon after a
    click on the user's last item; the two items before that count a half and a quarter.
    """

    half_life: float
    offers_repeats: bool = False
    timed: bool = False
    co_reading: float = 0.0

    def predict(self, clicks: Clicks, scored: Mask, n_items: int, k: int) -> Outcomes:
        outcomes = Outcomes.blank(clicks, n_items)
        depth = k + np.bincount(clicks.users[~clicks.repeats]).max()
        ages = clicks.times - clicks.times[0] if self.timed else np.arange(len(clicks.items), dtype=float)
        pairs = pairs_of(clicks, n_items, _LAST_CLICKS if self.co_reading else 0)
        exponents = ages * (math.log(2) / self.half_life)
        _predict(clicks, pairs, scored, exponents, float(self.co_reading), self.offers_repeats, k, depth, outcomes)
        return outcomes

    def __str__(self) -> str:
        span = f"{self.half_life / HOUR:g} h" if self.timed else f"{self.half_life:,} clicks"
        memory = "no decay" if math.isinf(self.half_life) else f"half-life {span}"
        return memory + (", offers repeats" if self.offers_repeats else "")


@compiled()
def _predict(
    clicks: Clicks,
    pairs: Pairs,
    scored: Mask,
    exponents: Times,
    co_reading: float,
    offers_repeats: bool,
    k: int,
    depth: int,
    outcomes: Outcomes,
) -> None:
    # Later clicks weigh more instead of earlier ones less. A click then moves one item, and only upward,
    # so a short list of the leaders stays exact.
    n_items = len(outcomes.offered)
    counts, expected, followed = np.zeros(n_items), np.zeros(n_items), np.zeros(len(pairs.followers))
    leaders, places, n_leaders = np.empty(depth + 1, np.int64), np.full(n_items, depth), 0
    lifts, lifted = np.zeros(n_items), np.empty(n_items, np.int64)
    offer, offer_scores = np.empty(k + 1, np.int64), np.empty(k + 1)
    origin, total, barred = 0.0, 0.0, {-1}
    for turn in range(len(clicks.turn_starts) - 1):
        first, end = clicks.turn_starts[turn], clicks.turn_starts[turn + 1]
        base, slate = (
            clicks.users[first] * n_items,
            clicks.slates[clicks.slate_starts[first] : clicks.slate_starts[first + 1]],
        )
        if exponents[first] - origin > _LARGEST_EXPONENT:
            shrink, origin = math.exp(origin - exponents[first]), exponents[first]
            for weights in counts, expected, followed:
                weights *= shrink
            total *= shrink
        weight = math.exp(exponents[first] - origin)

        if scored[first:end].any():
            n_lifted = _lift(lifts, lifted, pairs, first, followed, co_reading * total / weight)
            size = unlifted = 0
            for item in leaders[:n_leaders]:
                if not lifts[item] and base + item not in barred:
                    size = _offer(offer, offer_scores, size, item, counts[item])
                    unlifted += 1
                    if unlifted == k:
                        break
            for item in lifted[:n_lifted]:
                if (size < k or counts[item] + lifts[item] > offer_scores[k - 1]) and base + item not in barred:
                    size = _offer(offer, offer_scores, size, item, counts[item] + lifts[item])
            outcomes.offered[offer[:size]] = True
            scores = (counts[slate] + lifts[slate] + weight) / (expected[slate] + weight)
            for place, shown in enumerate(slate):
                if base + shown in barred:
                    scores[place] = -np.inf
            for click in range(first, end):
                for place in range(size):
                    if offer[place] == clicks.items[click]:
                        outcomes.ranks[click] = place + 1
                if len(slate) > 1:
                    record_slate(outcomes, clicks, click, scores)
            lifts[lifted[:n_lifted]] = 0

        for click in range(first, end):
            item = clicks.items[click]
            if not offers_repeats:
                barred.add(base + item)
            if clicks.events[click] < 0:  # a history has no times
                continue
            counts[item] += weight
            total += weight
            for shown in slate:
                expected[shown] += weight / len(slate)
            for back in range(pairs.earlier.shape[1]):
                if pairs.earlier[click, back] >= 0:
                    followed[pairs.cells[click, back]] += weight
            n_leaders = _promote(leaders, places, n_leaders, counts, item)


@compiled()
def _lift(lifts: Counts, lifted: Indices, pairs: Pairs, click: int, followed: Counts, scale: float) -> int:
    """Raise what has followed the user's last items. Returns how many of `lifted` list them."""
    n_lifted = 0
    for back, earlier in enumerate(pairs.earlier[click]):
        if earlier < 0:
            break
        strength = scale / (1 << back)
        for cell in range(pairs.starts[earlier], pairs.starts[earlier + 1]):
            lift = strength * followed[cell]
            if lift > 0:
                item = pairs.followers[cell]
                if not lifts[item]:
                    lifted[n_lifted] = item
                    n_lifted += 1
                lifts[item] += lift
    return n_lifted


@compiled()
def _offer(offer: Indices, scores: Counts, size: int, item: int, score: float) -> int:
    """Insert in order, and return the new size. The last place is spare."""
    place = size
    while place and scores[place - 1] < score:
        offer[place], scores[place] = offer[place - 1], scores[place - 1]
        place -= 1
    offer[place], scores[place] = item, score
    return min(size + 1, len(offer) - 1)


@compiled()
def _promote(leaders: Indices, places: Indices, n_leaders: int, counts: Counts, item: int) -> int:
    """Move a clicked item up, and return the number of leaders. The last place is spare."""
    place = min(places[item], n_leaders)
    if place == n_leaders < len(leaders) - 1:
        n_leaders += 1
    while place and counts[leaders[place - 1]] <= counts[item]:
        leaders[place] = leaders[place - 1]
        places[leaders[place]] = place
        place -= 1
    leaders[place], places[item] = item, place
    return n_leaders
