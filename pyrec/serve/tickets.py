"""A served slate as text. The client holds it, so serving writes nothing, and events are joined after a restart."""

import secrets
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import count
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from pyrec.recommender import Id
from pyrec.serve import bodies
from pyrec.serve.errors import Refusal

next_number = count(secrets.randbits(52)).__next__


class Ticket(NamedTuple):
    number: int  # tells it from every other
    user: bodies.Id | None
    served: float
    items: bodies.SlateItems
    earlier: int | None  # the number of the page before


_parse = TypeAdapter(Ticket).validate_json


def issue(user: Id | None, served: float, items: list[Id], earlier: int | None, number: int) -> str:
    content = to_json((number, user, round(served, 3), items, earlier))
    return urlsafe_b64encode(_checksum(content) + content).rstrip(b"=").decode()


def read(text: str, place: str) -> Ticket:
    """`place` names the field, for the error."""
    try:
        raw = urlsafe_b64decode(text + "==")
        if raw[:4] == _checksum(raw[4:]):
            return _parse(raw[4:])
    except ValueError:
        pass
    raise Refusal(f"{place}: pyrec did not give this, or it was cut short")


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")
