"""Read the column of a log that says what kind of feedback each row is."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.tables.schemas.declared import COUNT_NAMES, EVENT_NAMES
from pyrec.tables.schemas.kinds import FLAGS, Kind, kind_of, word_of
from pyrec.tables.table import Cells, Table, as_cells, column_key, distinct, shown
from pyrec.tables.values.structures import as_list

CLICK_TIME = re.compile(r"click(ed)?(at|time|timestamp|ts|date)")
_ANSWER = re.compile("skip|ignore|miss|no[nt]?click|unclicked|notread|unread")
_OF_OPINIONS = re.compile("feedback|react|vote|thumb")  # there, a negative is a dislike
WAYS_OUT = "or give --no-outcome if every row is a click"


class Chosen(NamedTuple):
    """The values that the user has named as each kind."""

    clicks: Sequence[str] = ()
    showings: Sequence[str] = ()
    dislikes: Sequence[str] = ()

    def kinds(self) -> dict[str, Kind]:
        return {word_of(value): Kind(kind) for kind, values in enumerate(self) for value in values}


class Feedback(NamedTuple):
    column: str
    kinds: NDArray[np.int8]  # of each row: a click, a showing, a dislike or another event
    flags: Cells | None  # where a row has a list, whether each item of its slate was clicked
    are_events: bool  # a click is a row of its own, after the row that showed its item
    notes: Sequence[str] = ()


def names_events(table: Table, column: str) -> bool:
    """Whether its values are words, and not flags."""
    return any(isinstance(cell, str) and _is_word(word_of(cell)) for cell in table.sample(column))


def read_feedback(table: Table, columns: Sequence[str], chosen: Chosen) -> Feedback:
    """Several columns must agree."""
    first, *others = (_read(table, column, chosen) for column in columns)
    for other in others:
        if (other.kinds != first.kinds).any():
            raise ValueError(
                f"{table.path}: the columns {first.column!r} and {other.column!r} disagree on which rows are clicks; "
                "choose one with --outcome-column"
            )
    return first


def _is_word(word: str) -> bool:
    return word[:1].isalpha() and word not in FLAGS


def _read(table: Table, column: str, chosen: Chosen) -> Feedback:
    values, places = table.distinct(column)
    cells = [cell if (listed := as_list(cell)) is None else listed for cell in values.cells(column)]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    sizes = np.fromiter(map(len, lists), np.intp)
    members = as_cells(member for each in lists for member in each)
    firsts, member_places = distinct(members)
    meanings = _meanings(values, column, members[firsts], np.arange(len(lists)).repeat(sizes)[firsts], chosen)
    member_kinds, starts = np.array(meanings, np.int8)[member_places], sizes.cumsum() - sizes
    is_list = np.array([isinstance(cell, list) for cell in cells], bool)
    kinds, flags = np.full(len(cells), Kind.CLICK, np.int8), None
    kinds[~is_list] = member_kinds[starts[~is_list]]
    if is_list.any():
        clicked = np.split(member_kinds == Kind.CLICK, starts[1:])
        flags = as_cells(each.tolist() if listed else None for each, listed in zip(clicked, is_list, strict=True))[
            places
        ]
    worded = [
        (str(cell), kind) for cell, kind in zip(members[firsts], meanings, strict=True) if _is_word(word_of(cell))
    ]
    # Flags, and words such as click and skip, say what came of a showing. Other words are events of their own.
    are_events = column_key(column) in map(column_key, EVENT_NAMES) or (
        bool(worded) and not any(_ANSWER.match(word_of(cell)) for cell, _ in worded)
    )
    return Feedback(column, kinds[places], flags, are_events, _notes(column, worded))


def _meanings(table: Table, column: str, cells: Cells, rows: NDArray[np.intp], chosen: Chosen) -> list[Kind]:
    """Of each distinct value, which first comes in its entry of `rows`."""
    key, named, words = column_key(column), chosen.kinds(), list(map(word_of, cells))
    if absent := named.keys() - set(words):
        raise ValueError(f"{table.path}: no row has {shown.repr(min(absent))} as its {column}")
    is_count = key in map(column_key, COUNT_NAMES)
    by_numbers = bool(chosen.clicks) and not any(map(_is_word, named))

    def known(cell: Any, word: str) -> Kind | None:
        if word in named or by_numbers:
            return named.get(word, Kind.SHOWN)
        if CLICK_TIME.fullmatch(key) or (is_count and word.isdigit()):
            return Kind.SHOWN if word in ("", "0") else Kind.CLICK
        is_against = word in ("-1", "negative") and _OF_OPINIONS.search(key)
        return Kind.DISLIKE if is_against else FLAGS.get(word, kind_of(cell))

    kinds = list(map(known, cells, words))
    if chosen.clicks:
        # Beside a click, a view is of the link. Beside a purchase, it is of the page.
        view = Kind.SHOWN if Kind.CLICK in map(kind_of, chosen.clicks) else Kind.OTHER
        settled = {Kind.VIEW: view, Kind.SHOWN: Kind.SHOWN, Kind.DISLIKE: Kind.DISLIKE}
        return [
            named.get(word, Kind.OTHER if kind is None else settled.get(kind, Kind.OTHER))
            for word, kind in zip(words, kinds, strict=True)
        ]
    has_clicks, has_views = Kind.CLICK in kinds, Kind.VIEW in kinds
    settled = {Kind.APPROVAL: Kind.OTHER if has_clicks or has_views else Kind.CLICK, Kind.VIEW: Kind.CLICK}
    for cell, row, kind in zip(cells, rows, kinds, strict=True):
        if kind is None or (kind is Kind.VIEW and has_clicks):
            raise table.error(
                row,
                f"{column} {shown.repr(cell)} is not 1, 0, true, false, click or impression, so it is unclear "
                "whether the row is "
                f"a click. Its values include {shown.repr(cells[:6].tolist())}; name each that is a click with "
                "--click-value, or "
                f"another column with --outcome-column, {WAYS_OUT}",
            )
    return [settled.get(kind, kind) for kind in kinds if kind is not None]


def _notes(column: str, meanings: list[tuple[str, Kind]]) -> list[str]:
    titles = {Kind.CLICK: "clicks", Kind.SHOWN: "shown", Kind.DISLIKE: "dislikes", Kind.OTHER: "left out"}
    groups = {title: [value for value, each in meanings if each is kind][:12] for kind, title in titles.items()}
    parts = [f"{title}: {', '.join(map(shown.repr, values))}" for title, values in groups.items() if values]
    return [f"Of the column {column}, {'; '.join(parts)}."] * bool(parts)
