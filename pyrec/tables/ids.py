"""Turn cells into ids without losing a digit or merging two ids."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from pyrec.tables.table import Table, is_missing, shown

Id = int | str

INT64 = range(-(2**63), 2**63)
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0+)?")
_ROUNDED = re.compile(r"-?[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,'\u2019 \u00a0\u202f][0-9]{3})+")


def id_column(table: Table, column: str) -> list[Id]:
    """The id in every row of `column`."""
    cells = table.frame[column].tolist()
    return parse_ids(table, column, cells, range(len(cells)), typed=table.typed)


def without_repeats(table: Table, column: str | None) -> Table:
    """Drop each row that is a copy of an earlier one. `column` has the ids, if there are any."""
    if column is None:
        return table
    ids = id_column(table, column)
    if len(set(ids)) == len(ids):
        return table
    table = table.whole()
    others = table.frame.drop(columns=column).to_numpy()
    first_rows: dict[Id, int] = {}
    kept = []
    for row, value in enumerate(ids):
        first = first_rows.setdefault(value, row)
        if first == row or not all(map(_same, others[first], others[row])):
            kept.append(row)
    return replace(table.take(kept), repeated_rows=len(ids) - len(kept))


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.strip() == other.strip()
    return bool(one == other) or (is_missing(one) and is_missing(other))


def unique_ids(table: Table, column: str) -> list[Id]:
    """As `id_column`, and no id may repeat."""
    ids = id_column(table, column)
    first_rows: dict[Id, int] = {}
    for row, value in enumerate(ids):
        first = first_rows.setdefault(value, row)
        if first != row:
            raise table.error(row, f"duplicate {column} {shown.repr(value)}, first seen on {table.place(first)}")
    if _ends_in_total(table, column, ids):
        raise table.error(len(ids) - 1, f"{column} {shown.repr(ids[-1])} looks like a total or a note; remove the row")
    return ids


def id_lists(table: Table, column: str) -> list[list[Id]]:
    """The list of ids in every row of `column`; an empty cell is an empty list."""
    cells: list[Any] = []
    rows: list[int] = []
    typed = True
    for row, cell in enumerate(table.frame[column].tolist()):
        members, quoted = _split_list(table, column, row, cell)
        typed = typed and (quoted or not members)
        cells += members
        rows += [row] * len(members)
    lists: list[list[Id]] = [[] for _ in range(len(table.frame))]
    for row, value in zip(rows, parse_ids(table, column, cells, rows, typed=typed), strict=True):
        lists[row].append(value)
    return lists


def parse_ids(table: Table, column: str, cells: Sequence[Any], rows: Sequence[int], *, typed: bool) -> list[Id]:
    """Check `cells`, which come from `rows`. Untyped ones are integers only if all of them spell one."""
    ids = [_checked(table, column, row, cell) for row, cell in zip(rows, cells, strict=True)]
    if typed:
        return ids
    texts = [str(value).strip() for value in ids]
    numbers = [_integer(text) for text in texts]
    words = [index for index, number in enumerate(numbers) if number is None]
    if not words:
        return [number for number in numbers if number is not None]
    if all(_ROUNDED.fullmatch(texts[index]) or _GROUPED.fullmatch(texts[index]) for index in words):
        raise table.error(
            rows[words[0]],
            f"{column} {shown.repr(texts[words[0]])} looks like a number that a spreadsheet has reformatted; "
            "save ids as plain digits",
        )
    return list(texts)


def _integer(text: str) -> int | None:
    match = _INTEGER.fullmatch(text)
    return int(match[1]) if match and int(match[1]) in INT64 else None


def _checked(table: Table, column: str, row: int, cell: Any) -> Id:
    if is_missing(cell):
        raise table.error(row, f"{column} is missing")
    if isinstance(cell, str) or (type(cell) is int and cell in INT64):
        return cell
    if isinstance(cell, UUID):
        return str(cell)
    if isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell):
        return int(cell) if int(cell) in INT64 else str(int(cell))
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # a larger float has lost digits
        return int(cell)
    raise table.error(row, f"{column} {shown.repr(cell)} is not a 64-bit integer or a string")


def _split_list(table: Table, column: str, row: int, cell: Any) -> tuple[list[Any], bool]:
    """The members of a list cell, and whether the cell tells numbers from strings."""
    if is_missing(cell):
        return [], True
    if isinstance(cell, list):
        return cell, True
    if not isinstance(cell, str):
        return [cell], True
    text = cell.strip()
    if text[0] + text[-1] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    if not re.search(r"[][(){}]|\.\.\.", _QUOTED.sub("", text)):  # cut off, nested or abridged
        if not re.search(r"""(?<![^\s,;|])['"]""", text):  # no member starts with a quote
            separator = next((mark for mark in ",;|" if mark in text), None)
            return text.removesuffix(",").split(separator), False
        try:
            return quoted_members(text), True
        except (ValueError, SyntaxError):
            pass
    raise table.error(row, f"{column} {shown.repr(cell)} is not a list of ids such as [1, 2, 3]")


def quoted_members(text: str) -> list[Any]:
    """Strings as JSON, Python or NumPy prints them; NumPy leaves out the commas."""
    if _QUOTED.sub("", text).strip(", \n"):
        raise ValueError("not every member is quoted")
    return [json.loads(member) if member[0] == '"' else ast.literal_eval(member) for member in _QUOTED.findall(text)]


def _ends_in_total(table: Table, column: str, ids: list[Id]) -> bool:
    """Whether a last row such as "Total,,12" is all that keeps the ids from being integers."""
    *others, last = ids
    if table.typed or not others or not str(last)[0].isalpha():
        return False
    beside = table.frame.iloc[-1].drop(column).tolist()
    is_bare = bool(beside) and all(is_missing(cell) or re.fullmatch(r"[0-9.,\s]+", cell) for cell in beside)
    return is_bare and all(_integer(str(other)) is not None for other in others)
