"""Open a Parquet file as a Table whose columns are read when they are asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Any
from uuid import UUID

from pyrec.base.extras import require
from pyrec.tables.formats.frames import UNNAMED_INDEX
from pyrec.tables.formats.streams import open_bytes
from pyrec.tables.table import SAMPLE_CELLS, Column, Table


@dataclass(frozen=True)
class OutOfRange:
    """Stands for a value that Python cannot hold, such as a date after the year 9999."""

    type: str


def open_parquet(path: Path) -> Table:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")

    def read(take: Callable[[Any], Any]) -> Any:
        with open_bytes(path) as file:
            try:
                return take(parquet.ParquetFile(file))
            except (arrow.ArrowException, OSError) as error:
                raise ValueError(f"{path}: not a readable Parquet file ({error})") from None

    def column(name: str) -> Column:
        return Column(
            lambda: _cells(arrow, read(lambda file: file.read([name]))[name]),
            lambda: _cells(arrow, read(lambda file: next(file.iter_batches(SAMPLE_CELLS, columns=[name])))[name]),
        )

    schema, n_rows = read(lambda file: (file.schema_arrow, file.metadata.num_rows))
    columns = [*_counted_index(schema, n_rows), *((name, column(name)) for name in schema.names)]
    return Table.of(path, columns, n_rows, typed=True)


def _counted_index(schema: Any, n_rows: int) -> Iterable[tuple[str, Column]]:
    """pandas saves an index of evenly spaced integers as a note, and not as a column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("kind") == "range" and index["name"] not in schema.names:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == n_rows and (index["name"] is not None or numbers != range(n_rows)):
                yield UNNAMED_INDEX if index["name"] is None else str(index["name"]), Column.of(numbers)


def _cells(arrow: Any, column: Any) -> Iterable[Any]:
    if arrow.types.is_timestamp(column.type):  # NumPy converts them five times as fast as Arrow
        walls = column.to_numpy(zero_copy_only=False).astype("M8[us]").tolist()
        zone = UTC if column.type.tz else None
        return (
            OutOfRange(str(column.type)) if type(wall) is int else wall.replace(tzinfo=zone) if zone and wall else wall
            for wall in walls
        )
    try:
        values: list[Any] = column.to_pylist()
    except (OverflowError, ValueError):
        return map(_value, column)
    is_uuid = getattr(column.type, "value_type", column.type) == arrow.binary(16)
    return map(_as_uuid, values) if is_uuid else values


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
