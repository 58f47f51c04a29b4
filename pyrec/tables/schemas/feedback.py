"""Find the column of a log that says what kind of feedback each row is, and read it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.tables.schemas.declared import CLICK_NAMES, COUNT_NAMES, EVENT_NAMES, OUTCOME
from pyrec.tables.schemas.kinds import FLAGS, Kind, kind_of, word_of
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Cells, Table, as_cells, column_key, distinct, shown

# Flags under such a name may say which rows are clicks, or something else.
_SUSPECT = re.compile(
    r".*(click|label|outcome|event|action|engage|feedback|respon|reward|target|convert|conversion|vote|thumb).*"
    r"|y|(is|was|has)?(read|opened|viewed|liked|selected|chosen|tapped|skipped|ignored|positive|relevant)"
    r"|type|kind|status|result|activity|verb"
)
_CLICK_TIME = re.compile(r"click(ed)?(at|time|timestamp|ts|date)")
_ANSWER = re.compile("skip|ignore|miss|no[nt]?click|unclicked")
_WAYS_OUT = "or give --no-outcome if every row is a click"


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


def find_outcomes(table: Table, name: str | None, chosen: Chosen, taken: Collection[str | None]) -> list[str]:
    """The column `name`, none if it is empty, or those that are found and not `taken` if it is None."""
    if name is not None:
        return [column_of(table, OUTCOME, name)] if name else []
    usual = list(OUTCOME.find_all(table, taken))
    flagged = [column for column in usual if column_key(column) in map(column_key, CLICK_NAMES)]
    free = [column for column in table.all_columns if column not in taken]
    if columns := flagged[:1] or usual or [column for column in free if _holds_kinds(table, column, chosen)]:
        return columns
    if any(chosen):
        raise ValueError(f"{table.path}: --click-value needs a column of outcomes; name it with --outcome-column")
    if doubtful := next((column for column in free if _may_be_outcomes(table, column)), None):
        raise ValueError(
            f"{table.path}: the column {doubtful!r} may say which rows are clicks; "
            f"if it does, give --outcome-column {doubtful}, {_WAYS_OUT}"
        )
    return []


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


def _holds_kinds(table: Table, column: str, chosen: Chosen) -> bool:
    """By its values: "search" and "display" alone may be where a reader came from, but "dislike" cannot."""
    named, is_suspect = chosen.kinds(), _SUSPECT.fullmatch(column_key(column))

    def kinds_in(cells: Collection[Any]) -> Counter[Kind | None]:
        counts = Counter[Kind | None]()
        for cell, count in Counter(cell for cell in cells if isinstance(cell, str) and cell).items():
            counts[kind_of(cell) if cell.isdigit() else named.get(word_of(cell), kind_of(cell))] += count
        return counts

    sampled = kinds_in(table.sample(column))
    if not sampled.keys() - {None} or (not is_suspect and 2 * sampled[None] > sampled.total()):
        return False
    kinds = kinds_in(table.cells(column)).keys() - {None}
    is_telling = (
        bool(kinds & {Kind.CLICK, Kind.VIEW, Kind.APPROVAL})
        and len(kinds) > 1
        and (is_suspect or kinds != {Kind.APPROVAL, Kind.OTHER})
    )
    return bool(
        is_telling or Kind.DISLIKE in kinds or (is_suspect and (Kind.SHOWN in kinds or (named and Kind.CLICK in kinds)))
    )


def _may_be_outcomes(table: Table, column: str) -> bool:
    is_suspect = _SUSPECT.fullmatch(key := column_key(column))
    if not _CLICK_TIME.fullmatch(key) and not all(word_of(cell) in ("", *FLAGS) for cell in table.sample(column)):
        return False
    words = set(map(word_of, table.distinct(column)[0].cells(column)))
    if _CLICK_TIME.fullmatch(key):
        return "" in words and len(words) > 1
    return len(words) > 1 and words <= {"", *FLAGS} and (bool(is_suspect) or words == {"1", "-1"})


def _read(table: Table, column: str, chosen: Chosen) -> Feedback:
    values, places = table.distinct(column)
    cells = [
        re.findall(r"[^][,\s]+", cell) if isinstance(cell, str) and cell.startswith("[") else cell
        for cell in values.cells(column)
    ]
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
        if _CLICK_TIME.fullmatch(key) or (is_count and word.isdigit()):
            return Kind.SHOWN if word in ("", "0") else Kind.CLICK
        return FLAGS.get(word, kind_of(cell))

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
                f"another column with --outcome-column, {_WAYS_OUT}",
            )
    return [settled.get(kind, kind) for kind in kinds if kind is not None]


def _notes(column: str, meanings: list[tuple[str, Kind]]) -> list[str]:
    titles = {Kind.CLICK: "clicks", Kind.SHOWN: "shown", Kind.DISLIKE: "dislikes", Kind.OTHER: "left out"}
    groups = {title: [value for value, each in meanings if each is kind][:12] for kind, title in titles.items()}
    parts = [f"{title}: {', '.join(map(shown.repr, values))}" for title, values in groups.items() if values]
    return [f"Of the column {column}, {'; '.join(parts)}."] * bool(parts)
