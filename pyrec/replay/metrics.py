"""What a method predicted for each click, and the figures that sum it up."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from pyrec.replay.clicks import Clicks, Indices, Mask


@dataclass(frozen=True)
class Metrics:
    hit_rate: float  # the share of clicks that were among the k items offered
    ndcg: float  # the mean of 1 / log2(1 + rank), where a miss is 0
    coverage: float  # the share of the catalogue that was ever offered
    slate_mrr: float | None  # the mean of 1 / rank within the logged slate; None without slates of two or more
    tuning: str = ""  # the variant that a baseline did best with


class Outcomes(NamedTuple):
    ranks: NDArray[np.int32]  # for each click, from 1; 0 is a miss
    in_slate: NDArray[np.float64]  # for each click, 1 / its rank within its slate; NaN without one
    offered: Mask  # for each item

    @classmethod
    def blank(cls, clicks: Clicks, n_items: int) -> Self:
        n = len(clicks.items)
        return cls(np.zeros(n, np.int32), np.full(n, np.nan), np.zeros(n_items, bool))

    def record(self, click: int, item: int, offer: list[int]) -> None:
        self.offered[offer] = True
        self.ranks[click] = offer.index(item) + 1 if item in offer else 0

    def metrics(self, scored: Mask, tuning: str = "") -> Metrics:
        ranks, in_slate = self.ranks[scored], self.in_slate[scored & ~np.isnan(self.in_slate)]
        return Metrics(
            hit_rate=float(np.mean(ranks > 0)),
            ndcg=float(np.sum(1 / np.log2(1.0 + ranks[ranks > 0])) / len(ranks)),
            coverage=float(self.offered.mean()),
            slate_mrr=float(in_slate.mean()) if len(in_slate) else None,
            tuning=tuning,
        )


@numba.njit(cache=True)
def reciprocal_rank(slate: Indices, scores: NDArray[np.floating], item: int) -> float:
    """Averaged over the places that the item ties for, so that the logged order gives nothing away."""
    own = scores[np.argmax(slate == item)]
    above, tied = np.sum(scores > own), np.sum(scores == own)
    return float(np.mean(1 / np.arange(above + 1, above + tied + 1)))
