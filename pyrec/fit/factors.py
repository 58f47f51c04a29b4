"""Items' factors, from what is read with what, and their place in the space beside the text."""

from typing import NamedTuple

import _pyrec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pyrec.base.vectors import unit_rows
from pyrec.core.hnsw import bottom_layer
from pyrec.fit.vectors import CHUNK, UNIT, Floats, Vectors, chunks
from pyrec.fit.verdict import CLEAR, is_better

MOST_FACTORS = 128
SHARES = (0.3, 0.6, 0.9)  # of an item's squared length, that its factors may take from its text
DRAFTED_LINKS = 32
LEAST_LENGTH = 0.1  # of the factors in a unit vector: less is the rounding of its code


def factors_of(pairs: csr_array, rank: int) -> Floats:
    """Unit rows of a truncated SVD of the normalised counts, by subspace iteration (Halko et al. 2011).

    An item that is read with nothing gets zeros.
    """
    pairs = pairs + pairs.T
    basis = np.random.default_rng(0).standard_normal((pairs.shape[0], rank + 16), np.float32)
    for _ in range(3):
        basis = pairs @ basis
        values, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        basis = basis @ (axes / np.sqrt(np.maximum(values, 1e-6 * values[-1] + 1e-30))).astype(np.float32)
    product = pairs @ basis
    values, axes = np.linalg.eigh(basis.T @ product)
    return unit_rows(product @ (axes * (values > 1e-6))[:, ::-1][:, :rank])


class Layout(NamedTuple):
    """How the space is shared between the text and the factors."""

    axes: Floats  # orthonormal rows, which hold the factors
    share: float

    def vectors(self, old: Vectors, factors: Floats) -> Floats:
        rows = old.astype(np.float32)
        text = unit_rows(rows - rows @ self.axes.T @ self.axes) * np.float32(np.sqrt(1 - self.share))
        return unit_rows(text + np.float32(np.sqrt(self.share)) * factors @ self.axes)


class Factoriser:
    """Gives a rehearsal spaces with factors in them."""

    def __init__(self, engine: _pyrec.Engine, rehearsal: _pyrec.Rehearsal) -> None:
        self._engine, self._rehearsal, self._old = engine, rehearsal, engine._vectors()
        self._has_text = engine._dimension() > 0
        self._axes = engine._factor_axes()
        self._is_first = not self._axes.size
        if self._is_first:
            self._axes = _spare_axes(self._old) if self._has_text else np.eye(self._old.shape[1], dtype=np.float32)
        self._layout: Layout | None = None

    def try_out(self) -> bool:
        """Uses the counts without the held-out clicks, which then judge. Tells whether factors are worth having."""
        pairs = self._pairs(with_held_out=False)
        if not pairs.nnz:
            return False
        factors = self._factors(pairs)
        self._layout = self._best_layout(factors) if self._has_text else Layout(self._axes, 1)
        if self._layout:
            self._set_space(self._layout, pairs, factors)
        return self._layout is not None

    def finish(self) -> None:
        """Uses all the counts."""
        if self._layout:
            pairs = self._pairs(with_held_out=True)
            self._set_space(self._layout, pairs, self._factors(pairs))

    def _pairs(self, *, with_held_out: bool) -> csr_array:
        return csr_array(self._rehearsal.pairs(with_held_out), (len(self._old),) * 2)

    def _factors(self, pairs: csr_array) -> Floats:
        """Turned to match the last ones (orthogonal Procrustes), so that users' tastes keep their meaning."""
        factors = factors_of(pairs, len(self._axes))
        if self._is_first:
            return factors
        overlap = sum(factors[rows].T @ (unit_rows(self._old[rows]) @ self._axes.T) for rows in chunks(len(factors)))
        left, _, right = np.linalg.svd(overlap)
        factors = factors @ (left @ right)
        unread = ~factors.any(axis=1)  # their readers may have been removed, so they keep what they had
        old = unit_rows(self._old[unread]) @ self._axes.T
        factors[unread] = unit_rows(old * (np.linalg.norm(old, axis=1, keepdims=True) > LEAST_LENGTH))
        return factors

    def _best_layout(self, factors: Floats) -> Layout | None:
        """The one in which a held-out click is nearest to the click before it, among random rivals."""
        rng = np.random.default_rng(0)
        earlier, later = rng.permutation(self._rehearsal.held_out())[: 2 * CHUNK].T
        rivals = rng.choice(np.flatnonzero(self._old.any(axis=1)), 512)

        def gains(layout: Layout | None) -> NDArray[np.float64]:
            queries, clicked, others = (
                layout.vectors(self._old[slots], factors[slots]) if layout else unit_rows(self._old[slots])
                for slots in (earlier, later, rivals)
            )
            return -np.log1p((queries @ others.T >= np.einsum("ij,ij->i", queries, clicked)[:, None]).sum(axis=1))

        best = max((Layout(self._axes, share) for share in SHARES), key=lambda layout: gains(layout).sum())
        # The present factors have seen the held-out clicks, so only the text alone is a fair rival.
        return best if not self._is_first or is_better(gains(best) - gains(None), CLEAR) else None

    def _set_space(self, layout: Layout, pairs: csr_array, factors: Floats) -> None:
        n, width = self._old.shape
        vectors = np.empty_like(self._old)
        for rows in chunks(n):
            vectors[rows] = np.rint(UNIT * layout.vectors(self._old[rows], factors[rows]))
        metric = self._engine._metric()
        draft = _text_draft(vectors) if self._has_text else _strongest_pairs(pairs)
        self._rehearsal.set_space(
            vectors, metric if metric.size else np.eye(width, dtype=np.float32), layout.axes, draft
        )


def _spare_axes(vectors: Vectors) -> Floats:
    """The directions that the text uses least: a quarter of them, or more if it leaves more empty."""
    used = np.flatnonzero(vectors.any(axis=1))
    sample = unit_rows(vectors[used[:: len(used) // (4 * CHUNK) + 1]])
    variances, axes = np.linalg.eigh(sample.T @ sample)
    n_empty = int(np.count_nonzero(variances < 0.01 * variances.mean())) if len(sample) > 4 * len(axes) else 0
    return np.ascontiguousarray(axes[:, : min(max(len(axes) // 4, n_empty), MOST_FACTORS)].T)


def _text_draft(vectors: Vectors) -> NDArray[np.uint32]:
    used = np.flatnonzero(vectors.any(axis=1))
    links = np.append(used, len(vectors))[bottom_layer(vectors[used].astype(np.float32))]
    draft = np.full((len(vectors), links.shape[1]), len(vectors), np.uint32)
    draft[used] = links
    return draft


def _strongest_pairs(pairs: csr_array) -> NDArray[np.uint32]:
    places = pairs.indptr[:-1, None] + np.arange(DRAFTED_LINKS)
    links = pairs.indices[np.minimum(places, pairs.nnz - 1)]
    return np.where(places < pairs.indptr[1:, None], links, pairs.shape[0]).astype(np.uint32)
