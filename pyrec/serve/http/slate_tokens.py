"""A served slate as text. The client holds it, so serving writes nothing, and events are joined after a restart.

It is sealed with AES-SIV (RFC 5297), so it can be neither read nor altered without the key. That mode needs no nonce,
so any number of servers can share a key without keeping count. Each token's number makes it unlike every other.
"""

import secrets
from binascii import a2b_base64, b2a_base64
from itertools import count

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from msgspec import json

from pyrec.base.ids import Id
from pyrec.serve.errors import Refusal
from pyrec.serve.messages import Context, Record, Surface

_TAG = 16  # bytes that sealing adds
_STEP = 12  # bytes between the sizes of tokens, which hides the exact length of an id and fills base64's last digit
_FOR_ADDRESSES, _FROM_ADDRESSES = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_+/", b"+/!!")

next_number = count(secrets.randbits(52)).__next__


class SlateToken(Record, array_like=True):
    """Tokens outlive the server that gave them, so a new field goes last and has a default."""

    number: int  # tells it from every other
    user: Id | None
    served: float  # 0 in a cursor
    items: list[Id]
    context: Context | None = None
    earlier: int | None = None  # in a cursor: the number under which the server has the items before these
    surface: Surface | None = None  # of a list that is no feed


class SlateTokens:
    def __init__(self, key: str) -> None:
        self._cipher, self._decode = AESSIV(bytes.fromhex(key)), json.Decoder(SlateToken).decode

    def seal(self, token: SlateToken) -> str:
        content = json.encode(token)
        sealed = self._cipher.encrypt(content + b" " * (-(len(content) + _TAG) % _STEP), None)
        return b2a_base64(sealed, newline=False).translate(_FOR_ADDRESSES).decode()

    def open(self, text: str, place: str) -> SlateToken:
        """`place` names the field, for the error."""
        try:
            sealed = a2b_base64(text.encode().translate(_FROM_ADDRESSES), strict_mode=True)
            return self._decode(self._cipher.decrypt(sealed, None))
        except (ValueError, InvalidTag):
            raise Refusal(f"{place}: pyrec did not give this for this model, or it was changed or cut short") from None
