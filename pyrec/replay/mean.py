"""A baseline: the items nearest to the mean of what the user has clicked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import best_first, unit_rows
from pyrec.replay.clicks import Clicks, Indices, Mask
from pyrec.replay.metrics import Outcomes, record_slate

Floats = NDArray[np.float32]

HALF_LIVES = (math.inf, 30, 10, 3)
BATCH = 256


def directions(vectors: Floats, *, centred: bool) -> Floats:
    """Unit rows; if `centred`, as seen from the mean of the unit rows."""
    rows = unit_rows(vectors)
    if centred:
        rows -= rows.mean(axis=0)
    return unit_rows(rows) if centred else rows


def best_items(scores: Floats, k: int) -> list[int]:
    """The rows of the k highest scores that are not barred, best first."""
    best = best_first(scores, k)
    return best[scores[best] > -np.inf].tolist()


@dataclass(frozen=True)
class MeanOfClicks:
    """The user's clicks weigh ``2 ** (-age / half_life)``, where age counts their own clicks. The search is exact."""

    half_life: float
    centred: bool
    offers_repeats: bool = False

    def predict(
        self, clicks: Clicks, scored: Mask, vectors: Floats, k: int, outcomes: Outcomes, arrivals: Indices
    ) -> Outcomes:
        """Adds to `outcomes`, leaving each user's first turn as it is there. `arrivals` are a `Timeline`'s."""
        rows = directions(vectors, centred=self.centred)
        queries = self._queries(clicks, scored, rows)
        while batch := list(islice(queries, BATCH)):
            all_scores = np.array([query for _, query, _ in batch]) @ rows.T
            for (click, _, clicked), scores in zip(batch, all_scores, strict=True):
                scores[arrivals > 2 * clicks.events[click]] = -np.inf
                if not self.offers_repeats:
                    scores[clicked] = -np.inf
                item, slate = int(clicks.items[click]), clicks.slate(click)
                outcomes.record(click, item, best_items(scores, k))
                if len(slate) > 1:
                    record_slate(outcomes, clicks, click, scores[slate])
        return outcomes

    def _queries(self, clicks: Clicks, scored: Mask, rows: Floats) -> Iterator[tuple[int, Floats, Indices]]:
        """Each scored click, with the weighted sum and the list of what its user had clicked before that turn."""
        decay = np.float32(0.5 ** (1 / self.half_life))
        order = np.argsort(clicks.users, kind="stable")
        for own in np.split(order, np.cumsum(np.bincount(clicks.users))[:-1]):
            if not scored[own].any():
                continue
            distinct, n_distinct = clicks.items[own[~clicks.repeats[own]]], 0
            total = np.zeros(rows.shape[1], np.float32)
            event = None
            for click in own.tolist():
                if clicks.events[click] != event:
                    event, query, clicked = clicks.events[click], total, distinct[:n_distinct]
                if len(clicked) and scored[click]:
                    yield click, query, clicked
                total = decay * total + rows[clicks.items[click]]
                n_distinct += not clicks.repeats[click]

    def __str__(self) -> str:
        memory = "no decay" if math.isinf(self.half_life) else f"half-life {self.half_life:,} clicks"
        return memory + (", centred" if self.centred else "") + (", offers repeats" if self.offers_repeats else "")
