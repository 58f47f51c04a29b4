"""Take a pandas or polars DataFrame wherever a file is taken."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from pyrec.tables.table import Table, column_key, column_name

if TYPE_CHECKING:
    from typing_extensions import TypeIs

T = TypeVar("T")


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
    """As Parquet would have it. The levels of a pandas index that have names are columns too."""
    import pandas as pd

    frame = named.frame
    if len({column_key(str(name)) for name in frame.columns}) < len(frame.columns):
        raise ValueError(f"{named}: two columns have the same name among {', '.join(map(str, frame.columns))}")
    levels = [name for name in frame.index.names if name is not None] if hasattr(frame, "iloc") else []
    columns = {name: frame.index.get_level_values(name) for name in levels} | {n: frame[n] for n in frame.columns}
    readers = {column_name(str(name)): partial(_cells, column) for name, column in columns.items()}
    return Table(Path(named), pd.DataFrame(index=range(len(frame))), None, typed=True, readers=readers)


def _cells(column: Any) -> list[Any]:
    if not hasattr(column, "isna"):
        return list(column.to_list())
    return [None if gap else _plain(cell) for cell, gap in zip(column.tolist(), column.isna(), strict=True)]


def _plain(cell: Any) -> Any:
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
