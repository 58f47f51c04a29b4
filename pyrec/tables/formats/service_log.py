"""Open the log that `pyrec serve --log` writes, with the files that were rotated out of it."""

import json
import os
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrec.base.rotation import earlier_files
from pyrec.tables.formats import read_table
from pyrec.tables.formats.frames import NamedFrame, as_file
from pyrec.tables.formats.json_text import json_lines
from pyrec.tables.formats.records import collect
from pyrec.tables.formats.streams import text_lines
from pyrec.tables.table import Table

_FIELDS = {"slate", "chances", "clicked"}
_LONGEST_FIRST_LINE = 2**20


def open_log(path: str | os.PathLike[str], expected: Collection[str], columns: Sequence[str] | None = None) -> Table:
    """As `read_table`, but a service's log comes with its earlier files, and its live file may be empty."""
    if isinstance(path := as_file(path), NamedFrame):
        return read_table(path, expected, columns=columns)
    path = Path(path)
    path.stat()
    files = [file for file in (*earlier_files(path), path) if file.stat().st_size]
    if columns or not files or not _is_service_log(files[0]):
        return read_table(path, expected, columns=columns)
    numbers, first_rows, cut = array("q"), list[int](), list[str]()

    def whole_lines(file: Path) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(text_lines(file), 1):
            if line.endswith("\n") or line.rstrip().endswith("}"):
                yield number, line
            else:  # the service is still writing it
                cut.append(line)

    def records() -> Iterator[dict[str, Any]]:
        for file in files:
            first_rows.append(len(numbers))
            yield from json_lines(file, whole_lines(file), numbers)

    table = collect(path, records(), lambda row: (files[bisect_right(first_rows, row) - 1], f"line {numbers[row]}"))
    if earlier := [file.name for file in files if file != path]:
        names = " to ".join(dict.fromkeys(earlier[:1] + earlier[-1:]))
        table = table.noting(f"Also read {len(earlier):,} rotated file(s): {names}.")
    return table.noting(f"Unfinished last lines, left out: {len(cut):,}.") if cut else table


def has_service_fields(table: Table) -> bool:
    return set(table.names) >= _FIELDS


def unseen_rows(table: Table) -> NDArray[np.bool_]:
    """The slates that never came into view. A site that reports no views leaves that unknown, so it has none."""
    if not (has_service_fields(table) and table.find("viewed")):
        return np.zeros(len(table), bool)
    viewed = np.array([str(cell).lower() not in ("false", "0") for cell in table.cells("viewed")], bool)
    unclicked = np.array([str(cell) in ("[]", "None", "") for cell in table.cells("clicked")], bool)
    return unclicked & ~viewed & (unclicked & viewed).any()


def _is_service_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            first = json.loads(file.readline(_LONGEST_FIRST_LINE))
        except (ValueError, RecursionError):
            return False
    return isinstance(first, dict) and set(first) >= _FIELDS
