"""What has been counted lately, so that an event that comes again counts once."""

import json
import sys
from array import array
from base64 import b64decode, b64encode
from hashlib import blake2b

REMEMBERED_MARKS = 1_000_000  # an event leaves one, and one more for a click
_AT_ONCE = 2048
assert sys.byteorder == "little"  # as the stored marks are


def mark_of(*facts: object) -> int:
    """A digest, so that no id outlives its user."""
    return int.from_bytes(blake2b(json.dumps(facts).encode(), digest_size=8).digest(), "big")


class Ledger:
    def __init__(self, stored: str) -> None:
        self._ring = array("Q", b64decode(stored))
        self._oldest = 0
        self._marks: set[int] = set()
        for start in range(0, len(self._ring), _AT_ONCE):  # one call would hold the GIL as a refitted model loads
            self._marks.update(self._ring[start : start + _AT_ONCE])

    def __contains__(self, mark: int) -> bool:
        return mark in self._marks

    def add(self, mark: int) -> bool:
        """Returns whether it is new."""
        if mark in self._marks:
            return False
        self._marks.add(mark)
        if len(self._ring) < REMEMBERED_MARKS:
            self._ring.append(mark)
        else:
            self._marks.discard(self._ring[self._oldest])
            self._ring[self._oldest] = mark
            self._oldest = (self._oldest + 1) % len(self._ring)
        return True

    def stored(self) -> str:
        """Oldest first."""
        return b64encode(self._ring[self._oldest :] + self._ring[: self._oldest]).decode()
