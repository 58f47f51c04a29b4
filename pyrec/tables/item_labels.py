"""Read the tags and times that filters go by, from columns of a table of articles."""

import re
from dataclasses import replace
from typing import Any

from pyrec.tables.ids import quoted_members
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.times import time_keys


def item_tags(table: Table, column: str) -> list[list[str]]:
    """A cell is a list, a list of strings as JSON or Python prints it, or tags with | between them."""

    def members(row: int, cell: object) -> list[Any]:
        if isinstance(cell, list):
            return cell
        text = "" if is_missing(cell) else str(cell).strip()
        if not re.match(r"""\[\s*(['"]|]$)""", text):
            return text.split("|")
        try:
            return quoted_members(text[1:].removesuffix("]"))
        except (ValueError, SyntaxError):
            raise table.error(row, f"{column} {shown.repr(cell)} is not a list of tags such as ['a', 'b']") from None

    lists = (members(row, cell) for row, cell in enumerate(table.frame[column]))
    return [[str(tag).strip() for tag in tags if not is_missing(tag)] for tags in lists]


def item_times(table: Table, column: str, time_format: str | None) -> list[float | None]:
    rows = [row for row, cell in enumerate(table.frame[column]) if not is_missing(cell)]
    lines = None if table.lines is None else [table.lines[row] for row in rows]
    dated = replace(table, frame=table.frame.iloc[rows], lines=lines)
    times = dict(zip(rows, time_keys(dated, column, time_format, absolute=True) if rows else (), strict=True))
    return [times.get(row) for row in range(len(table.frame))]
