"""Read items' vectors from a .npy file."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyrec.core.arguments import as_vectors
from pyrec.tables.table import Table
from pyrec.tables.values.ids import Id


def read_vectors(
    path: str | os.PathLike[str], ids: Sequence[Id] | None = None, table: Table | None = None
) -> NDArray[np.float32]:
    """A row for each of `ids`, or for each of the items 0, 1, 2 and so on.

    If rows were left out of the ids' `table`, such as copies and drafts, the file may have those too.
    """
    try:
        # Mapped, so that a damaged header is refused before any memory is taken on its word.
        stored: NDArray[np.generic] = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path} is not a complete NumPy array of numbers: {error}") from None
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
