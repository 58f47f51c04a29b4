"""Read an id and some text for each article."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from pyrec.base.ids import Id
from pyrec.tables.formats import read_table
from pyrec.tables.formats.frames import UNNAMED_INDEX
from pyrec.tables.schemas.declared import ARTICLES, DESCRIPTION, HEADLINE, ID, LINK, PUBLISHED, STATUS, TAGS, TEXT
from pyrec.tables.schemas.drafts import find_drafts
from pyrec.tables.schemas.nesting import unnested
from pyrec.tables.schemas.repeats import without_repeats
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Table, shown
from pyrec.tables.values.addresses import is_address
from pyrec.tables.values.ids import id_column, unique_ids
from pyrec.tables.values.markup import plain_text
from pyrec.tables.values.nulls import is_null

if TYPE_CHECKING:
    import pandas as pd

LONGEST_TITLE, LONGEST_LINK = 1024, 2048  # characters


@dataclass(frozen=True, eq=False)
class Articles:
    """A catalogue in file order. `table` has every column, unconverted, under normalised names."""

    ids: list[Id]
    texts: list[str]
    table: pd.DataFrame


@dataclass(frozen=True, eq=False)
class ArticleTable:
    """A row for each article that readers may see, and the columns that the user has named."""

    table: Table
    named_id: str | None
    named_texts: Sequence[str]
    drafts: Sequence[Id] = ()  # the ids and links of the rows that were left out

    @property
    def id_column(self) -> str:
        """A link or an index may be anything, so it is the id only where no column seems to be."""
        table = self.table
        if self.named_id is None and not ID.find(table):
            others = (name for name in table.names if name != UNNAMED_INDEX and ID.is_hinted(name))
            if not any(others) and (stand_in := LINK.find(table) or table.find(UNNAMED_INDEX)):
                return stand_in
        return column_of(table, ID, self.named_id)

    @property
    def has_ids(self) -> bool:
        return self.named_id is not None or bool(ID.find(self.table))

    @property
    def text_columns(self) -> list[str]:
        """There are none only in a table of ids alone."""
        if self.named_texts:
            return [column_of(self.table, TEXT, name) for name in self.named_texts]
        if self.table.names == [ID.find(self.table, self.named_id)]:
            return []
        return _usual_texts(self.table) or [column_of(self.table, TEXT, None)]

    def ids(self) -> list[Id]:
        ids = unique_ids(self.table, column := self.id_column)
        if -1 in ids:
            raise self.table.error(ids.index(-1), f"{column} -1 is reserved to mean no click")
        return ids

    def texts(self) -> list[str]:
        table = self.table
        parts = [[_text(table, name, *entry) for entry in enumerate(table.cells(name))] for name in self.text_columns]
        return [" ".join(row) for row in zip(*parts, strict=True)] if parts else [""] * len(table)

    def titles(self) -> list[str] | None:
        """As they are kept for people to read. None if the table has no such column."""
        column = self.table.find("headline", "title", *(self.named_texts or HEADLINE.names))
        return [_caption(cell, LONGEST_TITLE, plain_text) for cell in self.table.cells(column)] if column else None

    def links(self) -> list[str] | None:
        column = LINK.find(self.table)
        return [_caption(cell, LONGEST_LINK, str) for cell in self.table.cells(column)] if column else None


def read_articles(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    status_column: str | None = None,
) -> Articles:
    """Read articles. A text is the headline, a space and the description, or `text_columns` joined by spaces.

    `columns` names those of a file that has no header. Drafts are left out, unless `status_column` is empty.
    """
    articles = open_articles(path, id_column, text_columns, columns, status_column)
    return Articles(articles.ids(), articles.texts(), articles.table.frame)


def read_texts(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    status_column: str | None = None,
    announce: Callable[[str], None] | None = None,
) -> list[str]:
    """The texts of `read_articles`, from a file that need not have ids. Any that it has are checked.

    `announce` is told which columns were taken.
    """
    articles = open_articles(path, id_column, text_columns, columns, status_column)
    texts = articles.texts()
    if articles.has_ids:
        articles.ids()
    if announce:
        taken = f"Ids: {articles.id_column if articles.has_ids else 'none'}; text: {', '.join(articles.text_columns)}."
        announce("\n".join([taken, *articles.table.notes]))
    return texts


def open_articles(
    path: str | os.PathLike[str],
    named_id: str | None,
    text_columns: Sequence[str] | None,
    columns: Sequence[str] | None,
    status_column: str | None,
    other_names: Sequence[str] = (),
) -> ArticleTable:
    """`other_names` are of further columns that the caller will read."""
    named_texts = [text_columns] if isinstance(text_columns, str) else list(text_columns or ())
    named = {ID: named_id, TEXT: next(iter(named_texts), None)}
    table = read_table(path, [*ARTICLES.header_names(named), *named_texts, *other_names], columns=columns)
    table = unnested(table, ARTICLES, named)
    table = table if named_texts else _with_every_description(table)
    ids = ID.find(table, named_id)
    texts = [*filter(None, map(table.find, named_texts))] or _usual_texts(table)
    labels = [*filter(None, map(table.find, (*other_names, *TAGS.names, *PUBLISHED.names, *STATUS.names)))]
    table = without_repeats(table, ids, texts, labels)
    if not (marks := find_drafts(table, status_column)):
        return ArticleTable(table, named_id, named_texts)
    is_draft = np.logical_or.reduce(list(marks.values()))
    why = f"not for readers, by the column {' and '.join(marks)} (--keep-drafts reads them)"
    if is_draft.all():
        raise ValueError(f"{table.path}: every row is {why}")
    drafts = list(compress(id_column(table, ids), is_draft)) if ids else []
    drafts += filter(is_address, table.cells(link)[is_draft]) if (link := LINK.find(table)) else ()
    return ArticleTable(table.without(is_draft, f"Rows left out as {why}"), named_id, named_texts, drafts)


def check_some_text(texts: list[str], path: str | os.PathLike[str], advice: str = "") -> None:
    if not any(text.strip() for text in texts):
        raise ValueError(f"{path}: no article has any text to encode; {advice}".removesuffix("; "))


def _with_every_description(table: Table) -> Table:
    """An article that lacks the best kind of description may have another."""
    if len(columns := list(DESCRIPTION.find_all(table))) < 2:
        return table
    cells = table.cells(columns[0]).copy()
    for other in columns[1:]:
        if (lacking := np.fromiter(map(is_null, cells), bool)).any():
            cells[lacking] = [cell if isinstance(cell, str) else None for cell in table.cells(other)[lacking]]
    return table.with_cells(columns[0], cells)


def _usual_texts(table: Table) -> list[str]:
    return [column for role in (HEADLINE, DESCRIPTION) if (column := role.find(table))]


def _text(table: Table, column: str, row: int, cell: Any) -> str:
    members = cell if isinstance(cell, list) else [cell]
    if any(isinstance(member, dict | list | bytes) for member in members):
        advice = (
            f"; name one of its fields, as in --text-column {column}.{next(iter(cell), 'text')}"
            if isinstance(cell, dict)
            else ""
        )
        raise table.error(row, f"{column} {shown.repr(cell)} is not text{advice}")
    return " ".join(plain_text(str(member)).strip() for member in members if not is_null(member))


def _caption(cell: Any, most: int, read: Callable[[str], str]) -> str:
    text = "" if is_null(cell) or isinstance(cell, dict | list | bytes) else read(str(cell))
    return " ".join(text.encode(errors="ignore").decode().split())[:most]
