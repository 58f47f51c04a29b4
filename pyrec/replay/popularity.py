"""The first baseline: the items that everyone has clicked most of late."""

import math
from dataclasses import dataclass

import numba
import numpy as np

from pyrec.replay.clicks import Clicks, Mask
from pyrec.replay.metrics import Outcomes, reciprocal_rank

HALF_LIVES = (math.inf, 100_000, 30_000, 10_000, 3000, 1000, 300, 100, 30)


@dataclass(frozen=True)
class Popularity:
    """An item scores the sum of ``2 ** (-age / half_life)`` over its clicks, where age counts everyone's clicks."""

    half_life: float
    offers_repeats: bool = False

    def predict(self, clicks: Clicks, scored: Mask, n_items: int, k: int) -> Outcomes:
        outcomes = Outcomes.blank(clicks, n_items)
        depth = k + np.bincount(clicks.users[~clicks.repeats]).max()
        _predict(clicks, scored, math.log(2) / self.half_life, self.offers_repeats, k, depth, outcomes)
        return outcomes

    def __str__(self) -> str:
        memory = "no decay" if math.isinf(self.half_life) else f"half-life {self.half_life:,} clicks"
        return memory + (", offers repeats" if self.offers_repeats else "")


@numba.njit(cache=True)
def _predict(
    clicks: Clicks, scored: Mask, rate: float, offers_repeats: bool, k: int, depth: int, outcomes: Outcomes
) -> None:
    # Later clicks weigh more instead of earlier ones less. A click then moves one item, and only upward,
    # so a short list of the leaders stays exact.
    n_items = len(outcomes.offered)
    log_scores = np.full(n_items, -np.inf)
    leaders, places = np.empty(depth + 1, np.int64), np.full(n_items, depth)
    n_leaders = 0
    barred = {-1}
    for click in range(len(clicks.items)):
        item, base = clicks.items[click], clicks.users[click] * n_items
        if scored[click]:
            rank = 0
            for leader in leaders[:n_leaders]:
                if base + leader not in barred:
                    rank += 1
                    outcomes.offered[leader] = True
                    if leader == item:
                        outcomes.ranks[click] = rank
                    if rank == k:
                        break
            slate = clicks.slates[clicks.slate_starts[click] : clicks.slate_starts[click + 1]]
            if len(slate) > 1:
                # An item that was never clicked still comes before a barred one.
                scores = np.array(
                    [-np.inf if base + shown in barred else max(log_scores[shown], -1) for shown in slate]
                )
                outcomes.in_slate[click] = reciprocal_rank(slate, scores, item)

        if not offers_repeats:
            barred.add(base + item)
        log_scores[item] = np.logaddexp(log_scores[item], rate * click)
        place = min(places[item], n_leaders)
        if place == n_leaders < depth:
            n_leaders += 1
        while place and log_scores[leaders[place - 1]] <= log_scores[item]:
            leaders[place] = leaders[place - 1]
            places[leaders[place]] = place
            place -= 1
        leaders[place], places[item] = item, place
