"""A table whose rows remember where in the file they came from."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

shown = reprlib.Repr()
shown.maxstring = 80


def column_name(header: str) -> str:
    """Normalise a header: " Short Description" becomes "short_description"."""
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def column_key(header: str) -> str:
    """What headers are matched by, so that "itemId" and "Item ID" both answer to "item_id"."""
    return column_name(header).replace("_", "")


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file, unconverted: strings from CSV, Python values from JSON and Parquet."""

    path: Path
    frame: pd.DataFrame
    lines: Sequence[int] | None  # where each row starts; None for Parquet
    typed: bool  # whether the format tells 1 from "1"

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, problem: str) -> ValueError:
        """An error to raise that names the file and the line of `frame.iloc[row]`."""
        return ValueError(f"{self.path}, {self.place(row)}: {problem}")

    def find(self, *names: str) -> str | None:
        """The column that answers to the earliest of `names`, if any does."""
        columns = {column_key(column): column for column in self.frame.columns}
        return next((columns[key] for key in map(column_key, names) if key in columns), None)

    def column(self, *names: str) -> str:
        """As `find`, but the column must be there."""
        found = self.find(*names)
        if found is None:
            present = ", ".join(shown.repr(column) for column in self.frame.columns[:20])
            raise ValueError(f"{self.path}: no column named {' or '.join(names)}; the columns are {present}")
        return found
