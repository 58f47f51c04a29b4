"""A draft of the item graph in NumPy alone, for a CPU that the installed hnswlib cannot run on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_LEAF_ROWS = 512
_TREES = 8
_FAR_LINKS = 2


def forest_links(rows: NDArray[np.float32], width: int) -> NDArray[np.uint32]:
    """Each unit row's nearest in its leaves of random trees; the number of rows stands for none."""
    n, near = len(rows), width - _FAR_LINKS
    rng = np.random.default_rng(0)
    links = np.full((n, near), n, np.uint32)
    likeness = np.full((n, near), -np.inf, np.float32)
    for _ in range(_TREES):
        for leaf in _leaves(rows, np.arange(n, dtype=np.uint32), rng):
            fresh = rows[leaf] @ rows[leaf].T
            np.fill_diagonal(fresh, -np.inf)
            places = np.searchsorted(leaf, links[leaf]).clip(max=len(leaf) - 1)
            known = leaf[places] == links[leaf]
            fresh[np.nonzero(known)[0], places[known]] = -np.inf
            scores = np.hstack([likeness[leaf], fresh])
            choices = np.hstack([links[leaf], np.broadcast_to(leaf, fresh.shape)])
            likeness[leaf], best = _take_best(scores, near)
            links[leaf] = np.where(likeness[leaf] > -np.inf, np.take_along_axis(choices, best, axis=1), n)

    # Random links join the clusters, which nearest neighbours would leave apart.
    links = np.sort(np.hstack([links, rng.integers(n, size=(n, _FAR_LINKS), dtype=np.uint32)]), axis=1)
    links[(np.diff(links, axis=1, prepend=-1) == 0) | (links == np.arange(n)[:, None])] = n
    return np.sort(links, axis=1)


def _take_best(scores: NDArray[np.float32], count: int) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Each row's highest scores and their places. `argpartition` would break ties differently on each CPU."""
    values, places = np.empty((len(scores), count), np.float32), np.empty((len(scores), count), np.intp)
    each = np.arange(len(scores))
    for rank in range(count):
        places[:, rank] = best = scores.argmax(axis=1)
        values[:, rank] = scores[each, best]
        scores[each, best] = -np.inf
    return values, places


def _leaves(
    rows: NDArray[np.float32], members: NDArray[np.uint32], rng: "np.random.Generator"
) -> Iterator[NDArray[np.uint32]]:
    if len(members) <= _LEAF_ROWS:
        yield np.sort(members)
        return
    one, other = rows[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(rows[members] @ (one - other), kind="stable")], 2):
        yield from _leaves(rows, half, rng)
