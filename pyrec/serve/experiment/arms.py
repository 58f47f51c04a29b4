"""The two arms of a holdout, and the sums that are kept for each."""

from collections.abc import Sequence
from typing import NamedTuple

from pyrec.base.ids import Id
from pyrec.serve.hashes import HASHES, user_hash

ARMS = FEED, HELD_OUT = "pyrec", "most_read"


def arm_of(user: Id, share: float) -> str:
    """Independent of the reader's shard. A larger share keeps those of a smaller one."""
    return HELD_OUT if share and user_hash(user, b"holdout") < share * HASHES else FEED


class Sums(NamedTuple):
    """Over an arm's readers, of their slates `n` and of how many had a click, `c`. Those of shards add up."""

    readers: int = 0
    n: int = 0
    c: int = 0
    nn: int = 0
    cc: int = 0
    nc: int = 0

    @classmethod
    def of_reader(cls, n: int, c: int) -> "Sums":
        return cls(bool(n), n, c, n * n, c * c, n * c)

    @classmethod
    def total(cls, parts: Sequence[Sequence[int]]) -> "Sums":
        return cls(*map(sum, zip(*parts, strict=True)))
