"""Warps: what readers see in an article, as a hidden function of its centred text vector."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Warp = Callable[[Matrix, np.random.Generator], Matrix]


def stretched(text: Matrix, rng: np.random.Generator) -> Matrix:
    """Linear: 80 random directions, some of which matter much more than others."""
    return _project(text, 80, rng) * rng.lognormal(0, 0.4, 80).astype(np.float32)


def narrow(text: Matrix, rng: np.random.Generator) -> Matrix:
    """Linear: only 28 random directions matter, so most of the text is a distraction."""
    return _project(text, 28, rng)


def rectified(text: Matrix, rng: np.random.Generator) -> Matrix:
    """Sparse: each of 112 traits is absent until the text shows enough of it."""
    return np.maximum(_project(text, 112, rng) - np.float32(0.3), 0)


def folded(text: Matrix, rng: np.random.Generator) -> Matrix:
    """Periodic: near texts stay near, and the order among distant ones is lost."""
    return np.cos(_project(text, 104, rng) + rng.uniform(0, 2 * np.pi, 104).astype(np.float32))


def _project(text: Matrix, width: int, rng: np.random.Generator) -> Matrix:
    """Random projections of about unit variance."""
    projected = text @ rng.standard_normal((text.shape[1], width), np.float32)
    return projected / (projected.std() or np.float32(1))
