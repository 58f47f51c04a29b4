"""A partition's record of whom the log of slates has yet to lose. It keeps their keys, and not their ids.

It is journalled with the erasure itself, so it outlasts a kill, and a start that has no log.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from pyrec.base.ids import Id
from pyrec.serve.hashes import key_of
from pyrec.serve.messages import Record

MOST_OWED = 1_000_000  # keys, which pile up only in a service that has no log


class Owed(NamedTuple):
    keys: list[int]
    end: int  # the number after that of the last


class StoredErasures(Record):
    owed: list[int] = []
    end: int = 0
    visitors: list[tuple[Id, list[int]]] = []


class Erasures:
    def __init__(self, stored: StoredErasures) -> None:
        self._owed, self._end = deque(stored.owed, MOST_OWED), stored.end
        # The log has a user's slates from before each login under a visitor's id.
        self._visitors = dict(stored.visitors)

    def stored(self) -> StoredErasures:
        return StoredErasures(list(self._owed), self._end, list(self._visitors.items()))

    def __len__(self) -> int:
        return len(self._owed)

    @property
    def first(self) -> int:
        """The number of the oldest that is owed."""
        return self._end - len(self._owed)

    def users(self) -> list[Id]:
        return list(self._visitors)

    def add_visitors(self, user: Id, keys: Iterable[int]) -> None:
        self._visitors[user] = list(dict.fromkeys([*self._visitors.get(user, ()), *keys]))

    def take_visitors(self, user: Id) -> list[int]:
        return self._visitors.pop(user, [])

    def add(self, user: Id) -> None:
        keys = [key_of(user), *self.take_visitors(user)]
        self._owed.extend(keys)
        self._end += len(keys)

    def owed(self) -> Owed:
        return Owed(list(self._owed), self._end)

    def drop_before(self, number: int) -> None:
        """No journal has this, since each replica has a log of its own. After a kill, the log is swept again."""
        while self._owed and self.first < number:
            self._owed.popleft()
