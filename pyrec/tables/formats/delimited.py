"""Read text whose cells are separated by commas, tabs or the like."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from pyrec.tables.formats.cells import from_cells
from pyrec.tables.formats.layouts import FLAGGED_MOVIES, Layout, with_genres
from pyrec.tables.formats.quoting import has_quoting
from pyrec.tables.table import MAX_COLUMNS, Column, Table, as_cells, column_key, is_missing, repeated_name, shown

HEADER_SEARCH_LINES = 50
DELIMITERS = (",", "\t", ";", "|", "::")
_CHUNK_ROWS = 500  # few enough for the garbage collector to leave them alone

Chunks = Iterator[tuple[Sequence[int], list[list[Any]]]]  # rows, with the line on which each starts


def read_delimited(
    path: Path,
    head: list[str],
    lines: Iterable[str],
    expected: Collection[str],
    columns: Sequence[str] | None,
    layout: Layout | None,
) -> Table:
    """`head` repeats the first of the `lines`."""
    # The csv module has no limit but this global one, whose default is less than a long article.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    if layout:
        skip, delimiter, columns = 0, layout.delimiter, layout.columns
    else:
        skip, delimiter = (0, _find_delimiter(path, head, columns)) if columns else _find_header(head, expected)
    last = ""
    lines = (last := line for line in islice(lines, skip, None))
    plain = delimiter == "::" or bool(layout and not layout.quoted)
    if delimiter == "\t":
        lines = list(lines)
        width = len(columns or "".join(lines[:1]).split("\t"))
        # A spreadsheet may have saved a file of a known layout with its own quotation marks.
        plain = (plain and not any('\t"[' in line for line in lines)) or not has_quoting(lines, width)
    chunks = _split_rows(lines, skip, delimiter) if plain else _quoted_rows(path, lines, skip, delimiter)
    table = replace(tabulate(path, chunks, columns, delimiter), is_unended=not last.endswith("\n"))
    if layout:
        table = replace(table, layout=layout.name, time_format=layout.time_format)
        table = table.noting(f"Read {path.name} as {layout.name}.")
    return with_genres(table) if layout is FLAGGED_MOVIES else table


def tabulate(path: Path, chunks: Chunks, columns: Sequence[str] | None, delimiter: str) -> Table:
    """With no `columns`, the first row names them."""
    line, header = 1, list(columns or ())
    if not columns and (first := next(chunks, None)):
        line, header, chunks = first[0][0], from_cells(first[1][0]), chain([(first[0][1:], first[1][1:])], chunks)
    names = _column_names(path, line, header)
    numbers, blocks = [np.empty(0, np.intp)], [np.empty((0, len(names)), object)]
    for starts, rows in chunks:
        if any(len(row) != len(names) or not row or not row[0].strip() or row[0] == header[0] for row in rows):
            starts, rows = _regular_rows(path, zip(starts, rows, strict=True), header, delimiter)
        numbers.append(np.fromiter(starts, np.intp))
        blocks.append(as_cells(from_cells(list(chain.from_iterable(rows)))).reshape(len(rows), len(names)))
    lines, cells = np.concatenate(numbers), np.concatenate(blocks)
    named = zip(names, map(Column.of, cells.T), strict=True)
    return Table.of(path, named, len(lines), typed=False, locate=lambda row: (path, f"line {lines[row]}"))


def _column_names(path: Path, line: int, header: list[str]) -> list[str]:
    names = [name if name.strip() else f"unnamed_{index}" for index, name in enumerate(header)]
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"{path}, line {line}: more than {MAX_COLUMNS} columns")
    if (twice := repeated_name(names)) is not None:
        raise ValueError(
            f"{path}, line {line}: two columns are named {shown.repr(twice)}; "
            "if this line is no header, name the columns with --columns (or --article-columns)"
        )
    return names


def _regular_rows(
    path: Path, numbered: Iterable[tuple[int, list[Any]]], header: list[str], delimiter: str
) -> tuple[list[int], list[list[Any]]]:
    """Those with content, each with a cell for every column. One that was left off is None."""
    width, n_named = len(header), max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
    lines, rows = [], []
    for line, row in numbered:
        if row == header or all(map(is_missing, row)):  # files joined end to end repeat their header
            continue
        # Writers may leave off empty cells at the end of a row, but a lone cell is a note or a cut-off line.
        if not all(map(is_missing, row[width:])) or len(row) == 1 < n_named:
            raise ValueError(
                f"{path}, line {line}: {len(row)} cell(s) under a header of {width}: "
                f"{shown.repr(delimiter.join(row))}; quote cells that hold {delimiter!r}, and remove notes"
            )
        lines.append(line)
        rows.append(row[:width] + [None] * (width - len(row)))
    return lines, rows


def _split_rows(lines: Iterable[str], skip: int, delimiter: str) -> Chunks:
    rest, line = iter(lines), skip + 1
    while chunk := list(islice(rest, _CHUNK_ROWS)):
        rows = [[cell.lstrip(" ") for cell in text.removesuffix("\n").split(delimiter)] for text in chunk]
        yield range(line, line := line + len(rows)), rows


def _quoted_rows(path: Path, lines: Iterable[str], skip: int, delimiter: str) -> Chunks:
    """Not by pandas, which gives no line numbers, and joins rows at a stray quotation mark."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skip + 1
    while True:
        starts, rows = [], []
        try:
            for row in islice(reader, _CHUNK_ROWS):
                starts.append(line)
                rows.append(row)
                line = skip + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"{path}, line {line}: unbalanced quotes ({error}); "
                'put a cell that starts with " in quotes, and double the quotes inside it'
            ) from None
        if not rows:
            return
        yield starts, rows


def _find_header(head: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The line index and delimiter that give the most expected names, or else the first row of several cells."""
    keys = set(map(column_key, expected))
    merits = {}
    for delimiter in DELIMITERS:
        widest = 0
        for index, line in enumerate(head):
            cells = [column_key(cell) for cell in _cells(line, delimiter)[:MAX_COLUMNS] if cell.strip()]
            matches = len(keys.intersection(cells))
            if matches == 1 and len(cells) <= widest:  # a row of data may hold one such word, as "click"
                matches = 0
            merits[index, delimiter] = matches, min(len(cells), 2), -index, len(cells)
            widest = max(widest, len(cells))
    return max(merits, key=merits.__getitem__, default=(0, ","))


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == "::":
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _find_delimiter(path: Path, head: list[str], columns: Sequence[str]) -> str:
    """The one that cuts the most lines into a cell for each column."""
    fits = {
        mark: sum(len(columns) in (len(_cells(line, mark)), line.count(mark) + 1) for line in head if line.strip())
        for mark in ("\t", "::", *DELIMITERS)
    }
    if head and not any(fits.values()):
        raise ValueError(f"{path}: {len(columns)} column(s) are named, but its lines do not have that many cells")
    return max(fits, key=fits.__getitem__)
