"""The catalogue as readers see it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.base.vectors import unit_rows
from pyrec.sim.warps import Matrix
from pyrec.sim.worlds import World

_UNSEEN_TRAITS = 24


@dataclass(frozen=True)
class HiddenItems:
    """Hidden state, a row an item: unit vectors of traits, and the utility that each item has for everyone."""

    traits: Matrix
    appeal: NDArray[np.float32]


def as_vectors(vectors: ArrayLike) -> Matrix:
    matrix = np.asarray(vectors, dtype=np.float32)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"vectors must have shape (items, dimensions), got {matrix.shape}")
    broken = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if broken.size:
        raise ValueError(f"row {broken[0]} of the vectors holds NaN or infinity")
    return matrix


def hide_items(vectors: Matrix, world: World, rng: np.random.Generator) -> HiddenItems:
    text = unit_rows(vectors)
    text -= text.mean(axis=0)
    seen = world.warp(text, rng)
    seen = unit_rows(seen - seen.mean(axis=0))
    unseen = unit_rows(rng.standard_normal((len(text), _UNSEEN_TRAITS), np.float32))
    traits = np.hstack([(1 - world.unseen) ** 0.5 * seen, world.unseen**0.5 * unseen], dtype=np.float32)

    from_text = seen @ rng.standard_normal(seen.shape[1], np.float32)
    from_text /= from_text.std() or 1
    luck = rng.standard_normal(len(text), np.float32)
    appeal = world.appeal * (world.appeal_in_text**0.5 * from_text + (1 - world.appeal_in_text) ** 0.5 * luck)
    return HiddenItems(traits, appeal.astype(np.float32))
