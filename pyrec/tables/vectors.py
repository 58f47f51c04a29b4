"""Read items' vectors from a .npy or a .npz file."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.core.arguments import as_vectors
from pyrec.tables.table import Table


def read_vectors(
    path: str | os.PathLike[str], ids: Sequence[Id] | None = None, table: Table | None = None
) -> NDArray[np.float32]:
    """A row for each of `ids`, or for each of the items 0, 1, 2 and so on.

    If rows were left out of the ids' `table`, such as copies and drafts, the file may have those too.
    """
    stored = _stored(Path(path))
    if stored.dtype.kind not in "fiu":
        raise ValueError(f"{path} must hold real numbers, not {stored.dtype}")
    for earlier in table.earlier_origins if table else ():
        if table and stored.shape[:1] == earlier.shape:
            stored = stored[earlier.searchsorted(table.origins)]
    if stored.ndim != 2 or stored.size == 0 or (ids is not None and len(stored) != len(ids)):
        wanted = "each article" if ids is None else f"each of the {len(ids)} articles"
        raise ValueError(f"{path} has shape {stored.shape}; it needs a row for {wanted}")
    vectors = as_vectors(np.array(stored))
    for fault, sound in ("NaN or infinity", np.isfinite(vectors).all(axis=1)), ("only zeros", vectors.any(axis=1)):
        if not sound.all():
            row = int(sound.argmin())
            raise ValueError(f"{path}: row {row} (item {row if ids is None else ids[row]!r}) holds {fault}")
    return vectors


def _stored(path: Path) -> NDArray[np.generic]:
    """Of a .npz, the array `vectors`, or else its only one."""
    try:
        if path.suffix.lower() != ".npz":
            # Mapped, so that a damaged header is refused before any memory is taken on its word.
            return np.lib.format.open_memmap(path, mode="r")
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if "vectors" not in (names := archive.files) and len(names) != 1:
                raise ValueError(f"it has the arrays {names}, and none is named 'vectors'")
            return np.asarray(archive["vectors" if "vectors" in names else names[0]])
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a complete NumPy array of numbers: {error}") from None
