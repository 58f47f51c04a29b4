"""Vectors for what an encoder cannot read. Left to it, all such texts would look like one story."""

import math
from collections.abc import Sequence
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray

__all__: list[str] = []


def stand_in(text: str, dimension: int) -> NDArray[np.float32]:
    """A unit vector drawn from the text's hash, so it is the same on every machine and unrelated to any other."""
    digest = shake_128(" ".join(text.split()).encode(errors="ignore")).digest(2 * dimension)
    vector = np.frombuffer(digest, "<i2").astype(np.float32) + np.float32(0.5)
    return vector / np.linalg.norm(vector)


def mix_in_stand_ins(vectors: NDArray[np.float32], texts: Sequence[str], shares: dict[int, float]) -> None:
    """A row keeps as much of its variance as the encoder could read, so texts are no more alike than that part."""
    for row, share in shares.items():
        mixed = math.sqrt(1 - share) * vectors[row] + math.sqrt(share) * stand_in(texts[row], vectors.shape[1])
        vectors[row] = mixed / np.linalg.norm(mixed)
