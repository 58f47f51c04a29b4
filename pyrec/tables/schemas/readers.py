"""Who each row of a log is from, where some rows name no user."""

from collections.abc import Collection

import numpy as np

from pyrec.tables.schemas.declared import STAND_IN
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Cells, Table, are_none, as_cells, is_missing, shown
from pyrec.tables.values.ids import id_column
from pyrec.tables.values.nulls import is_nobody

_NO_SESSION = ("-1", "-1.0", "00000000-0000-0000-0000-000000000000")
_PLACEHOLDERS = ("0", "0.0", *_NO_SESSION)


def read_readers(table: Table, column: str, named_stand_in: str | None = None) -> tuple[Cells, list[str]]:
    """Each row's user, or else its anonymous id or session, or else None. Also returns notes."""
    if named_stand_in is None:
        stand_ins = list(STAND_IN.find_all(table, [column]))
    else:
        stand_ins = [column_of(table, STAND_IN, named_stand_in)] if named_stand_in else []
    readers, notes = _ids(table, column, has_stand_in=bool(stand_ins)), []
    for other in stand_ins:
        if not (lacking := are_none(readers)).any():
            break
        ids = _ids(table.take(lacking), other, has_stand_in=False, no_ones=_NO_SESSION)
        if not lacking.all():  # session 7 is not user 7
            users = set(map(str, set(readers)))
            ids = as_cells(
                f"{other}:{each}" if each is not None and (isinstance(each, int) or each in users) else each
                for each in ids
            )
        readers[lacking] = ids
        if n_filled := np.count_nonzero(~are_none(ids)):
            notes.append(f"Rows with no {column}, whose reader is their {other}: {n_filled:,}.")
    return readers, notes


def check_readers(table: Table, column: str, readers: Cells) -> None:
    if (lacking := are_none(readers)).any():
        cell = table.cells(column)[row := int(lacking.argmax())]
        written = "" if is_missing(cell) else f", as {shown.repr(cell)} is no reader's id"
        guess = STAND_IN.likeliest(table, None, [column, *STAND_IN.find_all(table)])
        raise table.error(
            row,
            f"{column} is missing{written}. Rows with no reader: {lacking.sum():,} of {len(table):,}. Name a column of "
            f"sessions or anonymous ids with {STAND_IN.flag}{f', such as {guess}' if guess else ''}, or remove those "
            "rows",
        )


def _ids(table: Table, column: str, *, has_stand_in: bool, no_ones: Collection[str] = ()) -> Cells:
    values, places = table.distinct(column)
    cells = values.cells(column)
    is_someone = ~np.fromiter(map(is_nobody, cells), bool)
    # Many sites log every visitor as user 0, but in many data sets that is just the first user.
    counts = np.bincount(places)
    if has_stand_in and (counts == counts.max()).sum() == 1 and str(cells[counts.argmax()]).strip() in _PLACEHOLDERS:
        is_someone[counts.argmax()] = False
    is_someone &= np.array([str(cell).strip() not in no_ones for cell in cells], bool)
    ids = np.empty(len(values), object)
    ids[is_someone] = as_cells(id_column(values.take(is_someone), column))
    return ids[places]
