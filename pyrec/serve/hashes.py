"""The service's hashes. Stored files hold them, so they never change."""

from hashlib import blake2b
from json.encoder import encode_basestring_ascii

from pyrec.base.ids import Id

HASHES = 2**32


def user_hash(user: Id, purpose: bytes = b"") -> int:
    """Below `HASHES`. Those of different purposes are independent."""
    text = f"s{user}" if isinstance(user, str) else f"i{user}"
    return int.from_bytes(blake2b(text.encode(), digest_size=4, person=purpose).digest(), "big")


def key_of(*facts: object) -> int:
    """A digest of the facts as `json.dumps` writes them, so that no id outlives its user."""
    text = ", ".join([encode_basestring_ascii(fact) if type(fact) is str else repr(fact) for fact in facts])
    return int.from_bytes(blake2b(f"[{text}]".encode(), digest_size=8).digest(), "big")
