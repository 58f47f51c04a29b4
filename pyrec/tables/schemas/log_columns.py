"""Open a log, give it a row for each event, and find its columns."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pyrec.dates.zones import named_zone
from pyrec.tables.formats.service_log import open_log
from pyrec.tables.schemas.choices import is_marked
from pyrec.tables.schemas.declared import CLICK_NAMES, COUNT_NAMES, HISTORY, ITEM, LOG, OUTCOME, READ, SLATE, TIME, USER
from pyrec.tables.schemas.nesting import unnested
from pyrec.tables.schemas.roles import Named, require
from pyrec.tables.table import Table
from pyrec.tables.values.structures import as_list

_NUMBERS = re.compile(r"[0-9]++([ ,;|]++[0-9]++)*+")


class LogColumns(NamedTuple):
    user: str
    item: str | None  # None where the slates' marks, or a list of outcomes beside each, say what was clicked
    time: str | None  # None where each row is a list of clicks in order
    slate: str | None
    history: str | None


def open_events(
    path: str | os.PathLike[str], named: Named, columns: Sequence[str] | None, timezone: str | None
) -> Table:
    table = open_log(path, [*LOG.header_names(named), *SLATE.names], columns)
    return unnested(replace(table, zone=named_zone(timezone)), LOG, named)


def find_columns(table: Table, named: Named) -> LogColumns:
    found = {role: role.find(table, named.get(role)) for role in (USER, TIME, SLATE, HISTORY)}
    outcome, slate = OUTCOME.find(table, named.get(OUTCOME) or ""), found[SLATE]
    item = found[ITEM] = ITEM.find(table, named.get(ITEM), [outcome])
    needs = {USER, ITEM, TIME}
    if not named.get(ITEM):
        has_marks = slate and (outcome or table.find("labels", "label") or any(map(is_marked, table.sample(slate))))
        if has_marks and (item is None or item == table.find(*ITEM.doubtful_names)):
            item = found[ITEM] = None  # an address beside them is of the page that showed the slate
            needs.remove(ITEM)
        elif slate and item is None and not ITEM.likeliest(table, None, found.values()):
            raise ValueError(
                f"{table.path}: {slate} has no marks such as N1-1 and N2-0, and no column has the clicks; name it "
                f"with {ITEM.flag}"
            )
        elif not slate and item is None and not found[TIME]:
            item, found[HISTORY] = READ.find(table), None
            found[ITEM] = item
        elif not slate and item and item == table.find(*CLICK_NAMES, *COUNT_NAMES) and _are_0_and_1(table, item):
            found[ITEM] = None
    if item and not slate and READ.fit(table, item) and not TIME.likeliest(table, None, found.values()):
        needs.remove(TIME)
    require(table, {role: found[role] for role in (USER, ITEM, TIME, SLATE)}, named, needs)
    taken = [column for role, column in found.items() if column and role is not HISTORY]
    if twice := next((column for column in taken if taken.count(column) > 1), None):
        raise ValueError(f"{table.path}: the column {twice!r} can be only one of user, item, time and slate")
    return LogColumns(str(found[USER]), found[ITEM], found[TIME], slate, found[HISTORY])


def row_for_each_time(table: Table, columns: LogColumns) -> Table:
    """A line for each user or session may have a list of times, and lists of the same length beside it."""
    if not columns.time or not any(map(_is_list_of_times, table.sample(columns.time)[:20])):
        return table
    sizes = [len(_as_list(cell) or ()) for cell in table.cells(columns.time)]
    events = table.take(np.arange(len(table)).repeat(sizes))
    for name in table.all_columns:
        if name not in (columns.history, columns.user) and any(_as_list(cell) for cell in table.sample(name)[:20]):
            lists = [_as_list(cell) or [] for cell in table.cells(name)]
            if (wrong := np.not_equal(list(map(len, lists)), sizes)).any() and name == columns.item:
                raise table.error(int(wrong.argmax()), f"{name} and {columns.time} are lists of different lengths")
            if not wrong.any():
                events = events.with_cells(name, list(chain.from_iterable(lists)))
    if not len(events):
        raise ValueError(f"{table.path}: every list of {columns.time} is empty")
    return events


def _is_list_of_times(cell: Any) -> bool:
    """Not of 1,712,050,000 or 20240402 0930."""
    return as_list(cell) is not None or bool(re.fullmatch(r"[0-9]{9,}([ ,;|]+[0-9]{9,})+", str(cell)))


def _as_list(cell: Any) -> list[Any] | None:
    """Beside a list of times, one of numbers needs no brackets."""
    return re.split(r"[ ,;|]+", cell) if isinstance(cell, str) and _NUMBERS.fullmatch(cell) else as_list(cell)


def _are_0_and_1(table: Table, column: str) -> bool:
    return {str(cell).strip() for cell in table.cells(column)} == {"0", "1"}
