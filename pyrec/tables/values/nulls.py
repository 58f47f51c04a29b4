"""How databases, analytics tools, R and pandas write a missing value as a word."""

import re

from pyrec.tables.table import is_missing

_NULLS = frozenset(("NULL", "null", "(null)", "\\N", "NaN", "nan", "NaT", "<NA>", "#N/A", "undefined", "(not set)"))
# As text or as a tag, these may be meant: NA is also North America.
_NO_VALUE = frozenset(
    (*map(str.lower, _NULLS), "na", "n/a", "n.a.", "#na", "none", "nil", "<nil>", "(none)", "-", "--", "?")
)
_NOBODY = frozenset(
    (
        "anonymous",
        "anon",
        "guest",
        "unknown",
        "(unknown)",
        "(anonymous)",
        "anonymoususer",
        "not set",
        "[deleted]",
        "false",
    )
)
_NAMES = ("Nan", "Nil", "Na")  # of people
_ZERO_DATE = re.compile(r"(0000-00-00|0001-01-01|\w+, 30 Nov -0001)([ T]00:00(:00(\.0+)?)?( ?(Z|UTC|\+00(:?00)?))?)?")


def is_null(cell: object) -> bool:
    """Whether a cell of text or of tags is missing."""
    return is_missing(cell) or (isinstance(cell, str) and cell.strip() in _NULLS)


def is_no_value(cell: object) -> bool:
    """Whether a cell that should be an id, a number or a date is missing."""
    return is_missing(cell) or (
        isinstance(cell, str) and (text := cell.strip()).lower() in _NO_VALUE and text not in _NAMES
    )


def is_nobody(cell: object) -> bool:
    return is_no_value(cell) or (isinstance(cell, str) and cell.strip().lower() in _NOBODY)


def is_zero_date(cell: object) -> bool:
    """What MySQL, PHP, Go and .NET write for a time that was never set."""
    return bool(_ZERO_DATE.fullmatch(str(cell).strip()))
