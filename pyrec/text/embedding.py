"""Encode texts, each only once across runs."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pyrec.text import encoder
from pyrec.text.encoder_files import fingerprint
from pyrec.text.vector_cache import VectorCache

__all__ = ["Counts", "cached_vectors"]

CHECKPOINT_TEXTS = 256  # an interrupt or a kill loses at most this many


class Counts(NamedTuple):
    """Rows that went through the model, and rows taken from the cache or from an earlier row with the same text."""

    encoded: int
    reused: int


def cached_vectors(
    texts: Iterable[str], *, model_dir: str | os.PathLike[str] | None = None, progress: bool = True
) -> NDArray[np.float32]:
    """As `Encoder(model_dir).encode(texts)`, but the model is loaded and run only for texts not in the cache."""
    return counted_vectors(encoder.checked_texts(texts), model_dir, progress)[0]


def counted_vectors(
    texts: list[str], model_dir: str | os.PathLike[str] | None, progress: bool
) -> tuple[NDArray[np.float32], Counts]:
    vectors = np.empty((len(texts), encoder.DIMENSION), np.float32)
    with closing(VectorCache(f"{encoder.RECIPE} {fingerprint(model_dir)}")) as cache:
        missing = cache.fill(texts, vectors)
        first_rows: dict[str, int] = {}
        for row in missing:
            first_rows.setdefault(texts[row], row)
        pending = list(first_rows.values())
        counts = Counts(encoded=len(pending), reused=len(texts) - len(pending))
        if pending:
            model = encoder.Encoder(model_dir)
            with tqdm(
                desc="Encoding", unit="text", total=len(texts), initial=counts.reused, disable=not progress
            ) as bar:
                for start in range(0, len(pending), CHECKPOINT_TEXTS):
                    rows = pending[start : start + CHECKPOINT_TEXTS]
                    chunk = [texts[row] for row in rows]
                    vectors[rows] = model.encode(chunk)
                    cache.store(chunk, vectors[rows])
                    bar.update(len(rows))
    for row in missing:
        vectors[row] = vectors[first_rows[texts[row]]]
    return vectors, counts
