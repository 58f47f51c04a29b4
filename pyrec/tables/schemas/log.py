"""Read a timed log of clicks, with or without the slates that were shown."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.tables.formats.service_log import has_service_fields, unseen_rows
from pyrec.tables.schemas import choices
from pyrec.tables.schemas.declared import ITEM, OUTCOME, SLATE, TIME, USER
from pyrec.tables.schemas.events import Dislike, Event, join_clicks_to_slates, slates_by_moment
from pyrec.tables.schemas.feedback import Chosen, Feedback, names_events, read_feedback
from pyrec.tables.schemas.kinds import Kind
from pyrec.tables.schemas.log_columns import LogColumns, find_columns, open_events, row_for_each_time
from pyrec.tables.schemas.outcomes import find_dislikes, find_outcomes
from pyrec.tables.schemas.readers import check_readers, read_readers
from pyrec.tables.table import Cells, Rows, Table, are_none, as_cells, distinct
from pyrec.tables.values.clock import Clock, read_clock
from pyrec.tables.values.known_items import KnownItems
from pyrec.tables.values.nulls import is_no_value


@dataclass(frozen=True, eq=False)
class Log:
    events: list[Event]  # oldest first
    skipped_rows: int  # left out for their unknown items
    times: list[float] | None = None  # each event's seconds since the epoch; None if the file gives only an order
    histories: dict[Id, list[Id]] = field(default_factory=dict)  # what users had clicked before their first row
    notes: Sequence[str] = ()  # for the user: what was read from where
    item_ids: Sequence[Id] = ()  # the catalogue
    dislikes: Sequence[Dislike] = ()  # oldest first


def read_log(
    path: str | os.PathLike[str],
    item_ids: Iterable[Id] | None,
    *,
    user_column: str | None = None,
    session_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    slate_column: str | None = None,
    time_format: str | None = None,
    skip_unknown: bool = False,
    several_clicks: Literal[True] = True,
    outcome_column: str | None = None,
    click_values: Sequence[str] | None = None,
    shown_values: Sequence[str] | None = None,
    dislike_values: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    timezone: str | None = None,
) -> Log:
    """Read events in order of time, ties in file order, with items as `item_ids` has them.

    An unknown item is an error. With `skip_unknown` its click is left out, and so is its place in a slate.
    If `item_ids` is None, the catalogue is the items that the log names.
    An empty `outcome_column` means that there is none. `click_values` and the like say what its values mean.
    `columns` names those of a file that has no header. `timezone` is that of dates that name none.
    """
    if not several_clicks:
        raise ValueError("an event always keeps its several clicks; leave out several_clicks, and read event.clicks")
    named = {USER: user_column, ITEM: item_column, TIME: time_column, SLATE: slate_column, OUTCOME: outcome_column}
    table = open_events(path, named, columns, timezone)
    table = table.without(unseen_rows(table), "Slates that were never viewed, left out")
    table = row_for_each_time(table, found := find_columns(table, named))
    chosen = Chosen(click_values or (), shown_values or (), dislike_values or ())
    table, feedback = _with_feedback(table, found, outcome_column, chosen)

    users, notes = read_readers(table, found.user, session_column)
    check_readers(table, found.user, users)
    clock = read_clock(table, found.time, time_format, may_join=time_column is None)
    order = clock.keys.argsort(kind="stable")

    known = KnownItems.of(() if item_ids is None else item_ids)
    clicked, slates = _listed_items(table, found, feedback, known)
    first_rows, earlier = _earlier_clicks(table, found, users, order, notes)
    if item_ids is None:
        known = choices.named_items(table, found.item or found.slate or "", clicked, slates, earlier)
    members, items = slates.resolved(known, skip_unknown), clicked.resolved(known, skip_unknown)
    kinds = feedback.kinds if feedback else np.full(len(table), Kind.CLICK, np.int8)
    events = _events(table, found, users, items, members, kinds, feedback)
    rows, ordered = _in_order(events, order, found, feedback, clock)
    dislikes = _dislikes(users, items, kinds, order, rows, clock)
    if not ordered and not dislikes:
        raise ValueError(f"{table.path}: none of its items is in the catalogue")

    try:
        histories = zip(users[first_rows], earlier.resolved(known, skip_unknown), strict=True)
        kept = {user: own for user, each in histories if (own := [item for item in each if item is not None])}
    except ValueError as error:
        kept = {}
        _pass_over_history(table, found, error, notes)
    return Log(
        ordered,
        int(are_none(events).sum()),
        None if clock.seconds is None else clock.seconds[rows].tolist(),
        kept,
        [_roles(found, clock, feedback, bool(kept)), *table.notes, *notes, *clock.notes],
        known.ids,
        dislikes,
    )


def _with_feedback(table: Table, found: LogColumns, name: str | None, chosen: Chosen) -> tuple[Table, Feedback | None]:
    """The rows that are feedback on an item, and what each says."""
    name = "" if name is None and has_service_fields(table) else name
    columns = find_outcomes(table, name, chosen, found)
    if columns and found.item and not found.slate and names_events(table, columns[0]):
        # An analytics tool also logs events that are about no item, such as the start of a session.
        lacking = table.where(found.item, is_no_value)
        table = table if lacking.all() else table.without(lacking, "Events with no item, left out")
    marks = find_dislikes(table, [*found, *columns]) if found.item and name != "" else {}
    if not columns and not marks:
        return table, None
    every_row = Feedback("none", np.full(len(table), Kind.CLICK, np.int8), None, are_events=True)
    feedback = read_feedback(table, columns, chosen) if columns else every_row
    for column, rows in marks.items():
        feedback.kinds[rows] = Kind.DISLIKE
        table = table.noting(f"Dislikes, by the column {column}: {rows.sum():,}.")
    kept = feedback.kinds != Kind.OTHER
    if not kept.any():
        raise ValueError(
            f"{table.path}: no row is a click. {' '.join(feedback.notes)} Name the clicks with --click-value"
        )
    feedback = feedback._replace(
        kinds=feedback.kinds[kept], flags=None if feedback.flags is None else feedback.flags[kept]
    )
    return table.noting(*feedback.notes).without(~kept, "Rows of other events, left out"), feedback


def _listed_items(
    table: Table, found: LogColumns, feedback: Feedback | None, known: KnownItems
) -> tuple[choices.IdLists, choices.IdLists]:
    if found.slate and not found.item and not feedback:
        return choices.marked_items(table, found.slate)
    clicked = choices.clicked_items(table, found.item, known) if found.item else choices.no_lists(table)
    return clicked, choices.listed_items(table, found.slate) if found.slate else choices.no_lists(table)


def _earlier_clicks(
    table: Table, found: LogColumns, users: Cells, order: Rows, notes: list[str]
) -> tuple[Rows, choices.IdLists]:
    """From each user's earliest row, since a later one may hold clicks that are still to be predicted."""
    if found.history:
        first_rows = order[distinct(users[order])[0]]
        try:
            return first_rows, choices.listed_items(table.take(first_rows), found.history)
        except ValueError as error:
            _pass_over_history(table, found, error, notes)
    return order[:0], choices.no_lists(table.take(order[:0]))


