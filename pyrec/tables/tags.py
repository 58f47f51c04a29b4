"""What a cell of tags means, in a file and over HTTP alike."""

import re

from pyrec.tables.ids import quoted_members
from pyrec.tables.table import is_missing, shown

_PRINTED_LIST = re.compile(r"""\[\s*(['"]|]$)""")


def tags_in(cell: object) -> list[str]:
    """Of a list, a list of strings as JSON or Python prints it, or tags with | between them. Each comes once."""
    try:
        members = _members(cell)
        if any(isinstance(member, dict | list | tuple | bytes) for member in members):
            raise ValueError("a member is not a tag")
    except (ValueError, SyntaxError):
        raise ValueError(f"{shown.repr(cell)} is not a list of tags such as ['a', 'b']") from None
    return list(dict.fromkeys(str(tag).strip() for tag in members if not is_missing(tag)))


def _members(cell: object) -> list[object]:
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    text = cell.strip()
    return quoted_members(text[1:].removesuffix("]")) if _PRINTED_LIST.match(text) else [*text.split("|")]
