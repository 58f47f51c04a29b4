"""Items in order of arrival, and the window of them that is live."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bench.helpers.measure import (
    Record,
)
from bench.helpers.workload import Vectors, draw_histories
from pyrec import Recommender

TURNOVERS = 5
BATCHES = 100  # in a turnover
TAG_PERIODS = {"1%": 100, "50%": 2}  # one item in so many has the tag


@dataclass(frozen=True)
class Stream:
    """An item's id is its row, and so is its time in seconds."""

    vectors: Vectors
    window: int
    n_users: int
    history: str
    seed: int

    def items(self, first: int, end: int) -> Record:
        ids = range(first, end)
        tags = [[tag for tag, period in TAG_PERIODS.items() if item % period == 0] for item in ids]
        return {"vectors": self.vectors[first:end], "tags": tags, "times": np.arange(first, end, dtype=float)}

    def build(self, first: int) -> Recommender:
        rec = Recommender(item_ids=range(first, first + self.window), **self.items(first, first + self.window))
        rec.exploration = 0.0  # throughout, so that recall can be read from the searches as they stand
        return rec

    def histories(self, first: int, n_users: int, rng: np.random.Generator) -> np.ndarray:
        return first + draw_histories(self.vectors[first : first + self.window], n_users, self.history, rng)

    def batches(self, turnover: int) -> Iterator[tuple[int, int]]:
        """The ranges of ids that expire; those one window later arrive."""
        edges = [turnover * self.window + batch * self.window // BATCHES for batch in range(BATCHES + 1)]
        return pairwise(edges)
