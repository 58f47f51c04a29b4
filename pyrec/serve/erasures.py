"""A part's record of whom the log of slates has yet to lose. It keeps their marks, and not their ids.

It is journalled with the erasure itself, so it outlasts a kill, and a start that has no log.
"""

from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from pyrec.recommender import Id
from pyrec.serve.ledger import mark_of

MOST_OWED = 1_000_000  # marks, which pile up only in a service that has no log


class Owed(NamedTuple):
    marks: list[int]
    end: int  # the number after that of the last


class Erasures:
    def __init__(self, stored: dict[str, Any]) -> None:
        self._owed: deque[int] = deque(stored.get("owed", ()), MOST_OWED)
        self._end: int = stored.get("end", 0)
        # The log has a user's slates from before each login under a visitor's id.
        self._visitors: dict[Id, list[int]] = dict(stored.get("visitors", ()))

    def stored(self) -> dict[str, Any]:
        return {"owed": list(self._owed), "end": self._end, "visitors": list(self._visitors.items())}

    def __len__(self) -> int:
        return len(self._owed)

    def users(self) -> list[Id]:
        return list(self._visitors)

    def add_visitors(self, user: Id, marks: Iterable[int]) -> None:
        self._visitors[user] = list(dict.fromkeys([*self._visitors.get(user, ()), *marks]))

    def take_visitors(self, user: Id) -> list[int]:
        return self._visitors.pop(user, [])

    def add(self, user: Id) -> None:
        marks = [mark_of(user), *self.take_visitors(user)]
        self._owed.extend(marks)
        self._end += len(marks)

    def owed(self) -> Owed:
        return Owed(list(self._owed), self._end)

    def drop_before(self, end: int) -> None:
        while self._owed and self._end - len(self._owed) < end:
            self._owed.popleft()
