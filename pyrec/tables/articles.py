"""Read an id and some text for each article."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyrec.tables.formats import open_table
from pyrec.tables.ids import Id, unique_ids, without_repeats
from pyrec.tables.table import Table, is_missing, shown

if TYPE_CHECKING:
    import pandas as pd

ID_NAMES = ("item_id", "article_id", "news_id", "movie_id", "product_id", "id")
HEADLINE_NAMES = ("headline", "title", "name")
LINK_NAMES = ("link", "url", "permalink", "canonical_url", "web_url", "article_url")
LONGEST_TITLE, LONGEST_LINK = 1024, 2048  # characters
DESCRIPTION_NAMES = ("short_description", "description", "abstract", "summary", "text", "body", "content", "genres")


@dataclass(frozen=True, eq=False)
class Articles:
    """A catalogue in file order. `table` has every column, unconverted, under normalised names."""

    ids: list[int | str]
    texts: list[str]
    table: pd.DataFrame


def read_articles(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> Articles:
    """Read articles. A text is the headline, a space and the description, or `text_columns` joined by spaces.

    `columns` names those of a file that has no header.
    """
    table = open_articles(path, id_column, text_columns, columns)
    texts = article_texts(table, id_column, text_columns)
    return Articles(article_ids(table, id_column), texts, table.whole().frame.reset_index(drop=True))


def read_texts(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    announce: Callable[[str], None] | None = None,
) -> list[str]:
    """The texts of `read_articles`, from a file that need not have ids. Any that it has are checked.

    `announce` is told which columns were taken.
    """
    table = open_articles(path, id_column, text_columns, columns)
    texts = article_texts(table, id_column, text_columns)
    if id_column is not None or table.find(*ID_NAMES):
        article_ids(table, id_column)
    if announce:
        taken = ", ".join(text_columns_in(table, id_column, text_columns))
        announce("\n".join([f"Ids: {table.find(*_id_names(id_column)) or 'none'}; text: {taken}.", *table.notes()]))
    return texts


def open_articles(
    path: str | os.PathLike[str],
    id_column: str | None,
    text_columns: Sequence[str] | None,
    columns: Sequence[str] | None,
    other_names: Sequence[str] = (),
) -> Table:
    table = open_table(path, [*expected_names(id_column, text_columns), *other_names], columns)
    return without_repeats(table, table.find(*_id_names(id_column)))


def expected_names(id_column: str | None, text_columns: Sequence[str] | None) -> list[str]:
    """The names that the header of a table of articles may have."""
    return [*_id_names(id_column), *_text_names(text_columns)]


def id_column_in(table: Table, id_column: str | None) -> str:
    return table.column(*_id_names(id_column))


def text_columns_in(table: Table, id_column: str | None, text_columns: Sequence[str] | None) -> list[str]:
    """There are none only in a table of ids alone."""
    names = _text_names(text_columns)
    if text_columns:
        return [table.column(name) for name in names]
    if table.names == [table.find(*_id_names(id_column))]:
        return []
    found = (table.find(*HEADLINE_NAMES), table.find(*DESCRIPTION_NAMES))
    return [column for column in found if column] or [table.column(*names)]


def article_ids(table: Table, id_column: str | None) -> list[Id]:
    column = id_column_in(table, id_column)
    ids = unique_ids(table, column)
    if -1 in ids:
        raise table.error(ids.index(-1), f"{column} -1 is reserved to mean no click")
    return ids


def article_texts(table: Table, id_column: str | None, text_columns: Sequence[str] | None) -> list[str]:
    columns = text_columns_in(table, id_column, text_columns)
    if not columns:
        return [""] * len(table.frame)
    parts = [[_text(table, column, row, cell) for row, cell in enumerate(table.frame[column])] for column in columns]
    return [" ".join(row) for row in zip(*parts, strict=True)]


def article_captions(table: Table, names: Sequence[str], most: int) -> list[str] | None:
    """The titles or the links, as they are kept for people to read. None if the table has no such column."""
    if (column := table.find(*names)) is None:
        return None
    cells = ("" if is_missing(cell) or isinstance(cell, dict | list | bytes) else cell for cell in table.frame[column])
    return [" ".join(str(cell).encode(errors="ignore").decode().split())[:most] for cell in cells]


def check_some_text(texts: list[str], path: str | os.PathLike[str], advice: str = "") -> None:
    if not any(text.strip() for text in texts):
        raise ValueError(f"{path}: no article has any text to encode; {advice}".removesuffix("; "))


def _id_names(id_column: str | None) -> Sequence[str]:
    return ID_NAMES if id_column is None else [id_column]


def _text_names(text_columns: Sequence[str] | None) -> Sequence[str]:
    return [text_columns] if isinstance(text_columns, str) else text_columns or HEADLINE_NAMES + DESCRIPTION_NAMES


def _text(table: Table, column: str, row: int, cell: Any) -> str:
    if is_missing(cell):
        return ""
    members = cell if isinstance(cell, list) else [cell]
    if any(isinstance(member, dict | list | bytes) for member in members):
        raise table.error(row, f"{column} {shown.repr(cell)} is not text")
    return " ".join(str(member).strip() for member in members if not is_missing(member))
