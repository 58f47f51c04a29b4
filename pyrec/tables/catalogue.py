"""Load a catalogue from files: its ids, vectors, tags and times. Every command that needs one comes here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyrec.base.files import File
from pyrec.base.ids import Id
from pyrec.core.fingerprints import fingerprint
from pyrec.dates import zones
from pyrec.dates.parsing import held_for_zone
from pyrec.tables.reading import FLAGS, KEY, Reading
from pyrec.tables.schemas.articles import ArticleTable, check_some_text, open_articles
from pyrec.tables.schemas.labels import Labels, count_future
from pyrec.tables.table import Table
from pyrec.tables.values.known_items import KnownItems
from pyrec.tables.vectors import read_vectors

if TYPE_CHECKING:
    from pyrec.recommender import Recommender

IDS_ALONE = "With no articles, pyrec knows items by their clicks alone, and not by their content."
_GIVE_VECTORS = "give vectors with --vectors"
# Of the last row: "unended" has no line break, and "short" also has fewer cells than any other.
Ending = Literal["whole", "unended", "short"]


@dataclass(frozen=True)
class CatalogueSource:
    """Where a catalogue is, and how to read it.

    `articles` is a table, whose text is encoded unless `vectors` names a .npy or .npz with a row for each article.
    Or it is itself such a file, and the items are its row numbers.
    A column of tags or times that is None may be looked for; one that is empty never is.
    """

    articles: File
    vectors: File | None = None
    id_column: str | None = None
    text_columns: Sequence[str] | None = None
    tag_column: str | Sequence[str] | None = None
    item_time_column: str | None = None
    item_time_format: str | None = None
    model_dir: File | None = None
    progress: bool = False
    article_columns: Sequence[str] | None = None  # of a table with no header
    timezone: str | None = None  # of times that name none
    string_ids: bool = False
    status_column: str | None = None  # empty to keep drafts

    @property
    def files(self) -> list[File | None]:
        """The inputs, for `check_outputs`."""
        return [self.articles, self.vectors]

    def check_unused(self) -> None:
        """For a command that was given no articles. A zone applies to its log too."""
        others = vars(self).keys() - {"articles", "progress", "timezone", "string_ids"}
        if any(getattr(self, name) for name in others):
            raise ValueError("the options of a catalogue, such as --vectors, need --items")

    @property
    def is_table(self) -> bool:
        return Path(self.articles).suffix.lower() not in (".npy", ".npz")

    @property
    def flags(self) -> dict[str, Any]:
        """Those that were given, and that a model records."""
        given = {name: value for name in FLAGS if (value := getattr(self, name)) is not None}
        return {name: value if isinstance(value, str) else list(value) for name, value in given.items()}

    @property
    def tag_columns(self) -> list[str]:
        names = [self.tag_column] if isinstance(self.tag_column, str) else self.tag_column or ()
        return [name for name in names if name]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """In file order. `vectors()` is a call because encoding is slow: check every other input first."""

    ids: list[Id]
    vectors: Callable[[], NDArray[np.float32]]
    texts: list[str] | None = None  # None where vectors are given
    tags: list[list[str]] | None = None
    times: list[float | None] | None = None
    notes: Sequence[str] = ()  # for the user: what was read from where
    reading: Reading = field(default_factory=Reading)
    ending: Ending = "whole"
    titles: list[str] | None = None
    links: list[str] | None = None
    drafts: Sequence[Id] = ()  # in the file, and left out

    def known_items(self) -> KnownItems:
        return KnownItems(self.ids, self.links, self.drafts)

    def fingerprints(self) -> list[int]:
        """Of each item's text, or of its vector where vectors are given; 0 for no text. Nothing is encoded."""
        if self.texts is None:
            return list(map(fingerprint, self.vectors()))
        return [fingerprint(sendable_text(text)) if text.strip() else 0 for text in self.texts]


def record_catalogue(recommender: "Recommender", source: CatalogueSource, catalogue: Catalogue) -> None:
    """Note in a model all that later changes to its catalogue must agree with. Every command that makes one does so."""
    from pyrec.text.record import note_if_found, note_of

    # Given vectors have an encoder only if one is named.
    notes = note_if_found(source.model_dir) if catalogue.texts is None else note_of(source.model_dir)
    notes[KEY] = catalogue.reading.note()
    if source.timezone:
        notes[zones.KEY] = source.timezone
    recommender.metadata.update(notes)
    blank = [""] * len(catalogue.ids)
    captions = list(zip(catalogue.titles or blank, catalogue.links or blank, strict=True))
    row_of, digests = {item: row for row, item in enumerate(catalogue.ids)}, catalogue.fingerprints()
    ids = recommender.item_ids
    recommender._set_fingerprints(ids, [digests[row_of[item]] for item in ids])
    recommender._set_captions(ids, [captions[row_of[item]] for item in ids])


