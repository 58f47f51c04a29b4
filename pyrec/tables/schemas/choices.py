"""What each row of a log clicked and was shown, as the catalogue spells them."""

import re
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from pyrec.base.ids import Id
from pyrec.tables.schemas.events import Event, check_slate
from pyrec.tables.table import Cells, Rows, Table, as_cells, shown
from pyrec.tables.values.addresses import is_address
from pyrec.tables.values.ids import id_column, id_lists, parse_ids
from pyrec.tables.values.known_items import KnownItems
from pyrec.tables.values.nulls import is_no_value

Items = tuple[Id | None, ...]  # None for one that is to be left out


class IdLists(NamedTuple):
    """A column of lists of items, each distinct one read once."""

    values: Table  # the first row with each
    lists: Sequence[Sequence[Id]]
    places: Rows  # of each row's list

    def resolved(self, known: KnownItems, skip_unknown: bool) -> Cells:
        advice = "; --skip-unknown leaves such items out"
        return as_cells(known.resolve(self.values, self.lists, skip_unknown=skip_unknown, advice=advice))[self.places]


def no_lists(table: Table) -> IdLists:
    return IdLists(table, [()], np.zeros(len(table), np.intp))


def listed_items(table: Table, column: str) -> IdLists:
    values, places = table.distinct(column)
    return IdLists(values, id_lists(values, column), places)


def clicked_items(table: Table, column: str, known: KnownItems) -> IdLists:
    """A cell has one id, a list, or nothing. Text that is an id is never a list, nor a null."""
    values, places = table.distinct(column)

    def count(cell: Any) -> int:
        """2 stands for a list."""
        if not isinstance(cell, str):
            return 2 if isinstance(cell, list) else int(not is_no_value(cell) and cell != -1)
        if (text := cell.strip()) in known:
            return 1
        if is_no_value(text) or text in ("-1", "-1.0"):
            return 0
        is_plural = column.endswith("s") and not is_address(text)
        # Under a singular name, 1,234 may be one number.
        members = re.split(r"\s*[;|,]\s*|\s+" if is_plural else r"\s*[;|]\s*|,\s+|\s+", text)
        is_plural |= len(members) > 1 and all(map(is_address, members))
        return 1 + (
            text[0] + text[-1] == "[]" or (len(members) > 1 and (is_plural or all(each in known for each in members)))
        )

    counts = np.fromiter(map(count, values.cells(column)), int)
    lists = as_cells([()] * len(values))
    lists[counts == 1] = as_cells(zip(id_column(values.take(counts == 1), column)))
    several = id_lists(values.take(counts == 2), column)
    lists[counts == 2] = as_cells([item for item in items if item not in (-1, "-1")] for items in several)
    return IdLists(values, lists.tolist(), places)


def is_marked(cell: Any) -> bool:
    return isinstance(cell, str) and all(member[-2:] in ("-0", "-1") for member in cell.split() or [""])


def marked_items(table: Table, column: str) -> tuple[IdLists, IdLists]:
    """The clicks and the slates, as MIND writes them: "N1-1 N2-0" showed both, and N1 was clicked."""
    clicked, slates = list[list[Id]](), list[list[Id]]()
    ids: dict[str, str] = {}  # so that an id is held once
    for row, cell in enumerate(table.cells(column)):
        if not is_marked(cell):
            raise table.error(row, f"{column} {shown.repr(cell)} is not a list of marked ids such as N1-1 N2-0")
        members = cell.split()
        clicked.append([member[:-2] for member in members if member[-1] == "1"])
        slates.append(list(dict.fromkeys(ids.setdefault(member[:-2], member[:-2]) for member in members)))
    return IdLists(table, clicked, np.arange(len(table))), IdLists(table, slates, np.arange(len(table)))


def named_items(table: Table, column: str, *columns: IdLists) -> KnownItems:
    """The catalogue of a log that has none. The type of its ids is decided over all the columns."""
    named = dict.fromkeys(chain.from_iterable(items for each in columns for items in each.lists))
    ids = [item for item in named if item not in (-1, "-1")]
    return KnownItems(()).with_others(parse_ids(table, column, ids, [0] * len(ids), typed=table.typed))


def event_of(user: Id, items: Items, members: Items, outcome: bool | list[bool]) -> Event | None:
    """None if nothing of the row is in the catalogue. `outcome` may have a flag for each item."""
    if outcome is True and not members and len(items) == 1:
        return None if items[0] is None else Event(user, items[0])
    offered = members or items
    if isinstance(outcome, list):
        if len(outcome) != len(offered):
            raise ValueError(f"there are {len(outcome)} outcome(s) for {len(offered)} items")
        items, members = tuple(compress(offered, outcome)), offered
    elif not outcome:
        items, members = (), offered
    clicks = [item for item in dict.fromkeys(items) if item is not None]
    slate = [item for item in members if item is not None]
    if not (clicks if items else slate):
        return None
    check_slate(slate, clicks if members else ())
    return Event.of(user, clicks, slate)