def _pass_over_history(table: Table, found: LogColumns, error: ValueError, notes: list[str]) -> None:
    """A column of that name may be anything, except in MIND's form."""
    if table.layout or not found.item:
        raise error
    notes.append(f"Passed over the column history ({error}).")


def _events(
    table: Table,
    found: LogColumns,
    users: Cells,
    items: Cells,
    slates: Cells,
    kinds: NDArray[np.int8],
    feedback: Feedback | None,
) -> Cells:
    """One for each row: None if its items are unknown, and False if it has no click and no slate."""
    outcomes = (kinds == Kind.CLICK).astype(object)
    if feedback and not found.item:
        outcomes = as_cells([each] if each else each for each in outcomes)
    if feedback and feedback.flags is not None:
        outcomes = np.where(are_none(feedback.flags), outcomes, feedback.flags)
    events = np.empty(len(table), object)
    for row, (user, clicked, members, outcome) in enumerate(zip(users, items, slates, outcomes, strict=True)):
        if clicked or members:
            try:
                events[row] = choices.event_of(user, clicked, members, outcome)
            except ValueError as error:
                raise table.error(row, str(error)) from None
        elif found.item and str(table.cells(found.item)[row]).strip() == "[]":
            events[row] = False  # a visit with no click
        else:
            both = f", and so is {found.slate}" if found.item and found.slate else ""
            raise table.error(row, f"{found.item or found.slate} is missing{both}")
    events[(kinds == Kind.DISLIKE) & ~are_none(events)] = False
    return events


def _in_order(
    events: Cells, order: Rows, found: LogColumns, feedback: Feedback | None, clock: Clock
) -> tuple[Rows, list[Event]]:
    """The events, with rows for single items joined into slates, and the row that gives each its time."""
    rows = order[np.fromiter(map(bool, events), bool)[order]]
    if found.time is None:
        singles = [(row, Event(events[row].user, item)) for row in rows for item in events[row].clicks]
        return np.array([row for row, _ in singles], np.intp), [event for _, event in singles]
    if not feedback or (feedback.are_events and not (feedback.kinds == Kind.SHOWN).any()):
        return rows, events[rows].tolist()
    entries, keys = list(zip(rows.tolist(), events[rows], strict=True)), clock.keys.tolist()
    if feedback.are_events:
        showings = [entry for entry in entries if entry[1].item is None]
        clicks = [entry for entry in entries if entry[1].item is not None]
        both = sorted(
            [*(showings if found.slate else slates_by_moment(showings, keys)), *clicks],
            key=lambda entry: keys[entry[0]],
        )
        entries = join_clicks_to_slates(both, None if clock.seconds is None else clock.seconds.tolist())
    elif not found.slate and feedback.flags is None:
        entries = list(slates_by_moment(entries, keys))
    return np.array([row for row, _ in entries], np.intp), [event for _, event in entries]


def _dislikes(
    users: Cells, items: Cells, kinds: NDArray[np.int8], order: Rows, event_rows: Rows, clock: Clock
) -> list[Dislike]:
    rows = order[kinds[order] == Kind.DISLIKE]
    after = clock.keys[event_rows].searchsorted(clock.keys[rows], "right").tolist()
    times = [None] * len(rows) if clock.seconds is None else clock.seconds[rows].tolist()
    return [
        Dislike(users[row], item, count, time)
        for row, count, time in zip(rows, after, times, strict=True)
        for item in items[row]
        if item is not None
    ]


def _roles(found: LogColumns, clock: Clock, feedback: Feedback | None, has_histories: bool) -> str:
    outcome = feedback.column if feedback else "none" if found.item else f"the -1 and -0 in {found.slate}"
    return (
        f"Log users: {found.user}; items: {found.item or found.slate}; times: {clock.column}; "
        f"slates: {found.slate or 'none'}; outcomes: {outcome}; histories: "
        f"{found.history if has_histories else 'none'}."
    )
