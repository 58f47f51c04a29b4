"""Fill in a catalogue's missing categories from its vectors and their neighbour graph."""

import csv
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyrec.base.files import check_outputs, replacing
from pyrec.graph.arrays import Floats, Integers, unit_rows
from pyrec.graph.model import Model, check_budget
from pyrec.graph.neighbours import neighbour_edges
from pyrec.graph.problem import MAX_CLASSES, check_size
from pyrec.tables import Table
from pyrec.tables.articles import article_ids
from pyrec.tables.catalogue import CatalogueSource, catalogue_in, read_article_table
from pyrec.tables.cells import as_cell
from pyrec.tables.table import is_missing, shown

CATEGORY_NAMES = ("category", "section", "topic", "label", "class", "tag")
MAX_TAG_BYTES = 1024
# How spreadsheets, databases, R and pandas write a gap, as `_class_key` gives it.
NO_LABEL = frozenset(
    ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "(null)", "none", "nil", "\\n", "-", "--", "?")
)
COLUMNS = ("item_id", "category", "confidence", "source")


def classify_vectors(vectors: Floats, labels: Integers, time_budget: float, seed: int = 0) -> Model:
    """The model after it has predicted every row whose label is -1."""
    vectors = unit_rows(vectors / np.abs(vectors).max(axis=1, keepdims=True))
    features = pd.DataFrame(vectors)
    features["node_index"] = np.arange(len(vectors))
    known = np.flatnonzero(labels >= 0)
    data = {
        "fea_table": features,
        "edge_file": neighbour_edges(vectors),
        "train_label": pd.DataFrame({"node_index": known, "label": labels[known]}),
        "train_indices": known,
        "test_indices": np.flatnonzero(labels < 0),
    }
    model = Model(seed)
    model.train_predict(data, time_budget, int(labels.max()) + 1)
    return model


def label_file(
    source: CatalogueSource, output: Path, *, category_column: str | None, time_budget: float, seed: int
) -> str:
    """Write a row for each article, in file order, and return the report."""
    check_budget(time_budget)
    if output.suffix.lower() not in (".csv", ".jsonl"):
        raise ValueError(f"the output {output} must end in .csv or .jsonl")
    check_outputs([output], source.files)
    category_names = CATEGORY_NAMES if category_column is None else [category_column]
    table = read_article_table(source, category_names)
    ids = article_ids(table, source.id_column)
    labels, names = _categories(table, table.column(*category_names))
    missing, confidence = labels < 0, np.ones(len(ids))
    lines = [f"Categories: {table.column(*category_names)}."]

    if missing.any():
        check_size(len(ids), len(names))
        catalogue = catalogue_in(table, source)
        lines += catalogue.notes
        model = classify_vectors(catalogue.vectors(), labels, time_budget, seed)
        labels[missing], confidence[missing] = model.probabilities.argmax(axis=1), model.probabilities.max(axis=1)
        lines.append(str(model.report))

    sources = np.where(missing, "predicted", "given").tolist()
    categories = [names[label] for label in labels]
    _write(output, list(zip(ids, categories, confidence.round(4).tolist(), sources, strict=True)))
    return "\n".join([*lines, f"Wrote {output}: {missing.sum():,} categories predicted, {(~missing).sum():,} given."])


def _categories(table: Table, column: str) -> tuple[Integers, list[str]]:
    """Each row's place among the names, or -1. A class is named by its commonest spelling."""
    places: dict[str, int] = {}
    spellings: dict[str, Counter[str]] = {}
    labels = np.full(len(table.frame), -1)
    for row, cell in enumerate(table.frame[column]):
        if isinstance(cell, list) and len(cell) < 2:
            cell = cell[0] if cell else None
        if is_missing(cell):
            continue
        if isinstance(cell, list | dict | bytes):
            raise table.error(row, f"{column} {shown.repr(cell)} is not one category")
        # pandas saves a column of integers with gaps as floats.
        name = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
        if len(name.encode(errors="replace")) > MAX_TAG_BYTES:
            raise table.error(row, f"{column} {shown.repr(name)} is longer than a tag's {MAX_TAG_BYTES:,} bytes")
        if (key := _class_key(name)) in NO_LABEL:
            continue
        labels[row] = places.setdefault(key, len(places))
        spellings.setdefault(key, Counter())[name] += 1
        if len(places) > MAX_CLASSES:
            raise table.error(row, f"{column} has more than {MAX_CLASSES:,} different values")
    names = [counts.most_common(1)[0][0] for counts in spellings.values()]
    if not places:
        raise ValueError(f"{table.path}: no article has a {column}; label a few of each kind first")
    if len(places) == 1 and (labels < 0).any():
        raise ValueError(f"{table.path}: the only {column} is {shown.repr(*names)}; label articles of two or more")
    return labels, names


def _class_key(name: str) -> str:
    """The same whatever the case, the spacing and the Unicode form, and for 3 and 3.0."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return key[:-2] if re.fullmatch(r"-?[0-9]+\.0", key) else key


def _write(output: Path, rows: list[tuple[Any, ...]]) -> None:
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        if output.suffix.lower() == ".jsonl":
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
        else:
            # Quoted, since a spreadsheet set to split at semicolons would otherwise find a formula inside a cell.
            file.write(",".join(COLUMNS) + "\r\n")
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_cell, row) for row in rows)
