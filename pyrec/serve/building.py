"""A model file from a table of articles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pyrec.base.files import check_outputs
from pyrec.recommender import Recommender
from pyrec.serve.layout import state_folder
from pyrec.tables import Table, read_articles, read_table
from pyrec.tables.articles import ID_NAMES
from pyrec.tables.ids import quoted_members, unique_ids
from pyrec.tables.table import is_missing, shown
from pyrec.tables.times import time_keys
from pyrec.tables.vectors import read_vectors
from pyrec.text.embedding import cached_vectors

__all__: list[str] = []


def build_file(
    articles: Path,
    model: Path,
    *,
    vectors: Path | None,
    tag_column: str | None,
    time_column: str | None,
    time_format: str | None,
    slate_size: int,
    repeat: Literal["never", "learn"],
    seed: int,
    id_column: str | None,
    text_columns: Sequence[str] | None,
    model_dir: Path | None,
    progress: bool,
) -> Recommender:
    check_outputs([model], [articles, vectors])
    if (served := state_folder(model.resolve())).exists():
        raise ValueError(f"{model} has been served, and holds its users; name another file, or first delete {served}")

    id_names = ID_NAMES if id_column is None else [id_column]
    tags = times = None
    if vectors or tag_column or time_column:
        table = read_table(articles, id_names)
        tags = _tags(table, table.column(tag_column)) if tag_column else None
        times = _times(table, table.column(time_column), time_format) if time_column else None
    if vectors:
        ids = unique_ids(table, table.column(*id_names))
        rows = read_vectors(vectors, ids)
    else:
        catalogue = read_articles(articles, id_column=id_column, text_columns=text_columns)
        if not any(text.strip() for text in catalogue.texts):
            raise ValueError(f"{articles}: no article has any text to encode; give vectors with --vectors")
        ids, rows = catalogue.ids, cached_vectors(catalogue.texts, model_dir=model_dir, progress=progress)
    recommender = Recommender(rows, ids, slate_size, repeat, seed, tags=tags, times=times)
    recommender.save(model)
    return recommender


def _tags(table: Table, column: str) -> list[list[str]]:
    """A cell is a list, a list of strings as JSON or Python prints it, or tags with | between them."""

    def members(row: int, cell: object) -> list[Any]:
        if isinstance(cell, list):
            return cell
        text = "" if is_missing(cell) else str(cell).strip()
        if not re.match(r"""\[\s*(['"]|]$)""", text):
            return text.split("|")
        try:
            return quoted_members(text[1:].removesuffix("]"))
        except (ValueError, SyntaxError):
            raise table.error(row, f"{column} {shown.repr(cell)} is not a list of tags such as ['a', 'b']") from None

    lists = (members(row, cell) for row, cell in enumerate(table.frame[column]))
    return [[str(tag).strip() for tag in tags if not is_missing(tag)] for tags in lists]


def _times(table: Table, column: str, time_format: str | None) -> list[float | None]:
    rows = [row for row, cell in enumerate(table.frame[column]) if not is_missing(cell)]
    lines = None if table.lines is None else [table.lines[row] for row in rows]
    dated = replace(table, frame=table.frame.iloc[rows], lines=lines)
    times = dict(zip(rows, time_keys(dated, column, time_format, absolute=True) if rows else (), strict=True))
    return [times.get(row) for row in range(len(table.frame))]
