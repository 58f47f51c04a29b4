"""The articles and histories by row, and a search for the articles nearest a query."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.clusters import k_means
from pyrec.base.vectors import best_first
from pyrec.contest.dataset import Dataset, Vectors
from pyrec.replay.mean import directions

Rows = NDArray[np.intp]

SCANNED_ITEMS = 8192  # a search is exact up to this many articles
_ITEMS_PER_CELL = 128
_SAMPLE_PER_CELL = 24
_BLOCK_ROWS = 4096


class ArticleIndex:
    """An inverted file: rows are grouped by their nearest centre, and a search scans the nearest groups."""

    def __init__(self, dataset: Dataset) -> None:
        vectors = directions(
            dataset.vectors(), centred=True
        )  # what all articles have in common says nothing of a taste
        self._centres, cells = _find_cells(vectors)
        order = np.argsort(cells, kind="stable")
        self._starts = np.searchsorted(cells[order], np.arange(len(self._centres) + 1))
        self.vectors = vectors[order]
        self.ids = [dataset.item_ids[row] for row in order.tolist()]
        self.row_of = {item: row for row, item in enumerate(self.ids)}
        self.histories = {user: [self.row_of[item] for item in items] for user, items in dataset.histories.items()}
        self._neighbours: dict[tuple[int, int], list[int]] = {}

    def nearest(self, query: Vectors, count: int, scanned: int = SCANNED_ITEMS) -> Rows:
        """The rows of highest cosine, best first, among at least `scanned`."""
        cells = np.argsort(-(self._centres @ query))
        enough = np.searchsorted(np.diff(self._starts)[cells].cumsum(), max(scanned, 2 * count)) + 1
        spans = [(self._starts[cell], self._starts[cell + 1]) for cell in cells[:enough].tolist()]
        rows = np.concatenate([np.arange(start, end) for start, end in spans])
        return rows[best_first(np.concatenate([self.vectors[start:end] @ query for start, end in spans]), count)]

    def neighbours(self, row: int, count: int) -> list[int]:
        if (row, count) not in self._neighbours:
            # An article's neighbours lie in fewer cells than those of a mean.
            self._neighbours[row, count] = self.nearest(self.vectors[row], count, SCANNED_ITEMS // 4).tolist()
        return self._neighbours[row, count]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # it holds nothing learned, so copies of a policy share it


def _find_cells(vectors: Vectors) -> tuple[Vectors, Rows]:
    """The directions of the centres, from a few rounds of k-means on a sample, and each row's cell."""
    if len(vectors) <= SCANNED_ITEMS:
        return vectors[:1], np.zeros(len(vectors), np.intp)
    n_cells = len(vectors) // _ITEMS_PER_CELL
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: n_cells * _SAMPLE_PER_CELL]]
    centres = k_means(sample, n_cells, "report", init="random", n_init=1, max_iter=3, random_state=0)
    blocks = np.array_split(vectors, 1 + len(vectors) // _BLOCK_ROWS)
    return centres, np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
