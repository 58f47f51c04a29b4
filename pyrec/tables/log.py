"""Read a timed log of clicks, with or without the slates that were shown."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, compress, groupby
from typing import Any, NamedTuple, Self

import numpy as np

from pyrec.core.zones import named_zone
from pyrec.tables.ids import Id, id_column, id_lists, parse_ids
from pyrec.tables.outcomes import CLICK_NAMES, COUNT_NAMES, Outcomes, read_outcomes
from pyrec.tables.service_log import has_service_fields, open_log, unseen_rows
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.times import clock_times, join_date_and_time, time_keys

USER_NAMES = ("user_id", "user", "reader_id", "customer_id", "visitor_id", "uid", "session_id")
ITEM_NAMES = (
    "article_ids_clicked",  # beside it, article_id is the page that showed the slate
    *("item_id", "article_id", "news_id", "movie_id", "product_id", "item", "article", "movie", "product"),
    *("clicked_id", "clicked_item", "clicked", "click"),
    *("clicks", "clicked_ids", "clicked_items", "clicked_item_ids", "clicked_articles", "item_ids", "items"),
)
TIME_NAMES = ("timestamp", "time", "datetime", "event_time", "created_at", "ts", "date", "impression_time")
SLATE_NAMES = ("slate", "shown", "impressions", "shown_items", "shown_ids", "article_ids_inview")
ANSWER_SECONDS = 30 * 60  # how long after a slate a click can still be a choice from it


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
    histories: dict[Id, list[Id]] = field(default_factory=dict)  # what users had clicked before their first row
    notes: Sequence[str] = ()  # for the user: what was read from where
    item_ids: Sequence[Id] = ()  # the catalogue


def read_log(
    path: str | os.PathLike[str],
    item_ids: Iterable[Id] | None,
    *,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    slate_column: str | None = None,
    time_format: str | None = None,
    skip_unknown: bool = False,
    several_clicks: bool = False,
    outcome_column: str | None = None,
    click_values: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    timezone: str | None = None,
) -> Log:
    """Read events in order of time, ties in file order, with items as `item_ids` has them.

    An unknown item is an error. With `skip_unknown` its click is left out, and so is its place in a slate.
    If `item_ids` is None, the catalogue is the items that the log names.
    With `several_clicks`, an event's item is a tuple if it has more than one. Without, the rest become events alone.
    An empty `outcome_column` means that there is none. `click_values` are the outcomes that count as clicks.
    `columns` names those of a file that has no header. `timezone` is that of dates that name none.
    """
    given = (user_column, item_column, time_column, slate_column)
    usual = (USER_NAMES, ITEM_NAMES, TIME_NAMES, SLATE_NAMES)
    names = [choices if name is None else (name,) for name, choices in zip(given, usual, strict=True)]
    table = open_log(path, [name for choices in names for name in choices], columns)
    table = replace(table, zone=named_zone(timezone))
    if outcome_column is None and has_service_fields(table):
        outcome_column = ""
    if unseen := unseen_rows(table):
        table = table.take([row for row in range(len(table.frame)) if row not in unseen])
    user, time = table.column(*names[0]), table.column(*names[2])
    slate = table.find(*SLATE_NAMES) if slate_column is None else table.column(slate_column)
    item = table.column(item_column) if item_column else _item_column(table, slate, outcome_column)
    taken = [column for column in (user, item, time, slate) if column]
    if twice := next((column for column in taken if taken.count(column) > 1), None):
        raise ValueError(f"{table.path}: the column {twice!r} can be only one of user, item, time and slate")
    outcomes = read_outcomes(table, outcome_column, click_values or (), taken)
    time_format = time_format or table.time_format
    if time_column is None and time == "time" and table.find("date"):
        time, time_format = join_date_and_time(table, time_format)

    users, times = id_column(table, user), time_keys(table, time, time_format)
    if item_ids is None:
        item_ids = _named_items(table, item, slate, outcomes, users, times)
    catalogue = _Catalogue(table, item_ids := list(item_ids), skip_unknown)
    events: dict[int, Event] = {}
    for row, (clicked, members) in enumerate(_choices(table, item, slate, outcomes, catalogue)):
        if not clicked and not members:
            if item and str(table.frame[item].iat[row]).strip() == "[]":
                events[row] = Event(users[row], None)  # a visit with no click, which teaches nothing
                continue
            raise table.error(row, f"{item or slate} is missing" + (f", and so is {slate}" if item and slate else ""))
        if event := catalogue.event(row, users[row], clicked, members):
            events[row] = event
    rows = sorted((row for row, event in events.items() if event.clicks or event.slate), key=times.__getitem__)
    if not rows:
        raise ValueError(f"{table.path}: none of its items is in the catalogue")

    seconds = clock_times(table, time, time_format, times)
    ordered = [(row, events[row]) for row in rows]
    if outcomes and outcomes.are_events:
        showings = [(row, event) for row, event in ordered if not event.clicks]
        clicks = [(row, event) for row, event in ordered if event.clicks]
        both = [*(showings if slate else _slates_by_moment(showings, times)), *clicks]
        ordered = _join_clicks_to_slates(sorted(both, key=lambda entry: times[entry[0]]), seconds)
    elif outcomes and not slate and not any(isinstance(entry, list) for entry in outcomes.clicked):
        ordered = _slates_by_moment(ordered, times)
    if not several_clicks:
        ordered = [(row, single) for row, event in ordered for single in _with_one_click(event)]

    history, histories, passed_over = table.find("history"), {}, []
    try:
        histories = _histories(table, history, users, times, catalogue) if history else {}
    except ValueError as error:
        if table.layout or not item:
            raise
        history, passed_over = None, [f"Passed over the column history ({error})."]
    passed_over += [f"Slates that were never viewed, left out: {len(unseen):,}."] * bool(unseen)
    outcome = outcomes.column if outcomes else "none" if item else f"the -1 and -0 in {slate}"
    roles = f"items: {item or slate}; times: {time}; slates: {slate or 'none'}; outcomes: {outcome}"
    return Log(
        [event for _, event in ordered],
        len(users) - len(events),
        None if seconds is None else [seconds[row] for row, _ in ordered],
        histories,
        [f"Log users: {user}; {roles}; histories: {history or 'none'}.", *table.notes(), *passed_over],
        item_ids,
    )


def _named_items(
    table: Table,
    item: str | None,
    slate: str | None,
    outcomes: Outcomes | None,
    users: list[Id],
    times: Sequence[float],
) -> list[Id]:
    """Their type is decided over all the columns, since each alone may have only numbers."""
    lists = list(chain.from_iterable(_choices(table, item, slate, outcomes, _Catalogue(table, (), False))))
    if history := table.find("history"):
        with suppress(ValueError):  # reading the histories reports it
            lists += id_lists(table.take(list(_first_rows(users, times).values())), history)
    ids = [member for member in dict.fromkeys(chain.from_iterable(lists)) if member not in (-1, "-1")]
    return list(dict.fromkeys(parse_ids(table, item or slate or "", ids, [0] * len(ids), typed=table.typed)))


def _item_column(table: Table, slate: str | None, outcome_column: str | None) -> str | None:
    """None where the slates' marks, or a list of outcomes beside each, say what was clicked."""
    outcome = table.column(outcome_column) if outcome_column else None
    item = next((found for name in ITEM_NAMES if (found := table.find(name)) not in (None, outcome)), None)
    if item is None and slate:
        if outcome or table.find("labels", "label") or any(map(_is_marked, table.frame[slate])):
            return None
        raise ValueError(f"{table.path}: {slate} has no marks such as N1-1 and N2-0, and no column has the clicks")
    is_doubtful = item and not slate and item == table.find(*CLICK_NAMES, *COUNT_NAMES)
    if is_doubtful and {str(cell).strip() for cell in table.frame[item]} == {"0", "1"}:
        raise ValueError(f"{table.path}: {item} looks like an outcome; name the column of items with --item-column")
    return item or table.column(*ITEM_NAMES)


