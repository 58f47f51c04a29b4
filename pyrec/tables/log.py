"""Read a timed log of clicks, with or without the slates that were shown."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from pyrec.tables.formats import read_table
from pyrec.tables.ids import Id, id_column, id_lists, parse_ids
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.times import clock_times, time_keys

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
    item: Id | tuple[Id, ...] | None  # a tuple for several clicks
    slate: Sequence[Id] = ()

    @classmethod
    def of(cls, user: Id, clicks: Sequence[Id], slate: Sequence[Id] = ()) -> Self:
        return cls(user, tuple(clicks) if len(clicks) > 1 else next(iter(clicks), None), tuple(slate))

    @property
    def clicks(self) -> tuple[Id, ...]:
        return self.item if isinstance(self.item, tuple) else () if self.item is None else (self.item,)


@dataclass(frozen=True, eq=False)
class Log:
    events: list[Event]  # oldest first
    skipped_rows: int  # left out for their unknown items
    times: list[float] | None = None  # each event's seconds since the epoch; None if the file gives only an order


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
    several_clicks: bool = False,
) -> Log:
    """Read events in order of time, ties in file order, with items as `item_ids` has them.

    An unknown item is an error. With `skip_unknown` its click is left out, and so is its place in a slate.
    With `several_clicks`, an event's item is a tuple if it has more than one. Without, the rest become events alone.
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
    catalogue = _Catalogue(table, item_ids, skip_unknown)
    items = _clicks(table, item, catalogue)
    slates = id_lists(table, slate) if slate else [[]] * len(users)
    events: dict[int, Event] = {}
    for row, (clicked, members) in enumerate(zip(items, slates, strict=True)):
        if outcome and not _was_clicked(table, outcome, row):
            clicked, members = [], members or clicked
        if not clicked and not members:
            raise table.error(row, f"{item} is missing" + (f", and so is {slate}" if slate else ""))
        if event := catalogue.event(row, users[row], clicked, members):
            events[row] = event
    if not events:
        raise ValueError(f"{table.path}: none of its items is in the catalogue")

    rows = sorted(events, key=times.__getitem__)
    ordered = [(row, events[row]) for row in rows]
    if outcome and not slate:
        moments = (list(tied) for _, tied in groupby(rows, key=times.__getitem__))
        ordered = [(tied[0], event) for tied in moments for event in _gather_slates(events[row] for row in tied)]
    if not several_clicks:
        ordered = [(row, single) for row, event in ordered for single in _with_one_click(event)]
    seconds = clock_times(table, time, time_format, times)
    return Log(
        [event for _, event in ordered],
        len(users) - len(events),
        None if seconds is None else [seconds[row] for row, _ in ordered],
    )


class _Catalogue:
    def __init__(self, table: Table, item_ids: Iterable[Id], skip_unknown: bool) -> None:
        ids = list(item_ids)
        self._table, self._skip_unknown = table, skip_unknown
        self._known: dict[Id, Id] = {str(item): item for item in ids}
        self._known.update(zip(ids, ids, strict=True))

    def __contains__(self, item: Id) -> bool:
        return item in self._known

    def event(self, row: int, user: Id, clicked: list[Id], members: list[Id]) -> Event | None:
        items, slate = list(dict.fromkeys(self._find_all(row, clicked))), self._find_all(row, members)
        if not (items if clicked else slate):
            return None
        if len(set(slate)) < len(slate):
            raise self._table.error(row, f"the slate {shown.repr(slate)} has an item twice")
        for item in items if members else ():
            if item not in slate:
                problem = f"the clicked item {shown.repr(item)} is not in the slate {shown.repr(slate)}"
                raise self._table.error(row, problem)
        return Event.of(user, items, slate)

    def _find_all(self, row: int, items: list[Id]) -> list[Id]:
        return [match for item in items if item not in (-1, "-1") and (match := self._find(row, item)) != -1]

    def _find(self, row: int, item: Id) -> Id:
        match = self._known.get(item, self._known.get(str(item), -1))
        if match == -1 and not self._skip_unknown:
            raise self._table.error(
                row, f"item {shown.repr(item)} is not in the catalogue; --skip-unknown leaves such items out"
            )
        return match


def _clicks(table: Table, column: str, catalogue: _Catalogue) -> list[list[Id]]:
    """The items in every row; none for an empty cell or -1. Text is a list only in brackets, as ids may hold spaces."""
    cells: list[Any] = table.frame[column].tolist()

    def is_list(cell: Any) -> bool:
        return isinstance(cell, list) or (
            isinstance(cell, str) and cell.startswith("[") and cell.endswith("]") and cell not in catalogue
        )

    lists: list[list[Id]] = [[]] * len(cells)
    if any(listed := list(map(is_list, cells))):
        lists = id_lists(replace(table, frame=table.frame[[column]].where(np.array(listed)[:, None], None)), column)
        cells = [None if in_list else cell for cell, in_list in zip(cells, listed, strict=True)]
    rows = [row for row, cell in enumerate(cells) if not is_missing(cell) and str(cell).strip() not in ("-1", "-1.0")]
    ids = dict(zip(rows, parse_ids(table, column, [cells[row] for row in rows], rows, typed=table.typed), strict=True))
    return [
        [ids[row]] if row in ids else [item for item in items if item not in (-1, "-1")]
        for row, items in enumerate(lists)
    ]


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
    """With a row for each item shown, a user's rows of one moment are a slate."""
    by_user: dict[Id, list[Event]] = {}
    for event in tied:
        by_user.setdefault(event.user, []).append(event)
    for user, rows in by_user.items():
        clicks = dict.fromkeys(item for event in rows for item in event.clicks)
        members = dict.fromkeys(item for event in rows for item in event.slate or event.clicks)
        yield Event.of(user, list(clicks), list(members))


def _with_one_click(event: Event) -> list[Event]:
    """Clicks after the first leave the slate, and stand alone."""
    if not (later := event.clicks[1:]):
        return [event]
    slate = tuple(item for item in event.slate if item not in later)
    return [Event(event.user, event.clicks[0], slate), *(Event(event.user, item) for item in later)]
