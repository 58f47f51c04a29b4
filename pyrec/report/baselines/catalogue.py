"""The articles and histories by row, and a search for the articles nearest a query."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from pyrec.contest.dataset import Dataset, Vectors

Rows = NDArray[np.intp]

SCANNED_ITEMS = 8192  # a search is exact up to this many articles
_ITEMS_PER_CELL = 128
_SAMPLE_PER_CELL = 24
_BLOCK_ROWS = 4096


class Catalogue:
    """An inverted file: rows are grouped by their nearest centre, and a search scans the nearest groups."""

    def __init__(self, dataset: Dataset) -> None:
        vectors = _normalise(dataset.vectors().copy())
        vectors -= vectors.mean(axis=0)  # what all articles have in common says nothing of a taste
        self._centres = _find_centres(vectors)
        cells = _nearest_centre(vectors, self._centres)
        order = np.argsort(cells, kind="stable")
        self._starts = np.searchsorted(cells[order], np.arange(len(self._centres) + 1))
        self.vectors = _normalise(vectors[order])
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


def best_first(scores: Vectors, count: int) -> Rows:
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top])]


def _find_centres(vectors: Vectors) -> Vectors:
    """A few rounds of spherical k-means on a sample."""
    n_cells = len(vectors) // _ITEMS_PER_CELL if len(vectors) > SCANNED_ITEMS else 1
    sample = _normalise(vectors[np.random.default_rng(0).permutation(len(vectors))[: n_cells * _SAMPLE_PER_CELL]])
    centres = sample[:n_cells].copy()
    for _ in range(3):
        np.add.at(centres, _nearest_centre(sample, centres), sample)
        _normalise(centres)
    return centres


def _nearest_centre(vectors: Vectors, centres: Vectors) -> Rows:
    blocks = range(0, len(vectors), _BLOCK_ROWS)
    return np.concatenate([(vectors[start : start + _BLOCK_ROWS] @ centres.T).argmax(axis=1) for start in blocks])


def _normalise(rows: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return rows
