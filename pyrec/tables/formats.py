"""Turn a CSV, JSON or Parquet file into a Table."""

import csv
import gzip
import json
import os
import re
import zlib
from array import array
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pyrec.tables.cells import from_cells
from pyrec.tables.feeds import is_xml, read_feed
from pyrec.tables.frames import NamedFrame, as_file, open_frame
from pyrec.tables.layouts import FLAGGED_MOVIES, find_layout, with_genres
from pyrec.tables.parquet import open_parquet
from pyrec.tables.quoting import has_quoting
from pyrec.tables.table import Table, column_key, column_name, is_missing, shown

MAX_TEXT_BYTES = 2**32
MAX_COLUMNS = 4096
HEADER_SEARCH_LINES = 50
DELIMITERS = (",", "\t", ";", "|", "::")

_UNDECODED = re.compile("[\0\udc80-\udcff]")
_AS_LATIN = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_JSON_SPACE = re.compile(r"[ \t\r\n]*")

Records = Iterator[tuple[int, dict[str, Any]]]


def read_table(
    path: str | os.PathLike[str], expected: Collection[str] = (), *, columns: Sequence[str] | None = None
) -> Table:
    """Read JSON lines, a JSON array or delimited text (all may be gzipped), or Parquet.

    `expected` holds names that the header may have, to tell it from titles and notes above it.
    Column names are normalised, and blank lines dropped. A file with no rows is an error.
    `columns` names those of delimited text that has no header.
    """
    return open_table(path, expected, columns).whole()


def open_table(path: str | os.PathLike[str], expected: Collection[str], columns: Sequence[str] | None = None) -> Table:
    """As `read_table`, but a column of Parquet is read only once `find` or `column` has found it."""
    given = as_file(path)
    suffix = _suffix(path := Path(given))
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path}: workbooks are not read; save the sheet as CSV UTF-8")
    if isinstance(given, NamedFrame):
        table = open_frame(given)
    elif suffix in (".parquet", ".pq"):
        table = open_parquet(path)
    else:
        table = read_feed(path) if is_feed(path) else _read_text(path, suffix, expected, columns)
    if columns and table.typed:
        raise ValueError(f"{path}: the file names its own columns; only delimited text with no header takes names")
    if not len(table.frame):
        raise ValueError(f"{path}: the file has no rows")
    return table


def is_feed(path: Path) -> bool:
    """Whether the file would be read as a feed, which has only a site's latest articles."""
    return is_xml(path, _suffix(path))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_text(path: Path, suffix: str, expected: Collection[str], columns: Sequence[str] | None) -> Table:
    with closing(_lines(path)) as rest:
        head = list(islice(rest, HEADER_SEARCH_LINES))
        opening = next((line.lstrip()[0] for line in head if line.strip()), "")
        layout = None if columns else find_layout(head)
        last = ""
        lines = (last := line for line in _decoded(path, chain(head, rest), latin=bool(layout and layout.latin)))
        if suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and opening in ("[", "{")):
            records = _json_array(path, "".join(lines)) if opening == "[" else json_lines(path, lines)
            return collect(path, records, typed=True)
        # The csv module has no limit but this global one, whose default is less than a long article.
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
        if layout:
            records = _delimited(path, lines, 0, layout.delimiter, layout.columns, plain=not layout.quoted)
            if layout is FLAGGED_MOVIES:
                records = ((line, with_genres(movie)) for line, movie in records)
            table = replace(collect(path, records, typed=False), layout=layout.name, time_format=layout.time_format)
        else:
            skip, delimiter = (0, _find_delimiter(path, head, columns)) if columns else _find_header(head, expected)
            table = collect(path, _delimited(path, lines, skip, delimiter, columns), typed=False)
        return replace(table, is_unended=not last.endswith("\n"))


def text_lines(path: Path) -> Iterator[str]:
    return _decoded(path, _lines(path), latin=False)


def _decoded(path: Path, lines: Iterable[str], *, latin: bool) -> Iterator[str]:
    for number, raw in enumerate(lines, 1):
        line = raw.translate(_AS_LATIN) if latin else raw
        if ("\0" in line or not line.isascii()) and (bad := _UNDECODED.search(line)):
            byte = "a NUL byte" if bad[0] == "\0" else f"byte {ord(bad[0]) & 0xFF:#x}"
            raise ValueError(f"{path}, line {number}: {byte} is not UTF-8 text; save the file as UTF-8")
        yield line


def _lines(path: Path) -> Generator[str]:
    too_large = ValueError(f"{path}: more than {MAX_TEXT_BYTES:,} bytes of text; split the file")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise too_large
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # Bad bytes are let through the decoder so that their line can be named.
    with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        room = MAX_TEXT_BYTES
        try:
            while line := file.readline(room + 1):
                room -= len(line)
                if room < 0:
                    raise too_large
                yield line
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{path}: damaged gzip file ({error})") from None


