"""What a method predicted for each click, and the figures that sum it up."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.jit import compiled
from pyrec.replay.clicks import Clicks, Indices, Mask

PERIODS = 24


@dataclass(frozen=True)
class Metrics:
    """The clicks of one event count as one between them."""

    hit_rate: float  # the share of clicks that were among the k items offered
    ndcg: float  # the mean of 1 / log2(1 + rank), where a miss is 0
    coverage: float  # the share of the catalogue that was ever offered
    slate_mrr: float | None  # the mean of 1 / rank within the logged slate; None without slates of two or more
    tuning: str = ""  # the variant that a baseline did best with
    auc: float | None = None  # the share of a slate's ignored items that scored below its click; a tie is a half
    hit_rates: tuple[float, ...] = ()  # in each period of the log


class Outcomes(NamedTuple):
    ranks: NDArray[np.int32]  # for each click, from 1; 0 is a miss
    in_slate: NDArray[np.float64]  # for each click, 1 / its rank within its slate; NaN without one
    auc: NDArray[np.float64]  # for each click; NaN without rivals
    offered: Mask  # for each item

    @classmethod
    def blank(cls, clicks: Clicks, n_items: int) -> Self:
        n = len(clicks.items)
        return cls(np.zeros(n, np.int32), np.full(n, np.nan), np.full(n, np.nan), np.zeros(n_items, bool))

    def record(self, click: int, item: int, offer: list[int]) -> None:
        self.offered[offer] = True
        self.ranks[click] = offer.index(item) + 1 if item in offer else 0

    def metrics(self, events: Indices, scored: Mask, tuning: str = "") -> Metrics:
        """`events` has each click's event."""
        _, event, counts = np.unique(events[scored], return_inverse=True, return_counts=True)
        shares, ranks = 1 / counts[event], self.ranks[scored]

        def mean_if_any(values: NDArray[np.float64]) -> float | None:
            known = ~np.isnan(values)
            return float(np.average(values[known], weights=shares[known])) if known.any() else None

        period = periods(events[scored])
        return Metrics(
            hit_rate=float(np.average(ranks > 0, weights=shares)),
            ndcg=float(np.average((ranks > 0) / np.log2(1.0 + np.maximum(ranks, 1)), weights=shares)),
            coverage=float(self.offered.mean()),
            slate_mrr=mean_if_any(self.in_slate[scored]),
            tuning=tuning,
            auc=mean_if_any(self.auc[scored]),
            hit_rates=tuple((np.bincount(period, shares * (ranks > 0)) / np.bincount(period, shares)).tolist()),
        )


def periods(events: Indices) -> Indices:
    """Each click's period. Periods hold equal numbers of events, so that a quiet night is no noisier than a day."""
    distinct, event = np.unique(events, return_inverse=True)
    return event * min(PERIODS, len(distinct)) // len(distinct)


@compiled()
def record_slate(outcomes: Outcomes, clicks: Clicks, click: int, scores: NDArray[np.floating]) -> None:
    """`scores` are those of the click's slate."""
    start, end = clicks.slate_starts[click], clicks.slate_starts[click + 1]
    slate, item, rivals = clicks.slates[start:end], clicks.items[click], scores[clicks.rivals[start:end]]
    outcomes.in_slate[click] = reciprocal_rank(slate, scores, item)
    if len(rivals):
        own = scores[np.argmax(slate == item)]
        outcomes.auc[click] = (np.sum(rivals < own) + np.sum(rivals == own) / 2) / len(rivals)


@compiled()
def reciprocal_rank(slate: Indices, scores: NDArray[np.floating], item: int) -> float:
    """Averaged over the places that the item ties for, so that the logged order gives nothing away."""
    own = scores[np.argmax(slate == item)]
    above, tied = np.sum(scores > own), np.sum(scores == own)
    return float(np.mean(1 / np.arange(above + 1, above + tied + 1)))
