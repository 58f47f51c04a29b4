"""The contest's articles and users."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.contest.protocols import SLATE_SIZE

if TYPE_CHECKING:
    from pyrec.tables.catalogue import Catalogue, CatalogueSource

Vectors = NDArray[np.float32]
_HASHED_ROWS = 4096


@dataclass(frozen=True)
class Dataset:
    """`vectors()` gives a row an item. It is a call because testing a saved model needs no encoding."""

    item_ids: list[Id]
    histories: Mapping[Id, Sequence[Id]]
    vectors: Callable[[], Vectors]
    fingerprint: str  # of the catalogue; the same on every machine and for any order of the rows
    files: Sequence[Path] = ()  # where it is read from
    notes: Sequence[str] = ()  # for the user: which columns were taken for what
    source: "CatalogueSource | None" = None
    catalogue: "Catalogue | None" = None  # as it was read from the source


def read_dataset(folder: Path, *, model_dir: Path | None = None, progress: bool = True) -> Dataset:
    """Read item_data.json, user_data.json and, if it is there, item_vectors.npy."""
    from pyrec.tables import read_users
    from pyrec.tables.catalogue import CatalogueSource, load_catalogue

    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}; it should hold item_data.json and user_data.json")
    files = [folder / name for name in ("item_data.json", "user_data.json", "item_vectors.npy")]
    item_file, user_file, vector_file = files
    given = vector_file if os.path.lexists(vector_file) else None
    source = CatalogueSource(item_file, given, model_dir=model_dir, progress=progress)
    catalogue = load_catalogue(source, if_no_text=f"give vectors in {vector_file}")
    ids = catalogue.ids
    if len(ids) < SLATE_SIZE:
        raise ValueError(f"{item_file} has {len(ids)} articles, and a slate needs {SLATE_SIZE}")
    notes = list(catalogue.notes)
    histories = read_users(user_file, item_ids=ids, announce=notes.append)

    order = sorted(range(len(ids)), key=lambda row: (isinstance(ids[row], str), ids[row]))
    digest = hashlib.sha256(json.dumps([ids[row] for row in order]).encode())
    if catalogue.texts is not None:
        # The encoder's last bits differ between processors; the texts do not.
        digest.update(json.dumps([catalogue.texts[row] for row in order]).encode())
        return Dataset(
            ids, histories, catalogue.vectors, f"texts:{digest.hexdigest()}", files, notes, source, catalogue
        )

    stored = np.load(vector_file, mmap_mode="r")  # saved models know these values, and the loader may rescale rows
    with np.errstate(over="ignore"):
        for start in range(0, len(order), _HASHED_ROWS):
            digest.update(stored[order[start : start + _HASHED_ROWS]].astype("<f4").tobytes())
    return Dataset(ids, histories, catalogue.vectors, f"vectors:{digest.hexdigest()}", files, notes, source, catalogue)
