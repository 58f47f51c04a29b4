"""Tell the rows of a table of articles that are not for readers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrec.tables.schemas.declared import DRAFT, NOT_ARTICLES, NOT_LIVE, STATUS, TYPE
from pyrec.tables.schemas.kinds import is_true, word_of
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Table
from pyrec.tables.values.nulls import is_no_value

_NOT_LIVE, _NOT_ARTICLES = tuple(map(word_of, NOT_LIVE)), set(map(word_of, NOT_ARTICLES))


def find_drafts(table: Table, status_column: str | None) -> dict[str, NDArray[np.bool_]]:
    """The rows that each column marks, if it marks any. An empty `status_column` keeps every row."""
    tests: dict[str, Callable[[Any], bool]] = {}
    if status_column is None:
        tests |= dict.fromkeys(DRAFT.find_all(table), is_true)
        # WooCommerce has several types in a cell.
        tests |= dict.fromkeys(TYPE.find_all(table), lambda cell: word_of(str(cell).partition(",")[0]) in _NOT_ARTICLES)
    for column in STATUS.find_all(table) if status_column is None else filter(None, [status_column]):
        column = column_of(table, STATUS, column)
        tests[column] = _is_off if STATUS.fit(table, column) else lambda cell: word_of(cell).startswith(_NOT_LIVE)
    marks = {column: table.where(column, test) for column, test in tests.items()}
    return {column: rows for column, rows in marks.items() if rows.any()}


def _is_off(cell: Any) -> bool:
    """An odd cell among flags keeps its article back, since a leak is the worse mistake."""
    return not is_true(cell) and not is_no_value(cell)
