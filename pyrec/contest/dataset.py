"""The contest's articles and users."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyrec.contest.protocols import SLATE_SIZE, UserId

Vectors = NDArray[np.float32]
_HASHED_ROWS = 4096


@dataclass(frozen=True)
class Dataset:
    """`vectors()` gives a row an item. It is a call because testing a saved model needs no encoding."""

    item_ids: list[int | str]
    histories: Mapping[UserId, Sequence[int | str]]
    vectors: Callable[[], Vectors]
    fingerprint: str  # of the catalogue; the same on every machine and for any order of the rows
    files: Sequence[Path] = ()  # where it is read from


def read_dataset(folder: Path, *, model_dir: Path | None = None, progress: bool = True) -> Dataset:
    """Read item_data.json, user_data.json and, if it is there, item_vectors.npy."""
    from pyrec.tables import read_articles, read_users

    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}; it should hold item_data.json and user_data.json")
    files = [folder / name for name in ("item_data.json", "user_data.json", "item_vectors.npy")]
    item_file, user_file, vector_file = files
    articles = read_articles(item_file)
    ids, texts = articles.ids, articles.texts
    if len(ids) < SLATE_SIZE:
        raise ValueError(f"{item_file} has {len(ids)} articles, and a slate needs {SLATE_SIZE}")
    histories = read_users(user_file, item_ids=ids)

    order = sorted(range(len(ids)), key=lambda row: (isinstance(ids[row], str), ids[row]))
    digest = hashlib.sha256(json.dumps([ids[row] for row in order]).encode())
    if vector_file.exists() or vector_file.is_symlink():
        given = _read_vectors(vector_file, ids)
        for start in range(0, len(order), _HASHED_ROWS):
            digest.update(given[order[start : start + _HASHED_ROWS]].astype("<f4").tobytes())
        return Dataset(ids, histories, lambda: given, f"vectors:{digest.hexdigest()}", files)

    if not any(text.strip() for text in texts):
        raise ValueError(f"no article in {item_file} has any text, and there is no {vector_file}")

    @cache
    def encoded() -> Vectors:
        from pyrec.text.embedding import cached_vectors

        return cached_vectors(texts, model_dir=model_dir, progress=progress)

    # The encoder's last bits differ between processors; the texts do not.
    digest.update(json.dumps([texts[row] for row in order]).encode())
    return Dataset(ids, histories, encoded, f"texts:{digest.hexdigest()}", files)


def _read_vectors(path: Path, ids: list[int | str]) -> Vectors:
    try:
        # Mapped, so that a damaged header is refused before any memory is taken on its word.
        stored = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path} is not a complete NumPy array of numbers: {error}") from None
    if stored.dtype.kind not in "fiu":
        raise ValueError(f"{path} must hold real numbers, not {stored.dtype}")
    if stored.ndim != 2 or stored.shape[0] != len(ids) or stored.shape[1] == 0:
        raise ValueError(f"{path} has shape {stored.shape}; it needs a row for each of the {len(ids)} articles")
    with np.errstate(over="ignore"):
        vectors = np.array(stored, dtype=np.float32, order="C")
    broken = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
    if broken.size:
        raise ValueError(f"{path}: row {broken[0]} (item {ids[broken[0]]!r}) holds NaN or infinity")
    return vectors