def _is_marked(cell: Any) -> bool:
    return isinstance(cell, str) and all(member[-2:] in ("-0", "-1") for member in cell.split() or [""])


class _Catalogue:
    def __init__(self, table: Table, item_ids: Iterable[Id], skip_unknown: bool) -> None:
        ids = list(item_ids)
        self._table, self._skip_unknown = table, skip_unknown
        self._known: dict[Id, Id] = {str(item): item for item in ids}
        self._known.update(zip(ids, ids, strict=True))

    def __contains__(self, item: Id) -> bool:
        return item in self._known

    def event(self, row: int, user: Id, clicked: list[Id], members: list[Id]) -> Event | None:
        items, slate = list(dict.fromkeys(self.find_all(row, clicked))), self.find_all(row, members)
        if not (items if clicked else slate):
            return None
        if len(set(slate)) < len(slate):
            raise self._table.error(row, f"the slate {shown.repr(slate)} has an item twice")
        for item in items if members else ():
            if item not in slate:
                problem = f"the clicked item {shown.repr(item)} is not in the slate {shown.repr(slate)}"
                raise self._table.error(row, problem)
        return Event.of(user, items, slate)

    def find_all(self, row: int, items: list[Id]) -> list[Id]:
        return [match for item in items if item not in (-1, "-1") and (match := self._find(row, item)) != -1]

    def _find(self, row: int, item: Id) -> Id:
        match = self._known.get(item, self._known.get(str(item), -1))
        if match == -1 and not self._skip_unknown:
            raise self._table.error(
                row, f"item {shown.repr(item)} is not in the catalogue; --skip-unknown leaves such items out"
            )
        return match


