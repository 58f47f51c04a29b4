"""Load a catalogue from files: its ids, vectors, tags and times. Every command that needs one comes here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyrec.base.files import File
from pyrec.tables.articles import article_ids, article_texts, check_some_text, expected_names
from pyrec.tables.formats import read_table
from pyrec.tables.ids import Id
from pyrec.tables.item_labels import item_tags, item_times
from pyrec.tables.table import Table
from pyrec.tables.vectors import read_vectors

_GIVE_VECTORS = "give vectors with --vectors"


@dataclass(frozen=True)
class CatalogueSource:
    """Where a catalogue is, and how to read it.

    `articles` is a table, whose text is encoded unless `vectors` names a .npy file with a row for each article.
    Or it is itself a .npy file, and the items are its row numbers.
    """

    articles: File
    vectors: File | None = None
    id_column: str | None = None
    text_columns: Sequence[str] | None = None
    tag_column: str | None = None
    item_time_column: str | None = None
    item_time_format: str | None = None
    model_dir: File | None = None
    progress: bool = False

    @property
    def files(self) -> list[File | None]:
        """The inputs, for `check_outputs`."""
        return [self.articles, self.vectors]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """In file order. `vectors()` is a call because encoding is slow: check every other input first."""

    ids: list[Id]
    vectors: Callable[[], NDArray[np.float32]]
    texts: list[str] | None = None  # None where vectors are given
    tags: list[list[str]] | None = None
    times: list[float | None] | None = None


def load_catalogue(source: CatalogueSource, *, if_no_text: str = _GIVE_VECTORS) -> Catalogue:
    """Read and check everything, and encode nothing yet. `if_no_text` is the advice that ends that error."""
    if Path(source.articles).suffix.lower() != ".npy":
        return catalogue_in(read_article_table(source), source, if_no_text=if_no_text)
    needs = {"--vectors": source.vectors, "a tag column": source.tag_column, "a time column": source.item_time_column}
    for option, value in needs.items():
        if value is not None:
            raise ValueError(f"{source.articles} holds vectors already; with {option}, name a table of articles")
    rows = read_vectors(source.articles)
    return Catalogue(list(range(len(rows))), lambda: rows)


def read_article_table(source: CatalogueSource, other_names: Sequence[str] = ()) -> Table:
    """For a caller that also wants a column of its own, which has one of `other_names`."""
    labels = filter(None, (source.tag_column, source.item_time_column))
    return read_table(source.articles, [*expected_names(source.id_column, source.text_columns), *labels, *other_names])


def catalogue_in(table: Table, source: CatalogueSource, *, if_no_text: str = _GIVE_VECTORS) -> Catalogue:
    """As `load_catalogue`, from the result of `read_article_table`."""
    ids = article_ids(table, source.id_column)
    tags = times = None
    if source.tag_column:
        tags = item_tags(table, table.column(source.tag_column))
    if source.item_time_column:
        times = item_times(table, table.column(source.item_time_column), source.item_time_format)
    if source.vectors is not None:
        rows = read_vectors(source.vectors, ids)
        return Catalogue(ids, lambda: rows, None, tags, times)

    texts = article_texts(table, source.id_column, source.text_columns)
    check_some_text(texts, source.articles, if_no_text)

    @cache
    def encoded() -> NDArray[np.float32]:
        from pyrec.text.embedding import cached_vectors

        return cached_vectors(texts, model_dir=source.model_dir, progress=source.progress)

    return Catalogue(ids, encoded, texts, tags, times)
