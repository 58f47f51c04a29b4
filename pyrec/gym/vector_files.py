"""Read a researcher's vectors."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyrec.core.arguments import as_vectors
from pyrec.tables.vectors import read_vectors


def read_vector_file(path: Path) -> NDArray[np.float32]:
    """A .npy, or a .npz's array `vectors`, or its only array."""
    if path.suffix.lower() != ".npz":
        return read_vectors(path)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = archive.files
            if "vectors" not in names and len(names) != 1:
                raise ValueError(f"it has the arrays {names}, and none is named 'vectors'")
            return as_vectors(archive["vectors" if "vectors" in names else names[0]])
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read vectors from {path}: {error}") from None
