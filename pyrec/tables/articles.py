"""Read a catalogue: an id and some text for each article."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyrec.tables.formats import read_table
from pyrec.tables.ids import Id, unique_ids
from pyrec.tables.table import Table, is_missing, shown

if TYPE_CHECKING:
    import pandas as pd

ID_NAMES = ("item_id", "article_id", "news_id", "movie_id", "product_id", "id")
HEADLINE_NAMES = ("headline", "title", "name")
DESCRIPTION_NAMES = ("short_description", "description", "abstract", "summary", "text", "body", "content", "genres")


@dataclass(frozen=True, eq=False)
class Articles:
    """A catalogue in file order. `table` has every column, unconverted, under normalised names."""

    ids: list[int | str]
    texts: list[str]
    table: pd.DataFrame


def read_articles(
    path: str | os.PathLike[str], *, id_column: str | None = None, text_columns: Sequence[str] | None = None
) -> Articles:
    """Read articles. A text is the headline, a space and the description, or `text_columns` joined by spaces."""
    table, texts = _read(path, id_column, text_columns)
    return Articles(_ids(table, table.column(*_id_names(id_column))), texts, table.frame)


def read_texts(
    path: str | os.PathLike[str], *, id_column: str | None = None, text_columns: Sequence[str] | None = None
) -> list[str]:
    """The texts of `read_articles`, from a file that need not have ids. Any that it has are checked."""
    table, texts = _read(path, id_column, text_columns)
    column = table.find(*ID_NAMES) if id_column is None else table.column(id_column)
    if column is not None:
        _ids(table, column)
    return texts


def _id_names(id_column: str | None) -> Sequence[str]:
    return ID_NAMES if id_column is None else [id_column]


def _read(
    path: str | os.PathLike[str], id_column: str | None, text_columns: Sequence[str] | None
) -> tuple[Table, list[str]]:
    if isinstance(text_columns, str):
        text_columns = [text_columns]
    id_names, text_names = _id_names(id_column), text_columns or HEADLINE_NAMES + DESCRIPTION_NAMES
    table = read_table(path, [*id_names, *text_names])
    if text_columns:
        columns = [table.column(name) for name in text_columns]
    elif list(table.frame.columns) == [table.find(*id_names)]:
        return table, [""] * len(table.frame)
    else:
        found = (table.find(*HEADLINE_NAMES), table.find(*DESCRIPTION_NAMES))
        columns = [column for column in found if column] or [table.column(*text_names)]
    parts = [[_text(table, column, row, cell) for row, cell in enumerate(table.frame[column])] for column in columns]
    return table, [" ".join(row) for row in zip(*parts, strict=True)]


def _text(table: Table, column: str, row: int, cell: Any) -> str:
    if is_missing(cell):
        return ""
    members = cell if isinstance(cell, list) else [cell]
    if any(isinstance(member, dict | list | bytes) for member in members):
        raise table.error(row, f"{column} {shown.repr(cell)} is not text")
    return " ".join(str(member).strip() for member in members if not is_missing(member))


def _ids(table: Table, column: str) -> list[Id]:
    ids = unique_ids(table, column)
    if -1 in ids:
        raise table.error(ids.index(-1), f"{column} -1 is reserved to mean no click")
    return ids
