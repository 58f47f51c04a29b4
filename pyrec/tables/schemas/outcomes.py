"""Find the columns of a log that say what kind of feedback each row is, by their names or by their values."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrec.tables.schemas.declared import CLICK_NAMES, DISLIKED, OUTCOME
from pyrec.tables.schemas.feedback import CLICK_TIME, WAYS_OUT, Chosen
from pyrec.tables.schemas.kinds import FLAGS, KINDS, TELLING, Kind, is_true, kind_of, usual_word, word_of
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Table, column_key

# Under such a name, flags or a few known words may say which rows are clicks.
_SUSPECT = re.compile(
    r".*(click|label|outcome|event|action|engage|feedback|respon|reward|target|convert|conversion|vote|thumb).*"
    r"|y|(is|was|has)?(read|opened|viewed|liked?|selected|chosen|tapped|skipped|ignored|positive|relevant)"
    r"|type|kind|status|result|activity|verb"
)
_OF_OPINIONS = re.compile(r"(user)?(feedback|reaction|vote|thumbs?|opinion|rating|sentiment)")
_MOST_OPINIONS = 8  # a column with more different words holds comments, or names


def find_outcomes(table: Table, name: str | None, chosen: Chosen, taken: Collection[str | None]) -> list[str]:
    """The column `name`, none if it is empty, or those that are found and not `taken` if it is None."""
    if name is not None:
        return [column_of(table, OUTCOME, name)] if name else []
    taken = [*taken, *DISLIKED.find_all(table)]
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
            f"if it does, give --outcome-column {doubtful}, {WAYS_OUT}"
        )
    return []


def find_dislikes(table: Table, taken: Collection[str | None]) -> dict[str, NDArray[np.bool_]]:
    """The rows that each other column marks as disliked, if it marks any."""
    marks, flagged = {}, set(DISLIKED.find_all(table))
    for column in table.all_columns:
        if column not in taken and (column in flagged or _holds_kinds(table, column, Chosen())):
            is_dislike = is_true if column in flagged else lambda cell: kind_of(cell) is Kind.DISLIKE
            marks[column] = table.where(column, is_dislike)
    return {column: rows for column, rows in marks.items() if rows.any()}


def _texts(cells: Iterable[Any]) -> set[str]:
    return {cell for cell in cells if isinstance(cell, str) and cell.strip()}


def _holds_kinds(table: Table, column: str, chosen: Chosen) -> bool:
    """By its values: "search" and "display" may be where a reader came from, but "dislike" cannot."""
    named = {word for word in chosen.kinds() if not word.lstrip("-").isdigit()}
    sample = _texts(table.sample(column))
    known = [cell for cell in sample if usual_word(cell) or word_of(cell) in named]
    if not known or not (len(sample) <= max(2 * len(known), _MOST_OPINIONS) or _SUSPECT.fullmatch(column_key(column))):
        return False
    values = _texts(table.cells(column))
    telling = {KINDS[word] for word in map(usual_word, values) if word in TELLING}
    is_named = bool(named.intersection(map(word_of, values)))
    return is_named or bool(telling & {Kind.SHOWN, Kind.DISLIKE}) or (bool(telling) and len(values) > 1)


def _may_be_outcomes(table: Table, column: str) -> bool:
    key, sample = column_key(column), table.sample(column)
    is_of_opinions = _OF_OPINIONS.fullmatch(key) and all(isinstance(cell, str) and cell[0].isalpha() for cell in sample)
    if not (is_of_opinions or CLICK_TIME.fullmatch(key) or all(word_of(cell) in ("", *FLAGS) for cell in sample)):
        return False
    words = set(map(word_of, table.distinct(column)[0].cells(column)))
    if CLICK_TIME.fullmatch(key):
        return "" in words and len(words) > 1
    if is_of_opinions:
        return 1 < len(words - {""}) <= _MOST_OPINIONS and max(map(len, words)) < 20
    return len(words) > 1 and words <= {"", *FLAGS} and (bool(_SUSPECT.fullmatch(key)) or words == {"1", "-1"})
