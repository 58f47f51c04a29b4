"""A table whose rows remember where in the file they came from."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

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
    readers: Mapping[str, Callable[[], list[Any]]] = field(default_factory=dict)  # of columns not read until found
    layout: str | None = None  # the name of a well-known form with no header
    time_format: str | None = None  # if that form fixes one
    repeated_rows: int = 0  # dropped as copies of earlier ones
    zone: tzinfo | None = None  # of its times that name none, if the user has said
    is_feed: bool = False  # it has only a site's latest articles, under fixed names
    is_unended: bool = False  # it is delimited text with no line break at its end, so its last row may be cut off

    @property
    def names(self) -> list[str]:
        """Of all columns, read or not."""
        return list(dict.fromkeys([*self.readers, *self.frame.columns]))

    def whole(self) -> Self:
        """With every column read, in file order."""
        return replace(self, frame=self.frame[[self.column(name) for name in self.names]]) if self.readers else self

    def take(self, rows: list[int]) -> Self:
        lines = None if self.lines is None else [self.lines[row] for row in rows]
        return replace(self, frame=self.frame.iloc[rows].copy(), lines=lines)

    def notes(self) -> list[str]:
        """For the user: what was assumed of the file."""
        notes = [f"Read {self.path.name} as {self.layout}."] if self.layout else []
        return notes + [f"Repeated rows, read once: {self.repeated_rows:,}."] * bool(self.repeated_rows)

    def place(self, row: int) -> str:
        return f"row {self.frame.index[row] + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, problem: str) -> ValueError:
        """An error to raise that names the file and the line of `frame.iloc[row]`."""
        return ValueError(f"{self.path}, {self.place(row)}: {problem}")

    def find(self, *names: str) -> str | None:
        """The column that answers to the earliest of `names`, if any does."""
        import pandas as pd

        columns = {column_key(column): column for column in self.names}
        found = next((columns[key] for key in map(column_key, names) if key in columns), None)
        if found is not None and found not in self.frame.columns:
            self.frame[found] = pd.Series(self.readers[found](), dtype=object)
        return found

    def column(self, *names: str) -> str:
        """As `find`, but the column must be there."""
        found = self.find(*names)
        if found is None:
            present = ", ".join(shown.repr(column) for column in self.names[:20])
            if not self.typed and not self.layout:
                present += ". If the file has no header, name its columns with --columns (or --article-columns)"
            raise ValueError(f"{self.path}: no column named {' or '.join(names)}; the columns are {present}")
        return found
