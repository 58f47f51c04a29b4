"""A table whose rows remember where in the file they came from."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property, lru_cache
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 4096
SAMPLE_CELLS = 1000

Cells = NDArray[Any]  # of Python objects
Rows = NDArray[np.intp]
Locate = Callable[[int], tuple[Path, str]]  # the file of a row, and its place there, such as "line 5"

shown = reprlib.Repr()
shown.maxstring = 80


def column_name(header: str) -> str:
    """Normalise a header: " Short Description" becomes "short_description"."""
    return re.sub(r"[\s-]+", "_", header.strip().lower())


@lru_cache(4 * MAX_COLUMNS)
def column_key(header: str) -> str:
    """What headers are matched by, so that "itemId" and "Item ID" both answer to "item_id"."""
    return column_name(header).replace("_", "")


def repeated_name(headers: Iterable[str]) -> str | None:
    """The first header that cannot be told from an earlier one."""
    first: dict[str, int] = {}
    return next((name for at, name in enumerate(headers) if first.setdefault(column_key(name), at) != at), None)


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def as_cells(values: Iterable[Any]) -> Cells:
    """Unlike `np.array`, it keeps each list as one cell."""
    return values if isinstance(values, np.ndarray) and values.dtype == object else np.fromiter(values, object)


def are_none(cells: Cells) -> NDArray[np.bool_]:
    return np.fromiter((cell is None for cell in cells), bool, len(cells))


def distinct(cells: Collection[Any]) -> tuple[Rows, Rows]:
    """Where each value first comes, and each cell's place among those. Lists and objects all count as different."""
    kinds = set(map(type, cells)) - {str, type(None)}
    if kinds & {list, dict}:
        return (rows := np.arange(len(cells))), rows
    keys = zip(map(type, cells), cells, strict=True) if len(kinds) > 1 else cells  # 1, 1.0 and True are equal
    firsts: dict[Any, int] = {}
    first_of = np.fromiter(map(firsts.setdefault, keys, count()), np.intp, len(cells))
    is_first = first_of == np.arange(len(cells))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[first_of]


class Column:
    """Cells that are read when they are first needed. `head` gives the first of them, where that is quicker."""

    def __init__(self, read: Callable[[], Iterable[Any]], head: Callable[[], Iterable[Any]] | None = None) -> None:
        self._read, self._head = read, head

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        return cls(lambda: cells)

    @cached_property
    def cells(self) -> Cells:
        return as_cells(self._read())

    @cached_property
    def sample(self) -> list[Any]:
        """The first cells that are not empty, to judge the column by."""
        cells = self._head() if self._head else self.cells
        return list(islice((cell for cell in cells if cell is not None and cell != "" and cell != []), SAMPLE_CELLS))

    def take(self, rows: Rows) -> Column:
        return Column(lambda: self.cells[rows], lambda: self.sample)


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file, unconverted: strings from CSV, Python values from JSON and Parquet."""

    path: Path
    columns: Mapping[str, Column]  # under normalised names
    origins: Rows  # of each row, as `locate` knows them
    locate: Locate
    typed: bool  # whether the format tells 1 from "1"
    derived: Mapping[str, Column] = field(default_factory=dict)  # such as nested fields; found before the file's own
    notes: tuple[str, ...] = ()  # for the user: what was assumed of the file
    earlier_origins: tuple[Rows, ...] = ()  # before each time that rows were left out
    layout: str | None = None  # the name of a well-known form with no header
    time_format: str | None = None  # if that form fixes one
    zone: tzinfo | None = None  # of its times that name none, if the user has said
    is_feed: bool = False  # it has only a site's latest articles, under fixed names
    is_unended: bool = False  # it is delimited text with no line break at its end, so its last row may be cut off

    @classmethod
    def of(
        cls,
        path: Path,
        columns: Iterable[tuple[str, Column]],
        n_rows: int,
        *,
        typed: bool,
        locate: Locate | None = None,
    ) -> Self:
        """With no `locate`, a row is known by its number."""
        columns = list(columns)
        if (twice := repeated_name(name for name, _ in columns)) is not None:
            raise ValueError(f"{path}: two columns have the same name, {shown.repr(twice)}")
        named = {column_name(name): column for name, column in columns}
        return cls(path, named, np.arange(n_rows), locate or (lambda row: (path, f"row {row + 1}")), typed)

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def names(self) -> list[str]:
        """Of the file's own columns."""
        return list(self.columns)

    @cached_property
    def all_columns(self) -> dict[str, Column]:
        return {**self.columns, **self.derived}

    @cached_property
    def frame(self) -> pd.DataFrame:
        """As objects, because pandas would turn a column of large integers with a gap into floats."""
        import pandas as pd

        series = {name: pd.Series(column.cells, dtype=object) for name, column in self.columns.items()}
        return pd.DataFrame(series, range(len(self)))

    def cells(self, name: str) -> Cells:
        return self.all_columns[name].cells

    def sample(self, name: str) -> list[Any]:
        return self.all_columns[name].sample

    def take(self, rows: ArrayLike) -> Self:
        """`rows` are numbers, or a mask."""
        picked = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows, np.intp)
        own, derived = (
            {name: each.take(picked) for name, each in part.items()} for part in (self.columns, self.derived)
        )
        return replace(self, columns=own, derived=derived, origins=self.origins[picked])

    def without(self, unwanted: ArrayLike, note: str) -> Self:
        """Leave out the rows of a mask. If there are any, their number follows the `note`."""
        if not (n_rows := np.count_nonzero(unwanted)):
            return self
        kept = self.take(np.logical_not(unwanted)).noting(f"{note}: {n_rows:,}.")
        return replace(kept, earlier_origins=(*self.earlier_origins, self.origins))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_cells(self, name: str, cells: Iterable[Any]) -> Self:
        return replace(self, derived={**self.derived, name: Column.of(cells)})

    def distinct(self, name: str) -> tuple[Self, Rows]:
        """The first row with each value of a column, and each row's place among them, so a value is read only once."""
        firsts, places = distinct(self.cells(name))
        return self.take(firsts), places

    def where(self, name: str, test: Callable[[Any], bool]) -> NDArray[np.bool_]:
        """The mask of the rows whose cell passes `test`, which sees each value once."""
        values, places = self.distinct(name)
        return np.fromiter(map(test, values.cells(name)), bool)[places]

    def place(self, row: int) -> str:
        return self.locate(int(self.origins[row]))[1]

    def error(self, row: int, problem: str) -> ValueError:
        """An error to raise that names the file and the line of a row."""
        path, place = self.locate(int(self.origins[row]))
        return ValueError(f"{path}, {place}: {problem}")

    def find(self, *names: str) -> str | None:
        """The column that answers to the earliest of `names`, if any does."""
        return next((self._by_key[key] for key in map(column_key, names) if key in self._by_key), None)

    def column(self, *names: str) -> str:
        """As `find`, but the column must be there."""
        if (found := self.find(*names)) is None:
            raise ValueError(f"{self.path}: no column named {' or '.join(names)}. {self.description()}")
        return found

    def description(self) -> str:
        """The end of a message about a column that is not there."""
        present = ", ".join(map(shown.repr, self.names[:20])) + ", ..." * (len(self.columns) > 20)
        headerless = ". If the file has no header, name its columns with --columns (or --article-columns)"
        return f"The columns are {present}{headerless * (not self.typed and not self.layout)}"

    @cached_property
    def _by_key(self) -> dict[str, str]:
        """The nested field user.id also answers to user_id."""
        exact = {column_key(name): name for name in reversed(self.all_columns)}
        return {key.replace(".", ""): name for key, name in exact.items()} | exact
