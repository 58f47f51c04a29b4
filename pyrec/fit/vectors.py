"""Tables of directions. They are kept as integers, since floats would outweigh the model several times."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pyrec.base.jit import compiled
from pyrec.base.vectors import unit_rows

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Vectors = NDArray[np.int16]  # rows of length UNIT, as the engine gives and takes them
Directions = NDArray[np.int8]  # rows of any length

UNIT = 32767
CHUNK = 2048  # rows that are floats at one time


def chunks(n: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, n, CHUNK))


def lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(1e-12))


def transform(vectors: Vectors, matrix: Floats) -> None:
    for rows in chunks(len(vectors)):
        vectors[rows] = np.rint(UNIT * unit_rows(vectors[rows].astype(np.float32) @ matrix.T))


@compiled(nogil=True, fastmath=True)
def coarsen(vectors: Vectors, out: Directions) -> None:
    """As finely as the engine codes them."""
    for row in range(len(out)):
        vector, coarse, peak = vectors[row], out[row], np.int32(1)
        for i in range(len(vector)):
            peak = max(peak, np.int32(vector[i]), np.int32(-vector[i]))
        scale = np.float32(127) / np.float32(peak)
        for i in range(len(vector)):
            coarse[i] = np.int32(np.rint(scale * np.float32(vector[i])))


def restore(directions: Directions, out: Vectors) -> None:
    for rows in chunks(len(out)):
        out[rows] = np.rint(UNIT * unit_rows(directions[rows]))
