"""Turn cells into ids without losing a digit or merging two ids."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike

from pyrec.base.ids import Id
from pyrec.tables.table import Table, as_cells, column_key, distinct, is_missing, shown
from pyrec.tables.values.nulls import is_no_value
from pyrec.tables.values.structures import QUOTED, as_structure, quoted_members

INT64 = range(-(2**63), 2**63)
_ID_FIELDS = ("itemid", "articleid", "newsid", "productid", "contentid", "aid", "item", "id")
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0+)?")
_ROUNDED = re.compile(r"-?[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,'\u2019 \u00a0\u202f][0-9]{3})+")


def id_column(table: Table, column: str) -> list[Id]:
    """The id in every row of `column`."""
    return parse_ids(table, column, table.cells(column), np.arange(len(table)), typed=table.typed)


def unique_ids(table: Table, column: str) -> list[Id]:
    """As `id_column`, and no id may repeat."""
    ids = id_column(table, column)
    firsts, places = distinct(ids)
    if len(firsts) < len(ids):
        row = int((firsts[places] != np.arange(len(ids))).argmax())
        first = table.place(firsts[places[row]])
        raise table.error(row, f"duplicate {column} {shown.repr(ids[row])}, first seen on {first}")
    if _ends_in_total(table, column, ids):
        raise table.error(len(ids) - 1, f"{column} {shown.repr(ids[-1])} looks like a total or a note; remove the row")
    return ids


def id_lists(table: Table, column: str) -> list[list[Id]]:
    """The list of ids in every row of `column`; an empty cell is an empty list."""
    lists = [_split_list(table, column, row, cell) for row, cell in enumerate(table.cells(column))]
    sizes = [len(members) for members, _ in lists]
    cells = [member for members, _ in lists for member in members]
    typed = all(quoted or not members for members, quoted in lists)
    ids = iter(parse_ids(table, column, cells, np.arange(len(table)).repeat(sizes), typed=typed))
    return [list(islice(ids, size)) for size in sizes]


def parse_ids(table: Table, column: str, cells: Collection[Any], rows: ArrayLike, *, typed: bool) -> list[Id]:
    """Check `cells`, which come from `rows`. Untyped ones are integers only if all of them spell one."""
    firsts, places = distinct(cells := as_cells(cells))
    first_rows = np.asarray(rows, np.intp)[firsts].tolist()
    ids = [_checked(table, column, row, cell) for row, cell in zip(first_rows, cells[firsts], strict=True)]
    return as_cells(ids if typed else _as_spelled(table, column, ids, first_rows))[places].tolist()


def _as_spelled(table: Table, column: str, ids: list[Id], rows: list[int]) -> Sequence[Id]:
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
    return texts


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
    if is_no_value(cell):
        return [], True
    if isinstance(cell := as_structure(cell), list):
        return [_id_within(member) for member in cell] if cell and isinstance(cell[0], dict) else cell, True
    if not isinstance(cell, str):
        return [cell], True
    text = cell.strip()
    if text[0] + text[-1] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    if not re.search(r"[][(){}]|\.\.\.", QUOTED.sub("", text)):  # cut off, nested or abridged
        if not re.search(r"""(?<![^\s,;|])['"]""", text):  # no member starts with a quote
            separator = next((mark for mark in ",;|" if mark in text), None)
            return text.removesuffix(",").split(separator), False
        try:
            return quoted_members(text), True
        except (ValueError, SyntaxError):
            pass
    raise table.error(row, f"{column} {shown.repr(cell)} is not a list of ids such as [1, 2, 3]")


def _id_within(member: Any) -> Any:
    """Of an object such as {"item_id": 7, "position": 1}."""
    fields = {column_key(name): cell for name, cell in member.items()} if isinstance(member, dict) else {}
    return next((fields[key] for key in _ID_FIELDS if key in fields), member)


def _ends_in_total(table: Table, column: str, ids: list[Id]) -> bool:
    """Whether a last row such as "Total,,12" is all that keeps the ids from being integers."""
    *others, last = ids
    if table.typed or not others or not str(last)[0].isalpha():
        return False
    beside = [each.cells[-1] for name, each in table.columns.items() if name != column]
    is_bare = bool(beside) and all(is_missing(cell) or re.fullmatch(r"[0-9.,\s]+", cell) for cell in beside)
    return is_bare and all(_integer(str(other)) is not None for other in others)
