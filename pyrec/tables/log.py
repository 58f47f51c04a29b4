"""Read a timed log of clicks, with or without the slates that were shown."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from pyrec.tables.formats import read_table
from pyrec.tables.ids import Id, id_column, id_lists, parse_ids
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.times import time_keys

USER_NAMES = ("user_id", "user", "reader_id", "customer_id", "visitor_id", "uid", "session_id")
ITEM_NAMES = (
    *("item_id", "article_id", "news_id", "movie_id", "product_id", "item", "article", "movie", "product"),
    *("clicked_id", "clicked_item", "clicked", "click"),
)
TIME_NAMES = ("timestamp", "time", "datetime", "event_time", "created_at", "ts", "date")
SLATE_NAMES = ("slate", "shown", "impressions")
OUTCOME_NAMES = ("clicked", "click", "is_click", "is_clicked")
_OUTCOMES = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no"), False)


class Event(NamedTuple):
    """A click, a slate that was shown, or both."""

    user: Id
    item: Id | None
    slate: Sequence[Id] = ()


@dataclass(frozen=True, eq=False)
class Log:
    events: list[Event]  # oldest first
    skipped_rows: int  # left out for their unknown items


def read_log(
    path: str | os.PathLike[str],
    item_ids: Iterable[Id],
    *,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    slate_column: str | None = None,
    time_format: str | None = None,
    skip_unknown: bool = False,
) -> Log:
    """Read events in order of time, ties in file order, with items as `item_ids` has them.

    An unknown item is an error. With `skip_unknown` its click is left out, and so is its place in a slate.
    """
    given = (user_column, item_column, time_column, slate_column)
    usual = (USER_NAMES, ITEM_NAMES, TIME_NAMES, SLATE_NAMES)
    names = [choices if name is None else (name,) for name, choices in zip(given, usual, strict=True)]
    table = read_table(path, [name for choices in names for name in choices])
    user, item, time = (table.column(*choices) for choices in names[:3])
    slate = table.find(*SLATE_NAMES) if slate_column is None else table.column(slate_column)
    columns = [user, item, time, slate]
    if twice := next((column for column in columns if columns.count(column) > 1), None):
        raise ValueError(f"{table.path}: the column {twice!r} can be only one of user, item, time and slate")
    outcome = next((found for name in OUTCOME_NAMES if (found := table.find(name)) not in [*columns, None]), None)
    if time_column is None and time == "time" and table.find("date"):
        time = _join_date_and_clock(table)

    users, times = id_column(table, user), time_keys(table, time, time_format)
    items = _clicks(table, item)
    slates = id_lists(table, slate) if slate else [[]] * len(users)
    catalogue = _Catalogue(table, item_ids, skip_unknown)
    events: dict[int, Event] = {}
    for row, (clicked, members) in enumerate(zip(items, slates, strict=True)):
        if outcome and not _was_clicked(table, outcome, row):
            clicked, members = None, members or ([] if clicked is None else [clicked])
        if clicked is None and not members:
            raise table.error(row, f"{item} is missing" + (f", and so is {slate}" if slate else ""))
        if event := catalogue.event(row, users[row], clicked, members):
            events[row] = event
    if not events:
        raise ValueError(f"{table.path}: none of its items is in the catalogue")

    rows = sorted(events, key=times.__getitem__)
    ordered = [events[row] for row in rows]
    if outcome and not slate:
        moments = groupby(rows, key=times.__getitem__)
        ordered = [event for _, tied in moments for event in _gather_slates(events[row] for row in tied)]
    return Log(ordered, len(users) - len(events))


class _Catalogue:
    def __init__(self, table: Table, item_ids: Iterable[Id], skip_unknown: bool) -> None:
        ids = list(item_ids)
        self._table, self._skip_unknown = table, skip_unknown
        self._known: dict[Id, Id] = {str(item): item for item in ids}
        self._known.update(zip(ids, ids, strict=True))

    def event(self, row: int, user: Id, clicked: Id | None, members: list[Id]) -> Event | None:
        item = None if clicked is None else self._find(row, clicked)
        slate = [match for member in members if member not in (-1, "-1") and (match := self._find(row, member)) != -1]
        if item == -1 or (item is None and not slate):
            return None
        if len(set(slate)) < len(slate):
            raise self._table.error(row, f"the slate {shown.repr(slate)} has an item twice")
        if item is not None and members and item not in slate:
            raise self._table.error(row, f"the clicked item {shown.repr(item)} is not in the slate {shown.repr(slate)}")
        return Event(user, item, tuple(slate))

    def _find(self, row: int, item: Id) -> Id:
        match = self._known.get(item, self._known.get(str(item), -1))
        if match == -1 and not self._skip_unknown:
            raise self._table.error(
                row, f"item {shown.repr(item)} is not in the catalogue; --skip-unknown leaves such items out"
            )
        return match


def _clicks(table: Table, column: str) -> list[Id | None]:
    """The item in every row; None for an empty cell or -1."""
    cells: list[Any] = table.frame[column].tolist()
    rows = [row for row, cell in enumerate(cells) if not is_missing(cell) and str(cell).strip() not in ("-1", "-1.0")]
    ids = dict(zip(rows, parse_ids(table, column, [cells[row] for row in rows], rows, typed=table.typed), strict=True))
    return [ids.get(row) for row in range(len(cells))]


def _join_date_and_clock(table: Table) -> str:
    """The column to sort by where there is both a date and a time, which may be a mere time of day."""
    clocks = [str(cell).strip() for cell in table.frame["time"]]
    if ":" not in clocks[0][:3]:
        return "time"
    days = table.frame[table.column("date")]
    padded = (clock.zfill(len(clock) + (clock.find(":") == 1)) for clock in clocks)
    table.frame["date and time"] = [f"{str(day).strip()} {clock}" for day, clock in zip(days, padded, strict=True)]
    return "date and time"


def _was_clicked(table: Table, column: str, row: int) -> bool:
    cell = table.frame[column].iat[row]
    if (outcome := _OUTCOMES.get(str(cell).strip().lower())) is None:
        raise table.error(row, f"{column} {shown.repr(cell)} is not 1, 0, true or false")
    return outcome


def _gather_slates(tied: Iterable[Event]) -> Iterator[Event]:
    """With a row for each item shown, a user's rows of one moment are a slate. Clicks after its first stand alone."""
    by_user: dict[Id, list[Event]] = {}
    for event in tied:
        by_user.setdefault(event.user, []).append(event)
    for user, rows in by_user.items():
        clicks = list(dict.fromkeys(event.item for event in rows if event.item is not None))
        later = set(clicks[1:])
        members = dict.fromkeys(event.slate[0] if event.item is None else event.item for event in rows)
        yield Event(user, clicks[0] if clicks else None, tuple(item for item in members if item not in later))
        yield from (Event(user, item) for item in clicks[1:])
