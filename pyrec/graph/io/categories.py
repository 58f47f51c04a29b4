"""Read a column of classes, whose spellings may differ."""

import re
import unicodedata
from collections import Counter

import numpy as np

from pyrec.graph.arrays import Integers
from pyrec.graph.problem import MAX_CLASSES
from pyrec.tables.schemas.labels import MAX_TAG_BYTES
from pyrec.tables.table import Table, is_missing, shown

# How spreadsheets, databases, R and pandas write a gap, as `class_key` gives it.
NO_LABEL = frozenset(
    ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "(null)", "none", "nil", "\\n", "-", "--", "?")
)


def read_categories(table: Table, column: str) -> tuple[Integers, list[str]]:
    """Each row's place among the names, or -1. A class is named by its commonest spelling."""
    places: dict[str, int] = {}
    spellings: dict[str, Counter[str]] = {}
    labels = np.full(len(table), -1)
    for row, cell in enumerate(table.cells(column)):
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
        if (key := class_key(name)) in NO_LABEL:
            continue
        labels[row] = places.setdefault(key, len(places))
        spellings.setdefault(key, Counter())[name] += 1
        if len(places) > MAX_CLASSES:
            raise table.error(row, f"{column} has more than {MAX_CLASSES:,} different values")
    return labels, [counts.most_common(1)[0][0] for counts in spellings.values()]


def class_key(name: str) -> str:
    """The same whatever the case, the spacing and the Unicode form, and for 3 and 3.0."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return key[:-2] if re.fullmatch(r"-?[0-9]+\.0", key) else key
