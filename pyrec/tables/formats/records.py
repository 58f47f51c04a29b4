"""Gather records, such as the objects of a JSON file, into a table."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from pyrec.tables.table import (
    MAX_COLUMNS,
    Cells,
    Column,
    Locate,
    Table,
    as_cells,
    column_key,
    column_name,
    is_missing,
    repeated_name,
    shown,
)

_CHUNK_ROWS = 500  # so that not every record is held at once


def collect(path: Path, records: Iterable[Mapping[str, Any]], locate: Locate | None = None) -> Table:
    """Records with no content are left out, and a field that a record lacks is None."""
    blank = Table.of(path, (), 0, typed=True, locate=locate)
    names: dict[str, str] = {}
    parts: dict[str, list[tuple[int, Cells]]] = {}
    rest, filled = iter(records), list[bool]()
    while chunk := list(islice(rest, _CHUNK_ROWS)):
        headers = dict.fromkeys(chain.from_iterable(chunk))
        if repeated_name(headers) is not None:  # as when some records have itemId, and others item_id
            for row, record in enumerate(chunk, len(filled)):
                if (twice := repeated_name(record)) is not None:
                    raise ValueError("{}, {}: ".format(*blank.locate(row)) + f"two fields are named {_shown(twice)}")
            spelling = {column_key(header): header for header in reversed(headers)}
            chunk = [{spelling[column_key(header)]: cell for header, cell in record.items()} for record in chunk]
            headers = dict.fromkeys(chain.from_iterable(chunk))
        for header in headers:
            name = names.setdefault(column_key(header), header)
            if len(names) > MAX_COLUMNS:
                raise ValueError(f"{path}: more than {MAX_COLUMNS} columns")
            parts.setdefault(name, []).append((len(filled), as_cells([record.get(header) for record in chunk])))
        filled += [not all(map(is_missing, record.values())) for record in chunk]
    columns = ((name, _joined(pieces, len(filled))) for name, pieces in parts.items())
    table = Table.of(path, columns, len(filled), typed=True, locate=locate)
    return table if all(filled) else table.take(filled)


def _shown(header: str) -> str:
    return shown.repr(column_name(header))


def _joined(pieces: list[tuple[int, Cells]], n_rows: int) -> Column:
    def read() -> Cells:
        cells = np.empty(n_rows, object)
        for start, piece in pieces:
            cells[start : start + len(piece)] = piece
        return cells

    return Column(read, lambda: chain.from_iterable(piece for _, piece in pieces))


def members_of(value: Any) -> list[dict[str, Any]] | None:
    """The records that a value holds, in any of the ways that APIs, databases and pandas write a table as JSON."""
    if isinstance(value, list):
        return value if all(isinstance(member, dict) for member in value) else None
    if not isinstance(value, dict) or not value:
        return None
    header, rows, parts = value.get("columns"), value.get("data"), list(value.values())
    if isinstance(header, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, header), row, strict=False)) for row in rows]
    if len(parts) < 2:
        return None
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):  # a list for each column
        is_flat = not any(isinstance(cell, dict) for part in parts for cell in part[:1])
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)] if is_flat else None
    if not all(isinstance(part, dict) for part in parts) or not set(parts[0]).intersection(*parts):
        return None
    if all(key.isdigit() for key in parts[0]):  # an object for each column, by the numbers of the rows
        return [{name: part.get(key) for name, part in value.items()} for key in parts[0]]
    return [part if "id" in map(column_key, part) else {"id": key, **part} for key, part in value.items()]
