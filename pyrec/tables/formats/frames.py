"""Take a pandas or polars DataFrame wherever a file is taken."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from pyrec.tables.table import SAMPLE_CELLS, Column, Table

if TYPE_CHECKING:
    from typing_extensions import TypeIs

T = TypeVar("T")
UNNAMED_INDEX = "__index_level_0__"  # as pandas saves it


class DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...

    def __getitem__(self, column: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class NamedFrame(os.PathLike[str]):
    """Passes for the name of a file, so messages can say which frame they mean."""

    frame: Any
    name: str

    def __fspath__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name


def is_frame(given: object) -> "TypeIs[DataFrame]":
    return hasattr(given, "columns") and (hasattr(given, "iloc") or hasattr(given, "iter_rows"))


def as_file(given: T | DataFrame, role: str = "the DataFrame") -> T | NamedFrame:
    return NamedFrame(given, role) if is_frame(given) else given


def open_frame(named: NamedFrame) -> Table:
    """As Parquet would have it. The levels of a pandas index are columns too, unless they only count the rows."""
    frame = named.frame
    if hasattr(frame, "iloc"):
        index = frame.index
        levels = [] if index.name is None and np.array_equal(index, np.arange(len(index))) else index.names
        series = [(name, frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
        series = [
            (
                UNNAMED_INDEX.replace("0", str(level)) if name is None else name,
                index.get_level_values(level).to_series(),
            )
            for level, name in enumerate(levels)
            if name not in frame.columns
        ] + series
    else:
        series = [(name, frame[name]) for name in frame.columns]
    columns = [(str(name), _column(cells)) for name, cells in series]
    return Table.of(Path(named), columns, len(frame), typed=True)


def _column(series: Any) -> Column:
    return Column(lambda: _cells(series), lambda: _cells(series.head(SAMPLE_CELLS)))


def _cells(series: Any) -> list[Any]:
    if not hasattr(series, "isna"):
        return list(series.to_list())
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        return list(series.tolist())
    return [None if gap else _plain(cell) for cell, gap in zip(series.tolist(), series.isna(), strict=True)]


def _plain(cell: Any) -> Any:
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    if isinstance(cell, dict):
        return {name: _plain(member) for name, member in cell.items()}
    if isinstance(cell, np.ndarray | np.generic):
        # As they are, nanoseconds would become integers, and an array's objects would keep arrays of their own.
        values = (cell.astype("M8[us]") if cell.dtype.kind == "M" else cell).tolist()
        return _plain(values) if cell.dtype == object else values
    return cell
