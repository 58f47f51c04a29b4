"""Bytes to tables. Each format has a file here, and none knows what its columns mean."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pyrec.tables.formats.delimited import HEADER_SEARCH_LINES, read_delimited
from pyrec.tables.formats.feeds import is_xml, read_feed
from pyrec.tables.formats.frames import NamedFrame, as_file, open_frame
from pyrec.tables.formats.json_text import is_json_feed, read_json
from pyrec.tables.formats.layouts import find_layout
from pyrec.tables.formats.parquet import open_parquet
from pyrec.tables.formats.streams import checked_lines, inner_suffix, text_blocks, unchecked_lines
from pyrec.tables.table import Table

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")


def read_table(
    path: str | os.PathLike[str], expected: Collection[str] = (), *, columns: Sequence[str] | None = None
) -> Table:
    """Read JSON, delimited text, a feed or Parquet, any of which may be compressed.

    `expected` holds names that the header may have, to tell it from titles and notes above it.
    Column names are normalised, and blank lines dropped. A file with no rows is an error.
    `columns` names those of delimited text that has no header.
    """
    given = as_file(path)
    table = open_frame(given) if isinstance(given, NamedFrame) else _read_file(Path(given), expected, columns)
    if columns and table.typed:
        raise ValueError(
            f"{table.path}: the file names its own columns; only delimited text with no header takes names"
        )
    if not len(table):
        raise ValueError(f"{table.path}: the file has no rows")
    return table


def is_feed(path: Path) -> bool:
    """Whether the file is a feed, which has only a site's latest articles."""
    if is_xml(path):
        return True
    return path.is_file() and inner_suffix(path) in ("", ".json") and is_json_feed(next(text_blocks(path), ""))


def _read_file(path: Path, expected: Collection[str], columns: Sequence[str] | None) -> Table:
    if (suffix := inner_suffix(path)) in WORKBOOK_SUFFIXES:
        raise ValueError(f"{path}: workbooks are not read; save the sheet as CSV UTF-8")
    if suffix in PARQUET_SUFFIXES:
        return open_parquet(path)
    if is_xml(path):
        return read_feed(path)
    # The text is read only once, since it may come through a pipe.
    blocks = text_blocks(path)
    first = next(blocks, "")
    head = list(islice(unchecked_lines(first), HEADER_SEARCH_LINES))
    layout = None if columns else find_layout(head)
    lines = checked_lines(path, chain([first], blocks), latin=bool(layout and layout.latin))
    if suffix in JSON_SUFFIXES or (suffix not in (".csv", ".tsv") and first.lstrip().startswith(("[", "{"))):
        return replace(read_json(path, lines), is_feed=suffix in ("", ".json") and is_json_feed(first))
    return read_delimited(path, head, lines, expected, columns, layout)
