"""What the page's address asks for."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from pyrec.base.ids import Id
from pyrec.serve.errors import Refusal

SPANS = {"hour": 60, "day": 24 * 60, "week": 7 * 24 * 60}  # minutes
KINDS = {"either": "Integer or string", "integer": "Integer", "string": "String"}
_LONGEST_ID = 1024  # bytes


class Query(NamedTuple):
    reader: str = ""
    kind: str = "either"
    span: str = "week"

    @classmethod
    def parse(cls, raw: bytes) -> "Query":
        given = parse_qsl(raw.decode(errors="replace"))
        query = cls(**{name: value for name, value in given if name in cls._fields})
        for name, choices in ("kind", KINDS), ("span", SPANS):
            if getattr(query, name) not in choices:
                raise Refusal(f"{name} must be one of {', '.join(choices)}")
        return query

    def link(self) -> str:
        return "?" + urlencode(self._asdict())

    def ids(self) -> list[Id]:
        """Those that the reader's text may stand for. 7 and "7" are two readers, and 007 is no integer."""
        if len(self.reader.encode()) > _LONGEST_ID:
            raise Refusal(f"an id has at most {_LONGEST_ID:,} bytes")
        is_integer = re.fullmatch("0|-?[1-9][0-9]*", self.reader) and -(2**63) <= int(self.reader) < 2**63
        if self.kind == "integer" and not is_integer:
            raise Refusal("that id is not a 64-bit integer")
        integers: list[Id] = [int(self.reader)] if is_integer and self.kind != "string" else []
        return integers if self.kind == "integer" else [*integers, self.reader]