def collect(path: Path, records: Records, *, typed: bool) -> Table:
    """Gather records into columns, without holding a dictionary for every row."""
    import pandas as pd

    columns: dict[str, list[Any]] = {}
    names: dict[str, str] = {}
    lines = array("q")
    key_of = lru_cache(MAX_COLUMNS)(column_key)
    for line, record in records:
        if all(map(is_missing, record.values())):
            continue
        row = len(lines)
        for header, cell in record.items():
            key = key_of(header)
            if key not in columns:
                if len(columns) == MAX_COLUMNS:
                    raise ValueError(f"{path}, line {line}: more than {MAX_COLUMNS} columns")
                columns[key], names[key] = [], column_name(header)
            cells = columns[key]
            if len(cells) > row:
                raise ValueError(f"{path}, line {line}: two fields are named {shown.repr(names[key])}")
            if len(cells) < row:
                cells.extend([None] * (row - len(cells)))
            cells.append(cell)
        lines.append(line)
    for cells in columns.values():
        cells.extend([None] * (len(lines) - len(cells)))
    # As objects, because pandas would turn a column of large integers with a gap into floats.
    frame = pd.DataFrame({names[key]: pd.Series(cells, dtype=object) for key, cells in columns.items()})
    return Table(path, frame, lines, typed)


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"two fields are named {shown.repr(name)}")
            seen.add(name)
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_fields)


def _json_object(path: Path, text: str, start: int, line: int) -> tuple[dict[str, Any], int]:
    """Parse the object at `text[start]`, which is on `line`. Return it and where the next token starts."""
    try:
        record, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise _malformed(path, line + text.count("\n", start, error.pos), error.msg.removesuffix(" at")) from None
    except (ValueError, RecursionError) as error:
        raise _malformed(path, line, str(error)) from None
    if not isinstance(record, dict):
        raise _malformed(path, line, f"found {shown.repr(record)}")
    return record, _skip_space(text, end)


def _malformed(path: Path, line: int, cause: str) -> ValueError:
    return ValueError(f"{path}, line {line}: malformed JSON ({cause}); expected an object a line, or one array of them")


def _skip_space(text: str, start: int) -> int:
    space = _JSON_SPACE.match(text, start)
    return space.end() if space else start


def json_lines(path: Path, lines: Iterable[str]) -> Records:
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            record, end = _json_object(path, text, 0, number)
            if end < len(text):
                raise _malformed(path, number, f"{shown.repr(text[end:])} follows the object")
            yield number, record


def _json_array(path: Path, text: str) -> Records:
    """Parse an element at a time, to learn each one's line."""
    position = _skip_space(text, text.index("[") + 1)
    line = 1 + text.count("\n", 0, position)
    while not text.startswith("]", position):
        record, end = _json_object(path, text, position, line)
        yield line, record
        if text.startswith(",", end):
            end = _skip_space(text, end + 1)
        elif not text.startswith("]", end):
            raise _malformed(path, line + text.count("\n", position, end), "Expecting ',' or ']'")
        line += text.count("\n", position, end)
        position = end
    end = _skip_space(text, position + 1)
    if end < len(text):
        raise _malformed(path, line + text.count("\n", position, end), "more follows the array")


def _find_header(head: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The line index and delimiter that give the most expected names, or else the first row of several cells."""
    keys = set(map(column_key, expected))

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int, int]:
        index, delimiter = candidate
        row = _cells(head[index], delimiter)
        cells = [column_key(cell) for cell in row[:MAX_COLUMNS] if cell.strip()]
        return len(keys.intersection(cells)), min(len(cells), 2), -index, len(cells)

    candidates = [(index, delimiter) for index in range(len(head)) for delimiter in DELIMITERS]
    return max(candidates, key=merit, default=(0, ","))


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


def _delimited(
    path: Path, lines: Iterable[str], skip: int, delimiter: str, columns: Sequence[str] | None, *, plain: bool = False
) -> Records:
    """With `plain`, quotation marks are text, unless a spreadsheet has saved the file with its own."""
    lines = islice(lines, skip, None)
    if delimiter == "\t":
        lines = list(lines)
        width = len(columns or "".join(lines[:1]).split("\t"))
        plain = (plain and not any('\t"[' in line for line in lines)) or not has_quoting(lines, width)
    if plain or delimiter == "::":
        rows: Iterator[tuple[int, list[str]]] = enumerate((_split(text, delimiter) for text in lines), skip + 1)
    else:
        rows = _rows(path, lines, skip, delimiter)
    rows = ((line, from_cells(row)) for line, row in rows)
    line, header = (1, list(columns)) if columns else next(rows, (1, []))
    names = [name if name.strip() else f"unnamed_{index}" for index, name in enumerate(header)]
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"{path}, line {line}: more than {MAX_COLUMNS} columns")
    keys = list(map(column_key, names))
    for index, key in enumerate(keys):
        if key in keys[:index]:
            raise ValueError(
                f"{path}, line {line}: two columns are named {shown.repr(names[index])}; "
                "if this line is no header, name the columns with --columns (or --article-columns)"
            )
    width = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
    for line, row in rows:
        if row == header or all(map(is_missing, row)):  # files joined end to end repeat their header
            continue
        # Writers may leave off empty cells at the end of a row, but a lone cell is a note or a cut-off line.
        if not all(map(is_missing, row[len(names) :])) or len(row) == 1 < width:
            raise ValueError(
                f"{path}, line {line}: {len(row)} cell(s) under a header of {len(names)}: "
                f"{shown.repr(delimiter.join(row))}; quote cells that hold {delimiter!r}, and remove notes"
            )
        yield line, dict(zip(names, row, strict=False))


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.lstrip(" ") for cell in line.removesuffix("\n").split(delimiter)]


def _rows(path: Path, lines: Iterable[str], skip: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line it starts on, which pandas cannot give once a cell holds a line break."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for row in reader:
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line}: unbalanced quotes ({error}); "
            'put a cell that starts with " in quotes, and double the quotes inside it'
        ) from None
