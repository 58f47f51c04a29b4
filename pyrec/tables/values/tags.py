"""What a cell of tags means, in a file and over HTTP alike."""

import re
from typing import Any

from pyrec.tables.table import is_missing, shown
from pyrec.tables.values.structures import as_structure, quoted_members

_PRINTED_LIST = re.compile(r"""\[\s*(['"]|]$)""")
_BRACKETED = re.compile(
    r"\{(.*)}|\[([^][,]*+,[^][]*+|[0-9]+)]", re.DOTALL
)  # as PostgreSQL, Spark and Java print a list
# Drupal and PostgreSQL quote a tag that holds a comma, and WooCommerce escapes the comma.
_MEMBER = re.compile(r'\s*+"([^"]*)"\s*(?![^,;])|((?:\\,|&#?\w+;|[^,;\uff0c\u3001])+)')
_WRAPPERS = ("attributes", "fields", "node")  # of Strapi, Contentful and GraphQL
_NAME_FIELDS = ("name", "term", "label", "title", "value", "slug")


def tags_in(cell: object, *, may_be_one: bool = False) -> list[str]:
    """Of a list, a printed list, or text with |, or else commas or semicolons, between the tags. Each comes once.

    With `may_be_one`, text such as "Arts, Books" is also a tag as a whole, so a filter holds whichever was meant.
    """
    try:
        members = list(map(_name, _members(as_structure(cell), may_be_one)))
    except (ValueError, SyntaxError):
        raise ValueError(f"{shown.repr(cell)} is not a list of tags such as ['a', 'b']") from None
    return list(dict.fromkeys(str(tag).strip() for tag in members if not is_missing(tag)))


def _members(cell: object, may_be_one: bool) -> list[object]:
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if _PRINTED_LIST.match(text := cell.strip()):
        return quoted_members(text[1:].removesuffix("]"))
    if "|" in text:
        return [*text.split("|")]
    if _BRACKETED.fullmatch(text):
        text, may_be_one = text[1:-1], False
    parts = [quoted or bare.replace("\\,", ",") for quoted, bare in _MEMBER.findall(text)]
    return [text, *parts] if may_be_one and re.search("[,;] ", text) else parts


def _name(tag: Any) -> Any:
    if isinstance(tag, dict):
        tag = next((tag[field] for field in _WRAPPERS if isinstance(tag.get(field), dict)), tag)
        tag = next((tag[field] for field in _NAME_FIELDS if field in tag), tag)
    if isinstance(tag, dict | list | tuple | bytes):
        raise ValueError("a member is not a tag")
    return tag
