"""Open a Parquet file as a Table whose columns are read when they are asked for."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from pyrec.base.extras import require
from pyrec.tables.table import Table, column_key, column_name


@dataclass(frozen=True)
class OutOfRange:
    """Stands for a value that Python cannot hold, such as a date after the year 9999."""

    type: str


def open_parquet(path: Path) -> Table:
    import pandas as pd

    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")

    def read(take: Any) -> Any:
        with path.open("rb") as file:
            try:
                return take(parquet.ParquetFile(file))
            except (arrow.ArrowException, OSError) as error:
                raise ValueError(f"{path}: not a readable Parquet file ({error})") from None

    def cells(name: str) -> list[Any]:
        column = read(lambda source: source.read([name]))[name]
        try:
            values: list[Any] = column.to_pylist()
        except (OverflowError, ValueError):
            return list(map(_value, column))
        is_uuid = getattr(column.type, "value_type", column.type) == arrow.binary(16)
        return list(map(_as_uuid, values)) if is_uuid else values

    names, rows = read(lambda source: (source.schema_arrow.names, source.metadata.num_rows))
    if len(set(map(column_key, names))) < len(names):
        raise ValueError(f"{path}: two columns have the same name among {', '.join(names)}")
    readers = {column_name(name): partial(cells, name) for name in names}
    return Table(path, pd.DataFrame(index=range(rows)), None, typed=True, readers=readers)


def _value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        return OutOfRange(str(scalar.type))


def _as_uuid(cell: Any) -> Any:
    """Many writers store a UUID as 16 bytes, and do not say what they are."""
    if isinstance(cell, list):
        return list(map(_as_uuid, cell))
    return None if cell is None else UUID(bytes=cell)