def _choices(
    table: Table, item: str | None, slate: str | None, outcomes: Outcomes | None, catalogue: _Catalogue
) -> Iterator[tuple[list[Id], list[Id]]]:
    """What was clicked in each row, and what was shown."""
    nothing: list[list[Id]] = [[]] * len(table.frame)
    if slate and not item and not outcomes:
        yield from (_marked_slate(table, slate, row, cell) for row, cell in enumerate(table.frame[slate]))
        return
    items = _clicks(table, item, catalogue) if item else nothing
    for row, (clicked, members) in enumerate(zip(items, id_lists(table, slate) if slate else nothing, strict=True)):
        outcome, offered = outcomes.clicked[row] if outcomes else True, members or clicked
        if isinstance(outcome, list) or (outcome and not item):
            flags = outcome if isinstance(outcome, list) else [outcome]
            if len(flags) != len(offered):
                raise table.error(row, f"there are {len(flags)} outcome(s) for {len(offered)} items")
            yield list(compress(offered, flags)), offered
        else:
            yield (clicked, members) if outcome else ([], offered)


def _marked_slate(table: Table, column: str, row: int, cell: Any) -> tuple[list[Id], list[Id]]:
    """As MIND writes one: "N1-1 N2-0" showed both, and N1 was clicked."""
    if not _is_marked(cell):
        raise table.error(row, f"{column} {shown.repr(cell)} is not a list of marked ids such as N1-1 N2-0")
    members = cell.split()
    clicked: list[Id] = [member[:-2] for member in members if member[-1] == "1"]
    return clicked, list(dict.fromkeys(member[:-2] for member in members))


def _first_rows(users: list[Id], times: Sequence[float]) -> dict[Id, int]:
    rows: dict[Id, int] = {}
    for row in sorted(range(len(users)), key=times.__getitem__):
        rows.setdefault(users[row], row)
    return rows


def _histories(
    table: Table, column: str, users: list[Id], times: Sequence[float], catalogue: _Catalogue
) -> dict[Id, list[Id]]:
    """From each user's earliest row, since a later one may hold clicks that are still to be predicted."""
    first_rows = _first_rows(users, times)
    lists = id_lists(table.take(list(first_rows.values())), column)
    found = {user: catalogue.find_all(row, items) for (user, row), items in zip(first_rows.items(), lists, strict=True)}
    return {user: items for user, items in found.items() if items}


def _clicks(table: Table, column: str, catalogue: _Catalogue) -> list[list[Id]]:
    """The items in every row; none for an empty cell or -1. Text that is an id is never a list."""
    cells: list[Any] = table.frame[column].tolist()

    def is_list(cell: Any) -> bool:
        if not isinstance(cell, str) or cell.strip() in catalogue:
            return isinstance(cell, list)
        if cell.startswith("[") and cell.endswith("]"):
            return True
        members = re.split(r"\s*[;|]\s*|,\s+|\s+", cell.strip())  # 1,234 may be one number
        return len(members) > 1 and (column.endswith("s") or all(member in catalogue for member in members))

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


def _slates_by_moment(ordered: list[tuple[int, Event]], times: Sequence[float]) -> list[tuple[int, Event]]:
    moments = (list(tied) for _, tied in groupby(ordered, key=lambda entry: times[entry[0]]))
    return [(tied[0][0], event) for tied in moments for event in _gather_slates(event for _, event in tied)]


def _join_clicks_to_slates(
    ordered: list[tuple[int, Event]], seconds: Sequence[float] | None
) -> list[tuple[int, Event]]:
    """A click joins the last slate that showed its item to its user, and the first to do so gives it its time."""
    joined = dict(enumerate(ordered))
    last_shown: dict[tuple[Id, Id], int] = {}
    moved: dict[int, int] = {}
    for place, (row, event) in enumerate(ordered):
        if not event.clicks:
            last_shown.update(((event.user, item), place) for item in event.slate)
            continue
        showing = last_shown.pop((event.user, event.clicks[0]), None)
        if showing is None or (seconds and seconds[row] - seconds[ordered[showing][0]] > ANSWER_SECONDS):
            continue
        slate = ordered[showing][1].slate
        if not set(event.clicks) <= set(slate):
            continue
        if moved.setdefault(showing, place) == place:
            del joined[showing]
        else:
            del joined[place]
        first_row, first = joined[moved[showing]]
        joined[moved[showing]] = (
            first_row,
            Event.of(event.user, list(dict.fromkeys(first.clicks + event.clicks)), slate),
        )
    return list(joined.values())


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