def sendable_text(text: str) -> str:
    """Half of an emoji, left where a text was cut short, cannot be sent as UTF-8."""
    return text.encode(errors="ignore").decode()


def load_catalogue(
    source: CatalogueSource, *, if_no_text: str = _GIVE_VECTORS, find_labels: bool = False, known: Reading | None = None
) -> Catalogue:
    """Read and check everything, and encode nothing yet. `if_no_text` is the advice that ends that error.

    With `find_labels`, tags and times that `source` does not name are looked for under their usual names,
    and in the columns that they are `known` to have come from.
    """
    if source.is_table:
        return catalogue_in(
            read_article_table(source), source, if_no_text=if_no_text, find_labels=find_labels, known=known
        )
    needs = {"--vectors": source.vectors, "a tag column": source.tag_columns, "a time column": source.item_time_column}
    for option, value in needs.items():
        if value:
            raise ValueError(f"{source.articles} holds vectors already; with {option}, name a table of articles")
    rows = read_vectors(source.articles)
    reading = Reading(given_vectors=True, string_ids=source.string_ids)
    return Catalogue(_typed(range(len(rows)), source), lambda: rows, reading=reading)


def read_article_table(source: CatalogueSource, other_names: Sequence[str] = ()) -> ArticleTable:
    """For a caller that also wants a column of its own, which has one of `other_names`."""
    labels = filter(None, (*(name.removesuffix(":") for name in source.tag_columns), source.item_time_column))
    names = [*labels, *other_names]
    articles = open_articles(
        source.articles, source.id_column, source.text_columns, source.article_columns, source.status_column, names
    )
    return replace(articles, table=replace(articles.table, zone=zones.named_zone(source.timezone)))


def catalogue_in(
    articles: ArticleTable,
    source: CatalogueSource,
    *,
    if_no_text: str = _GIVE_VECTORS,
    find_labels: bool = False,
    known: Reading | None = None,
) -> Catalogue:
    """As `load_catalogue`, from the result of `read_article_table`."""
    table, ids = articles.table, articles.ids()
    labels = _labels(table, source, find_labels, known or Reading())
    reading = Reading(source.flags, labels.tag_columns, labels.time_column, source.vectors is not None, table.is_feed)
    catalogue = partial(
        Catalogue,
        _typed(ids, source),
        tags=labels.tags,
        times=labels.times,
        reading=replace(reading, string_ids=source.string_ids),
        ending=_ending(table),
        titles=articles.titles(),
        links=articles.links(),
        drafts=_typed(articles.drafts, source),
    )
    if source.vectors is not None:
        rows = read_vectors(source.vectors, ids, table)
        return catalogue(lambda: rows, notes=_notes(articles, source, labels))

    texts = articles.texts()
    check_some_text(texts, source.articles, if_no_text)

    @cache
    def encoded() -> NDArray[np.float32]:
        from pyrec.text.embedding import cached_vectors

        return cached_vectors(texts, model_dir=source.model_dir, progress=source.progress)

    return catalogue(encoded, texts, notes=_notes(articles, source, labels))


def _typed(ids: Sequence[Id], source: CatalogueSource) -> list[Id]:
    return list(map(str, ids)) if source.string_ids else list(ids)


def rounding_warning(ids: Iterable[Id]) -> str | None:
    if (large := next((item for item in ids if isinstance(item, int) and abs(item) >= 2**53), None)) is None:
        return None
    return f"Warning: JavaScript rounds an id as large as {large}. If it will handle your ids, give --string-ids."


def _ending(table: Table) -> Ending:
    if not table.is_unended:
        return "whole"
    *others, last = table.cells(table.names[-1])  # a cell that is left off is None, and an empty one is ""
    return "short" if last is None and others and None not in others else "unended"


def _labels(table: Table, source: CatalogueSource, find: bool, known: Reading) -> Labels:
    labels = Labels()
    for name in source.tag_columns:
        labels.read_tags(table, name)
    if find and source.tag_column is None:
        labels.find_tags(table, known.tags_from)
    if source.item_time_column:
        labels.read_times(table, source.item_time_column, source.item_time_format)
    elif find and source.item_time_column is None:
        labels.find_times(table, source.item_time_format, known.time_from)
    return labels


def _notes(articles: ArticleTable, source: CatalogueSource, labels: Labels) -> list[str]:
    content = f"text: {', '.join(articles.text_columns)}" if source.vectors is None else f"vectors: {source.vectors}"
    tags, times = ", ".join(labels.tag_columns) or "none", labels.time_column or "none"
    notes = [f"Ids: {articles.id_column}; {content}; tags: {tags}; times: {times}."]
    notes += articles.table.notes
    notes += [f"Passed over the column {reason}" for reason in labels.passed_over]
    if held := count_future(labels.times or ()):
        notes.append(f"Articles dated in the future, and held until then: {held:,}.")
    if doubt := held_for_zone(labels.held_for_zone, "give --timezone, such as --timezone Asia/Tokyo."):
        notes.append(doubt)
    return notes
