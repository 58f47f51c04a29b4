"""Leave out the rows that repeat an id and add nothing: copies, and a product's variants."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from pyrec.tables.table import Table, distinct, is_missing
from pyrec.tables.values.ids import id_column

_OF_A_VARIANT = re.compile("variant|variation|option|sku|size|colou?r|price|image|stock|inventory|barcode|weight|gtin")


def without_repeats(
    table: Table, column: str | None, texts: Collection[str] = (), labels: Collection[str] = ()
) -> Table:
    """`column` has the ids, if there are any. A variant has its product's `texts` and `labels`, or none."""
    if column is None:
        return table
    firsts, places = distinct(id_column(table, column))
    later = np.flatnonzero(firsts[places] != np.arange(len(table)))
    is_copy, is_variant = np.zeros((2, len(table)), bool)
    others = {name: table.cells(name) for name in (*table.names, *texts, *labels) if name != column and len(later)}
    for row, first in zip(later.tolist(), firsts[places[later]].tolist(), strict=True):
        differing = [name for name, cells in others.items() if not _same(cells[first], cells[row])]
        added = [name for name in differing if not is_missing(others[name][row])]
        is_copy[row] = not differing
        if texts and differing and not any(name in texts or name in labels for name in added):
            is_textless = all(is_missing(others[name][row]) for name in texts if name in others)
            is_variant[row] = is_textless or all(map(_OF_A_VARIANT.search, differing))
    table = table.without(is_copy, "Repeated rows, read once")
    return table.without(is_variant[~is_copy], "Rows of variants, read with their product")


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.strip() == other.strip()
    return bool(one == other) or (is_missing(one) and is_missing(other))
