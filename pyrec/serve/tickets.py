"""A served slate as text. The client holds it, so serving writes nothing, and events are joined after a restart.

It is sealed with AES-SIV (RFC 5297), so it can be neither read nor altered without the key. That mode needs no nonce,
so any number of servers can share a key without keeping count. Each ticket's number makes it unlike every other.
"""

import secrets
from base64 import b64decode, urlsafe_b64encode
from itertools import count
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pydantic_core import from_json, to_json

from pyrec.recommender import Id
from pyrec.serve.errors import Refusal

_TAG = 16  # bytes that sealing adds
_STEP = 12  # bytes between the sizes of tickets, which hides the exact length of an id and fills base64's last digit

next_number = count(secrets.randbits(52)).__next__


class Ticket(NamedTuple):
    """Tickets outlive the server that gave them, so a new field goes last and has a default."""

    number: int  # tells it from every other
    user: Id | None
    served: float
    items: list[Id]
    earlier: int | None  # the number of the page before
    context: dict[str, str] | None = None


class Tickets:
    def __init__(self, key: str) -> None:
        self._cipher = AESSIV(bytes.fromhex(key))

    def issue(self, ticket: Ticket) -> str:
        content = to_json(tuple(ticket))
        padding = b" " * (-(len(content) + _TAG) % _STEP)
        return urlsafe_b64encode(self._cipher.encrypt(content + padding, None)).decode()

    def read(self, text: str, place: str) -> Ticket:
        """`place` names the field, for the error."""
        try:
            return Ticket(*from_json(self._cipher.decrypt(b64decode(text, b"-_", validate=True), None)))
        except (ValueError, InvalidTag):
            raise Refusal(f"{place}: pyrec did not give this for this model, or it was changed or cut short") from None
