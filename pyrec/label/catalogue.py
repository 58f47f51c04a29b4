"""`pyrec label`: from a table of articles to a file of their categories."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyrec.base.extras import require
from pyrec.base.files import check_outputs
from pyrec.base.ids import Id
from pyrec.graph.arrays import Floats, Integers
from pyrec.graph.io.categories import read_categories
from pyrec.graph.io.rows import check_suffix, write_rows
from pyrec.graph.model import check_budget
from pyrec.graph.problem import MAX_CLASSES, check_size
from pyrec.label.examples import classify_space
from pyrec.label.names import OTHER, checked_names, name_vectors
from pyrec.label.prototypes import Space, from_names
from pyrec.label.subjects import find_subjects, subject_names
from pyrec.tables import Table
from pyrec.tables.catalogue import CatalogueSource, catalogue_in, read_article_table
from pyrec.tables.schemas.articles import ArticleTable
from pyrec.tables.table import column_key, is_missing, shown
from pyrec.tables.values.ids import parse_ids

CATEGORY_NAMES = ("category", "section", "topic", "label", "class", "tag")
COLUMNS = ("item_id", "category", "confidence", "source")
_WITHOUT_LABELS = "label a few of each kind, or give --categories or --clusters"
_SHOWN_CATEGORIES = 50


@dataclass(frozen=True, eq=False)
class _Labelling:
    names: list[str]
    given: Integers  # each article's place among the names, or -1
    chances: Floats  # of those with none
    notes: list[str]


def label_file(
    source: CatalogueSource,
    output: Path,
    *,
    category_column: str | None,
    time_budget: float,
    seed: int,
    categories: Sequence[str] | None = None,
    clusters: int | None = None,
    other: bool = False,
    keep_columns: bool = False,
) -> str:
    """Write a row for each article, in file order, and return the report."""
    check_budget(time_budget)
    check_suffix(output)
    check_outputs([output], source.files)
    from_labels = categories is None and clusters is None
    if other and from_labels:
        raise ValueError("--other needs --categories or --clusters")
    category_names = CATEGORY_NAMES if category_column is None else [category_column]
    articles = read_article_table(source, category_names)
    table, ids = articles.table, articles.ids()
    if categories is not None:
        found = _from_names(articles, source, *checked_names(categories, other))
    elif clusters is not None:
        found = _from_clusters(articles, source, clusters, other, seed)
    else:
        found = _from_labels(articles, source, category_names, time_budget, seed)

    labels, missing, confidence = found.given.copy(), found.given < 0, np.ones(len(ids))
    labels[missing], confidence[missing] = found.chances.argmax(axis=1), found.chances.max(axis=1)
    chosen, sources = [found.names[label] for label in labels], np.where(missing, "predicted", "given").tolist()
    filled = table.find(*category_names) if from_labels else None
    kept, renamed = _kept_columns(articles, ids, filled) if keep_columns or not from_labels else ({}, [])
    rows = zip(ids, chosen, confidence.round(4).tolist(), sources, *kept.values(), strict=True)
    lines = [*found.notes, *_sizes(found.names, chosen), *renamed]
    lines += write_rows(output, COLUMNS, list(kept), rows, copied=True)
    if output.suffix.lower() != ".jsonl" and not _survive_as_text(table, ids):
        lines.append(f'Warning: {output} cannot tell 7 from "7", and gives other ids. To build from it, write .jsonl.')
    return "\n".join([*lines, f"Wrote {output}: {missing.sum():,} categories predicted, {(~missing).sum():,} given."])


def _survive_as_text(table: Table, ids: list[Id]) -> bool:
    with suppress(ValueError):
        return parse_ids(table, COLUMNS[0], ids, range(len(ids)), typed=False) == ids
    return False


def _from_labels(
    articles: ArticleTable, source: CatalogueSource, column_names: Sequence[str], time_budget: float, seed: int
) -> _Labelling:
    table = articles.table
    try:
        column = table.column(*column_names)
    except ValueError as error:
        raise ValueError(f"{error}. With no labels, give --categories or --clusters") from None
    labels, names = read_categories(table, column)
    notes = [f"Categories: {column}."]
    if not names:
        raise ValueError(f"{table.path}: no article has a {column}; {_WITHOUT_LABELS}")
    if (labels >= 0).all():
        return _Labelling(names, labels, np.empty((0, len(names)), np.float32), notes)
    if len(names) == 1:
        raise ValueError(f"{table.path}: the only {column} is {shown.repr(*names)}; label articles of two or more")
    check_size(len(labels), len(names))
    catalogue = catalogue_in(articles, source)
    chances, report = classify_space(Space.of(catalogue.vectors(), len(names)), labels, time_budget, seed)
    return _Labelling(names, labels, chances, [*notes, *catalogue.notes, report])


def _from_names(articles: ArticleTable, source: CatalogueSource, names: list[str], rest: str | None) -> _Labelling:
    check_size(len(articles.table), len(names))
    catalogue = catalogue_in(articles, source)
    anchors, anything = name_vectors(names, source.model_dir)
    vectors, notes = catalogue.vectors(), list(catalogue.notes)
    if vectors.shape[1] != anchors.shape[1]:
        raise ValueError(
            f"{source.vectors} has vectors of dimension {vectors.shape[1]}, but the encoder gives the names "
            f"{anchors.shape[1]}; name the encoder that made them with --encoder"
        )
    if source.vectors and not source.model_dir:
        notes.append("The names went through the default encoder. If another made the vectors, give --encoder.")
    chances = from_names(Space.of(vectors, len(names)), anchors, anything if rest else None)
    if not rest:
        notes.append(f'Every article got the nearest name. With --other, one that fits none is "{OTHER}".')
    return _Labelling([*names, rest] if rest else names, np.full(len(vectors), -1), chances, notes)


def _from_clusters(articles: ArticleTable, source: CatalogueSource, count: int, other: bool, seed: int) -> _Labelling:
    n_articles = len(articles.table)
    if count > min(n_articles, MAX_CLASSES):
        raise ValueError(f"--clusters {count} is more than the {n_articles:,} articles or the limit of {MAX_CLASSES:,}")
    check_size(n_articles, count)
    require("sklearn.cluster", "graph")  # before the articles are encoded, which can take minutes
    catalogue = catalogue_in(articles, source)
    texts = [""] * n_articles
    if source.text_columns:
        texts = articles.texts()
    else:
        with suppress(ValueError):  # given vectors need no text, and their subjects are then numbered
            texts = articles.texts()
    chances = find_subjects(Space.of(catalogue.vectors(), count), count, seed, other=other)
    names = subject_names(texts, chances.argmax(axis=1), chances.shape[1] - other)
    notes = [*catalogue.notes, *[f"Distinct subjects found: only {len(names)}."] * (len(names) < count)]
    return _Labelling(names + [OTHER] * other, np.full(n_articles, -1), chances, notes)


def _kept_columns(articles: ArticleTable, ids: list[Id], filled: str | None) -> tuple[dict[str, list[Any]], list[str]]:
    """The articles' own columns, and a note on each that made way for one of `COLUMNS`."""
    id_column, frame = articles.id_column, articles.table.frame
    own, taken = set(map(column_key, COLUMNS)), set(map(column_key, [*COLUMNS, *frame.columns]))
    kept: dict[str, list[Any]] = {}
    notes = []
    for column in frame.columns:
        cells = list(ids) if column == id_column else [None if is_missing(cell) else cell for cell in frame[column]]
        name, key = column, column_key(column)
        if key in own:
            is_repeat = (column == id_column and key == "itemid") or (column == filled and key == "category")
            if is_repeat or all(cell is None for cell in cells):
                continue
            while column_key(name) in taken:
                name = f"original_{name}"
            notes.append(f"The articles' column {column} is kept as {name}.")
        kept[name] = cells
    return kept, notes


def _sizes(names: list[str], chosen: list[str]) -> list[str]:
    counts = Counter(chosen)
    largest = sorted(names, key=lambda name: -counts[name])[:_SHOWN_CATEGORIES]
    return [f"{counts[name]:>9,}  {name if name.isprintable() else shown.repr(name)}" for name in largest]
