"""`pyrec embed`: from a table of articles to a file of vectors."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pyrec.base.files import check_outputs, replacing
from pyrec.tables.schemas.articles import check_some_text, read_texts
from pyrec.text.embedding import Counts, counted_vectors
from pyrec.text.encoder_files import as_model_dir


def embed_file(
    articles_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    model_dir: str | os.PathLike[str] | None = None,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    progress: bool = True,
    columns: Sequence[str] | None = None,
    status_column: str | None = None,
    announce: Callable[[str], None] | None = None,
) -> Counts:
    """Write the articles' vectors as a .npy or a .npz file, a row for each article in file order."""
    check_outputs([output_path], [articles_path])
    texts = read_texts(
        articles_path,
        id_column=id_column,
        text_columns=text_columns,
        columns=columns,
        status_column=status_column,
        announce=announce,
    )
    check_some_text(texts, articles_path)
    vectors, counts = counted_vectors(texts, as_model_dir(model, model_dir), progress)
    with replacing(output_path) as temporary, temporary.open("wb") as file:
        if Path(output_path).suffix.lower() == ".npz":
            np.savez(file, vectors=vectors)
        else:
            np.save(file, vectors)
    return counts
