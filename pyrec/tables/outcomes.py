"""Find the column of a log that says whether a row's item was clicked, and read it."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pyrec.tables.table import Table, column_key, is_missing, shown

CLICK_NAMES = ("clicked", "click", "is_click", "is_clicked", "has_clicked", "was_clicked")
COUNT_NAMES = ("clicks", "click_count", "n_clicks", "num_clicks")
LABEL_NAMES = ("label", "labels", "outcome")
EVENT_NAMES = (
    *("event_type", "event", "event_name", "action", "action_type", "interaction", "interaction_type"),
    *("behavior", "behavior_type", "behaviour", "behaviour_type"),
)
# These may mean something else, so their cells decide.
_SUSPECT = re.compile(
    r".*(click|label|outcome|event|action|engage|feedback|respon|reward|target|convert|conversion).*"
    r"|y|(is|was|has)?(read|opened|viewed|liked|selected|chosen|tapped|skipped|ignored|positive|relevant)"
    r"|type|kind|status|result|activity|verb"
)
_CLICK_TIME = re.compile(r"click(ed)?(at|time|timestamp|ts|date)")

_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "-1", "false", "f", "no", "n"), False
)
_CLICKS = ("click", "clicked", "tap", "open", "opened", "read", "pageview", "selectitem", "selectcontent", "positive")
_SHOWINGS = (
    *("impression", "imp", "shown", "show", "display", "displayed", "exposure", "expose", "inview", "served"),
    *("skip", "skipped", "ignore", "ignored", "noclick", "nonclick", "notclicked", "viewitemlist", "negative"),
)
_WORDS = dict.fromkeys(_CLICKS, True) | dict.fromkeys(_SHOWINGS, False)
_WAYS_OUT = "or give --no-outcome if every row is a click"


class Outcomes(NamedTuple):
    column: str
    clicked: list[bool | list[bool]]  # for each row; a list has an entry for each item of the row's slate
    are_events: bool  # a click is a row of its own, after the row that showed its item


def read_outcomes(
    table: Table, name: str | None, click_values: Sequence[str], taken: Collection[str]
) -> Outcomes | None:
    """From the column `name`, from none if it is empty, or from a usual one that is not `taken` if it is None."""
    if name is not None:
        return _read(table, table.column(name), click_values) if name else None
    free = {column_key(column): column for column in table.names if column not in taken}

    def among(*names: str) -> list[str]:
        return [table.column(free[key]) for key in map(column_key, names) if key in free]

    usual = among(*CLICK_NAMES)[:1] or among(*COUNT_NAMES, *LABEL_NAMES, *EVENT_NAMES)
    if not usual:
        if click_values:
            raise ValueError(f"{table.path}: --click-value needs a column of outcomes; name it with --outcome-column")
        for column in among(*filter(_SUSPECT.fullmatch, free)):
            if _looks_like_outcomes(table, column):
                raise ValueError(
                    f"{table.path}: the column {column!r} may say which rows are clicks; "
                    f"if it does, give --outcome-column {column}, {_WAYS_OUT}"
                )
        return None
    first, *others = (_read(table, column, click_values) for column in usual)
    for other in others:
        if other.clicked != first.clicked:
            raise ValueError(
                f"{table.path}: the columns {first.column!r} and {other.column!r} disagree on which rows are clicks; "
                "choose one with --outcome-column"
            )
    return first


def _word(cell: Any) -> str:
    """So that True and "true" are one, as are 1.0 and "1", and "Page View" and "page_view"."""
    text = "" if is_missing(cell) else str(float(cell) if isinstance(cell, Decimal) else cell).strip()
    return re.sub(r"[.,]0+$", "", text) if re.fullmatch(r"-?[\d.,]+", text) else column_key(text)


def _looks_like_outcomes(table: Table, column: str) -> bool:
    words = set(map(_word, table.frame[column]))
    if _CLICK_TIME.fullmatch(column_key(column)):
        return "" in words and len(words) > 1
    return (
        (len(words) > 1 and words <= {"", *_FLAGS}) or bool(words.intersection(_SHOWINGS)) or {"view", "click"} <= words
    )


def _read(table: Table, column: str, click_values: Sequence[str]) -> Outcomes:
    key, chosen = column_key(column), set(map(_word, click_values))
    counts = key in map(column_key, COUNT_NAMES)
    cells = table.frame[column].tolist()
    words: dict[str, str] = {}

    def meaning(row: int, cell: Any) -> bool:
        if (word := words.get(text := str(cell))) is None:
            word = words[text] = _word(cell)
        if chosen:
            return word in chosen
        if _CLICK_TIME.fullmatch(key) or (counts and word.isdigit()):
            return word not in ("", "0")
        if (clicked := _FLAGS.get(word, _WORDS.get(word))) is None:
            raise table.error(
                row,
                f"{column} {shown.repr(cell)} is not 1, 0, true, false, click or impression, so it is unclear whether "
                "the row is a click; name each value that is one with --click-value, or another column with "
                f"--outcome-column, {_WAYS_OUT}",
            )
        return clicked

    def of_cell(row: int, cell: Any) -> bool | list[bool]:
        members = re.findall(r"[^][,\s]+", cell) if isinstance(cell, str) and cell.startswith("[") else cell
        return [meaning(row, member) for member in members] if isinstance(members, list) else meaning(row, cell)

    clicked = [of_cell(row, cell) for row, cell in enumerate(cells)]
    if absent := chosen.difference(words.values()):
        raise ValueError(f"{table.path}: no row has {shown.repr(min(absent))} as its {column}")
    are_events = key in map(column_key, EVENT_NAMES) or "impression" in words.values()
    return Outcomes(column, clicked, are_events)
