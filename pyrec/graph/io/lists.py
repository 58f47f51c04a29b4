"""Read a list of edges, labels or features, which often has no header."""

import csv
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pyrec.tables.formats import JSON_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, read_table
from pyrec.tables.formats.delimited import DELIMITERS, Chunks, tabulate
from pyrec.tables.formats.streams import inner_suffix, text_lines
from pyrec.tables.table import Table, column_key

_HEAD_LINES = 200
_COMMENT = re.compile(r"[#%](?!\w)")  # an id may be a #hashtag
_ATTRIBUTES = re.compile(r" \{(?:'weight': ([^\s{}]+))?\}$")


def read_list(
    path: Path,
    expected: Sequence[str],
    columns: Sequence[str] | None,
    usual: Sequence[str],
    flag: str,
    nodes: Container[str] = (),
) -> Table:
    """With no header and no `columns`, the file has the `usual` ones."""
    if is_typed(path):
        return read_table(path, expected, columns=columns)
    rows = first_rows(path)
    keys = set(map(column_key, expected))
    # Only titles and notes, which have fewer cells, can be above a header.
    header = next((row for row in rows if len(row) >= len(rows[-1])), rows[0])
    titled = len(keys.intersection(map(column_key, header))) > 1 and header[0] not in nodes
    if columns is None and not titled and _is_data(rows, keys, nodes):
        if not 2 <= len(rows[0]) <= len(usual):
            raise ValueError(f"{path}: {len(rows[0])} column(s) and no header; name them with {flag}")
        columns = usual[: len(rows[0])]
    return _read(path, expected if titled else (), columns)


def read_wide(path: Path, expected: Sequence[str], columns: Sequence[str] | None, nodes: Container[str]) -> Table:
    """A node and its values in each row. There is no header if the first cell is one of `nodes`."""
    if is_typed(path):
        return read_table(path, expected, columns=columns)
    first = first_rows(path)[0]
    if columns is None and first[0] in nodes:
        columns = ["node", *(f"column_{place}" for place in range(2, len(first) + 1))]
    return _read(path, expected, columns)


def _read(path: Path, expected: Sequence[str], columns: Sequence[str] | None) -> Table:
    mark = _delimiter(path)
    if mark is None or (columns and _COMMENT.match(_head(path, comments=True)[0])):
        table = _read_plain(path, mark, columns)
    else:
        table = read_table(path, expected, columns=columns)
    if not columns:
        return table
    layout = ", ".join([*columns[:4], *["..."] * (len(columns) > 4), "with no header"])
    return replace(table, layout=layout).noting(f"Read {path.name} as {layout}.")


def is_typed(path: Path) -> bool:
    """Whether it is anything but delimited text with rows."""
    if inner_suffix(path) in (*PARQUET_SUFFIXES, *JSON_SUFFIXES, *WORKBOOK_SUFFIXES):
        return True
    return all(line.lstrip().startswith(("{", "[")) for line in _head(path)[:1])


def first_rows(path: Path) -> list[list[str]]:
    mark = _delimiter(path)
    rows = csv.reader(_head(path), delimiter=mark) if mark == "," else (_cells(line, mark) for line in _head(path))
    return [[cell.strip().strip('"') for cell in row] for row in rows]


def _head(path: Path, *, comments: bool = False) -> list[str]:
    lines = [line for line in islice(text_lines(path), _HEAD_LINES) if line.strip()]
    return [line for line in lines if comments or not _COMMENT.match(line)] or lines


def _delimiter(path: Path) -> str | None:
    """The one that most lines have. None is spaces."""
    head = _head(path)
    counts = {mark: sum(mark in line for line in head) for mark in ("\t", ";", *DELIMITERS)}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(head) else None


def _cells(line: str, mark: str | None) -> list[str]:
    """NetworkX ends a line with the edge's attributes, such as {} or {'weight': 2}."""
    return _ATTRIBUTES.sub(r" \1", line).split() if mark is None else line.rstrip("\n").split(mark)


def _is_data(rows: list[list[str]], keys: set[str], nodes: Container[str]) -> bool:
    """Whether the first row is no header: it has a number, a known node, or a value that comes again."""
    first = rows[0]
    if any(re.fullmatch(r"-?[0-9.]+", cell) for cell in first):
        return True
    if any(cell in nodes for cell in first):
        return True
    if keys.intersection(map(column_key, first)):
        return False
    later = {cell for row in rows[1:] if row != first for cell in row}
    shapes = {re.sub("[0-9]+", "0", cell) for cell in later}
    return bool(later.intersection(first)) or re.sub("[0-9]+", "0", first[0]) in shapes


def _read_plain(path: Path, mark: str | None, columns: Sequence[str] | None) -> Table:
    """A list as SNAP and NetworkX write it: comments, no quotes, and perhaps spaces between the cells."""
    lines = ((number, line) for number, line in enumerate(text_lines(path), 1) if line.strip())
    rows = ((number, _cells(line, mark)) for number, line in lines if not _COMMENT.match(line))
    names = columns or next(rows, (0, []))[1]

    def chunks() -> Chunks:
        while chunk := list(islice(rows, _HEAD_LINES)):
            for number, cells in chunk:
                if len(cells) != len(names):
                    raise ValueError(f"{path}, line {number}: {len(cells)} cell(s), where {len(names)} were expected")
            yield [number for number, _ in chunk], [cells for _, cells in chunk]

    if not len(table := tabulate(path, chunks(), names, mark or " ")):
        raise ValueError(f"{path}: the file has no rows")
    return table
