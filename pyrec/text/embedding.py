"""Encode texts, each only once across runs."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pyrec.text import encoder
from pyrec.text.encoder_files import Folder, as_model_dir, locate
from pyrec.text.reading import Reader
from pyrec.text.stand_ins import mix_in_stand_ins
from pyrec.text.vector_cache import VectorCache

__all__ = ["Counts", "cached_vectors"]

CHECKPOINT_TEXTS = 256  # an interrupt or a kill loses at most this many


class Counts(NamedTuple):
    """Rows that went through the model, and rows taken from the cache or from an earlier row with the same text."""

    encoded: int
    reused: int


def cached_vectors(
    texts: Iterable[str], *, model: Folder = None, model_dir: Folder = None, progress: bool = True
) -> NDArray[np.float32]:
    """As `Encoder(...).encode(texts)`, but the model is loaded and run only for texts not in the cache."""
    return counted_vectors(encoder.checked_texts(texts), as_model_dir(model, model_dir), progress)[0]


def counted_vectors(texts: list[str], model_dir: Folder, progress: bool) -> tuple[NDArray[np.float32], Counts]:
    files = locate(model_dir)
    reader = Reader(files)
    reader.check(texts, shares := reader.unread_shares(texts))  # all, so the verdict does not depend on what is cached
    vectors, is_missing = np.empty((0, 0), np.float32), np.ones(len(texts), bool)
    with closing(VectorCache(f"{encoder.RECIPE} {files.fingerprint}")) as cache:
        for row, vector in cache.known(texts):
            if not vectors.size:
                vectors = np.empty((len(texts), len(vector)), np.float32)
            vectors[row], is_missing[row] = vector, False
        missing = np.flatnonzero(is_missing).tolist()
        first_rows: dict[str, int] = {}
        for row in missing:
            first_rows.setdefault(texts[row], row)
        pending = list(first_rows.values())
        counts = Counts(encoded=len(pending), reused=len(texts) - len(pending))
        if pending or not texts:
            model = encoder.Encoder._of(files)
            if not vectors.size:
                vectors = np.empty((len(texts), model.dimension), np.float32)
            with tqdm(
                desc="Encoding", unit="text", total=len(texts), initial=counts.reused, disable=not progress
            ) as bar:
                for start in range(0, len(pending), CHECKPOINT_TEXTS):
                    rows = pending[start : start + CHECKPOINT_TEXTS]
                    chunk = [texts[row] for row in rows]
                    vectors[rows] = model._encode_all(chunk)
                    cache.store(chunk, vectors[rows])
                    bar.update(len(rows))
    for row in missing:
        vectors[row] = vectors[first_rows[texts[row]]]
    mix_in_stand_ins(vectors, texts, shares)
    return vectors, counts
