"""Small operations on rows of vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_LEAST_LENGTH = 1e-15


def unit_rows(rows: NDArray[Any]) -> Floats:
    """A copy with rows of length 1. Rows of zeros stay so."""
    rows = rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float32)
    lengths = np.sqrt(np.einsum("...d,...d->...", rows, rows))[..., None]
    if (unfit := ((lengths < _LEAST_LENGTH) | np.isinf(lengths))[..., 0]).any():  # their squares do not fit a float
        lengths = lengths.astype(np.float64)
        lengths[unfit] = np.linalg.norm(rows[unfit].astype(np.float64), axis=-1, keepdims=True)
    return np.divide(rows, np.where(lengths > 0, lengths, 1), out=np.empty(rows.shape, np.float32), casting="same_kind")


def best_first(scores: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The places of the highest scores."""
    top = np.argpartition(scores, -count)[len(scores) - count :] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]
