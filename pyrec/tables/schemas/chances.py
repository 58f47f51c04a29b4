"""Read a log of shown slates with the chance that each item had: a row for each slate, or for each item shown."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyrec.base.ids import Id
from pyrec.tables.formats.service_log import unseen_rows
from pyrec.tables.schemas.declared import (
    CHANCE,
    CONDITIONAL_NAMES,
    ITEM,
    OUTCOME,
    POSITION,
    SLATE,
    SLATE_ID,
    TIME,
    USER,
)
from pyrec.tables.schemas.events import check_slate
from pyrec.tables.schemas.feedback import Chosen, read_feedback
from pyrec.tables.schemas.kinds import Kind
from pyrec.tables.schemas.outcomes import find_outcomes
from pyrec.tables.schemas.readers import read_readers
from pyrec.tables.schemas.roles import Named, Role, column_of
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.values.clock import read_clock
from pyrec.tables.values.ids import id_column, id_lists

_CLICKED_NAMES = ("clicked", "click", "clicks", "clicked_id", "clicked_ids", "clicked_item", "clicked_items")
MAX_PLACES = 100
LEAST_CHANCE = 1e-30  # so that a weight's square is finite


class Showing(NamedTuple):
    """A slate, or the part of it that was logged."""

    row: int
    places: Sequence[int]  # from 0
    items: Sequence[Id]
    chances: Sequence[float]
    clicked: Sequence[Id]


@dataclass(frozen=True, eq=False)
class ChanceLog:
    """An entry for each slate, oldest first."""

    table: Table
    showings: list[Showing]
    users: list[Id | None]
    times: list[float] | None  # seconds since the epoch
    held_out: list[bool]  # it was the most read box of a holdout
    unseen: list[bool]
    conditional: bool  # chances are given the places before, and not each place's own
    notes: list[str]


def read_chances(
    table: Table,
    named: Named,
    *,
    kind: str | None = None,
    time_format: str | None = None,
    click_values: Sequence[str] = (),
) -> ChanceLog:
    """`kind` is "conditional" or "marginal". By default, lists and a column named chance are conditional."""
    if kind not in (None, "conditional", "marginal"):
        raise ValueError(f"chances must be 'conditional' or 'marginal', not {kind!r}")
    chance = _find(table, named, CHANCE)
    if chance is None:
        raise ValueError(
            f"{table.path}: cannot tell, since the log has no propensities: no column, such as chances or "
            "propensity_score, has the chance that each item had of being shown. Name one with --chance-column, "
            "log with `pyrec serve --log`, or rank methods with `pyrec replay`"
        )
    user, time, slate = (_find(table, named, role) for role in (USER, TIME, SLATE))
    readers, notes = read_readers(table, user) if user else (None, [])
    users = [None] * len(table) if readers is None else readers.tolist()
    clock = read_clock(table, time, time_format, may_join=named.get(TIME) is None)
    keys = clock.keys.tolist()
    conditional = kind == "conditional" if kind else bool(slate) or chance in CONDITIONAL_NAMES
    if slate:
        showings = list(_listed(table, named, slate, chance, click_values))
    else:
        moments = [None if who is None or not time else (who, key) for who, key in zip(users, keys, strict=True)]
        showings = list(_gathered(table, named, chance, moments, click_values))
    if not showings:
        raise ValueError(f"{table.path}: every slate is empty")
    for showing in showings:
        _check(table, showing, conditional)
    showings.sort(key=lambda showing: keys[showing.row])

    rows, unseen = [showing.row for showing in showings], unseen_rows(table)
    arms = table.cells("arm") if table.find("arm") else [None] * len(users)
    meaning = "conditional" if conditional else "marginal"
    return ChanceLog(
        table,
        showings,
        [users[row] for row in rows],
        None if clock.seconds is None else clock.seconds[rows].tolist(),
        [arms[row] == "most_read" for row in rows],
        unseen[rows].tolist(),
        conditional,
        [
            f"Log users: {user or 'none'}; times: {clock.column}; chances: {chance} ({meaning}).",
            *table.notes,
            *notes,
            *clock.notes,
        ],
    )


def _find(table: Table, named: Named, role: Role) -> str | None:
    return column_of(table, role, named[role]) if named.get(role) else role.find(table)


def _listed(table: Table, named: Named, slate: str, chance: str, click_values: Sequence[str]) -> Iterator[Showing]:
    slates, chances = id_lists(table, slate), table.cells(chance)
    if flags := _find(table, named, OUTCOME) if named.get(OUTCOME) else table.find("labels", "label"):
        clicks = list(_flagged(table, flags, slates, click_values))
    else:
        clicks = id_lists(table, column_of(table, ITEM, named.get(ITEM) or table.find(*_CLICKED_NAMES)))
    for row, (items, cell, clicked) in enumerate(zip(slates, chances, clicks, strict=True)):
        members = re.findall(r"[^][(),;|\s]+", cell) if isinstance(cell, str) else cell
        members = members if isinstance(members, list) else [] if is_missing(cell) else [cell]
        if len(members) != len(items):
            raise table.error(row, f"{chance} has {len(members)} chance(s) for {len(items)} items; each needs its own")
        spelled = {str(item): item for item in items} if clicked else {}
        chosen = [spelled.get(str(item), item) for item in clicked if item not in (-1, "-1")]
        if items:
            numbers = [_chance(table, row, chance, member) for member in members]
            yield Showing(row, range(len(items)), items, numbers, list(dict.fromkeys(chosen)))


def _flagged(table: Table, column: str, slates: list[list[Id]], click_values: Sequence[str]) -> Iterator[list[Id]]:
    feedback = read_feedback(table, [column], Chosen(click_values))
    for row, items in enumerate(slates):
        listed = None if feedback.flags is None else feedback.flags[row]
        flags = [feedback.kinds[row] == Kind.CLICK] if listed is None else listed
        if len(flags) != len(items):
            raise table.error(row, f"there are {len(flags)} outcome(s) for {len(items)} items")
        yield [item for item, flag in zip(items, flags, strict=True) if flag]


def _gathered(
    table: Table, named: Named, chance: str, moments: Sequence[object], click_values: Sequence[str]
) -> Iterator[Showing]:
    """Rows are one slate if they share its id, or else a user and a time."""
    item = column_of(
        table, ITEM, named.get(ITEM) or ITEM.find(table, taken=[table.find(*_CLICKED_NAMES)]) or table.find("action")
    )
    position, chosen = _find(table, named, POSITION), Chosen(click_values)
    outcomes = find_outcomes(table, named.get(OUTCOME) or table.find("reward"), chosen, [item, chance])
    if not outcomes or (feedback := read_feedback(table, outcomes, chosen)).are_events or feedback.flags is not None:
        raise ValueError(f"{table.path}: each shown item needs a 1 or 0 for its click; name them with --outcome-column")
    items = id_column(table, item)
    chances = [_chance(table, row, chance, cell) for row, cell in enumerate(table.cells(chance))]
    places = _places(table, position) if position else None
    if slate_id := SLATE_ID.find(table):
        moments = id_column(table, slate_id)
    slates: dict[object, list[int]] = {}
    for row, moment in enumerate(moments):
        slates.setdefault((row,) if moment is None else moment, []).append(row)
    for rows in slates.values():
        rows.sort(key=places.__getitem__ if places else None)
        taken = [places[row] for row in rows] if places else range(len(rows))
        if len(set(taken)) < len(rows):
            raise table.error(rows[-1], f"its slate has two rows of one {position}; tell slates apart by a slate_id")
        clicked = [items[row] for row in rows if feedback.kinds[row] == Kind.CLICK]
        yield Showing(min(rows), taken, [items[row] for row in rows], [chances[row] for row in rows], clicked)


def _places(table: Table, column: str) -> list[int]:
    """They count from 1, unless there is a 0."""
    numbers = [_number(cell) for cell in table.cells(column)]
    for row, number in enumerate(numbers):
        if not (0 <= number <= MAX_PLACES and number.is_integer()):
            cell = shown.repr(table.cells(column)[row])
            raise table.error(row, f"{column} {cell} is not a whole number from 0 to {MAX_PLACES}")
    first = min(1, *numbers)
    return [int(number - first) for number in numbers]


def _number(cell: Any) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _chance(table: Table, row: int, column: str, cell: Any) -> float:
    if not LEAST_CHANCE <= (number := _number(cell)) <= 1 + 1e-6:
        raise table.error(row, f"{column} {shown.repr(cell)} is not a chance above 0 and at most 1")
    return min(number, 1.0)


def _check(table: Table, showing: Showing, conditional: bool) -> None:
    row, places, items, _, clicked = showing
    if len(items) > MAX_PLACES:
        raise table.error(row, f"the slate has more than {MAX_PLACES} items")
    try:
        check_slate(items, clicked)
    except ValueError as error:
        raise table.error(row, str(error)) from None
    if conditional and places[-1] >= len(items):
        raise table.error(row, "its slate lacks a place, which conditional chances need; see --chances")
