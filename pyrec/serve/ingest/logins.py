"""A partition's record of the visitors who logged in lately, so that their late feedback follows them.

Only the user's own partition keeps the user's id, so that erasing them is local.
"""

from collections import defaultdict
from typing import TypeVar

from pyrec.base.ids import Id
from pyrec.serve.hashes import key_of
from pyrec.serve.messages import Dislike, Feedback, Record

KEPT_SECONDS, MOST_KEPT = 7200, 50_000
GRACE = 600  # seconds after a login in which feedback that names no slate is taken for late
T = TypeVar("T")


class StoredLogins(Record):
    """By the key of a visitor: the time of the login, with the hash of their user or with the user."""

    left: list[tuple[int, tuple[float, int]]] = []
    came: list[tuple[int, tuple[float, Id]]] = []


class Logins:
    def __init__(self, stored: StoredLogins) -> None:
        self._left, self._came = dict(stored.left), dict(stored.came)
        self._visitors_of = defaultdict[Id, set[int]](set)
        for key, (_, user) in self._came.items():
            self._visitors_of[user].add(key)

    def stored(self) -> StoredLogins:
        return StoredLogins(list(self._left.items()), list(self._came.items()))

    def note_leaving(self, visitor: Id, to: int, time: float) -> None:
        _note(self._left, key_of(visitor), time, to)

    def note_coming(self, visitor_key: int, user: Id, time: float) -> None:
        for key, (_, earlier) in _note(self._came, visitor_key, time, user):
            self._visitors_of[earlier].discard(key)
            if not self._visitors_of[earlier]:
                del self._visitors_of[earlier]
        self._visitors_of[user].add(visitor_key)

    def has_left(self, visitor: Id, to: int) -> bool:
        return self._left.get(key_of(visitor), (0, None))[1] == to

    def forwarding_hash(self, row: Feedback | Dislike) -> int | None:
        """Where the feedback belongs, if it is of a visitor from before they logged in."""
        if not self._left or (login := self._left.get(key_of(row.user_id))) is None:
            return None
        time, to = login
        return to if (row.served or (row.now or 0) - GRACE) <= time else None

    def user_of(self, visitor_key: int) -> Id | None:
        return self._came[visitor_key][1] if visitor_key in self._came else None

    def has_visitors(self, user: Id) -> bool:
        return user in self._visitors_of

    def users(self) -> list[Id]:
        return list(self._visitors_of)

    def begin_anew(self, visitor: Id) -> None:
        if self._left:
            self._left.pop(key_of(visitor), None)

    def forget(self, user: Id) -> None:
        self.begin_anew(user)
        for key in self._visitors_of.pop(user, ()):
            del self._came[key]


def _note(logins: dict[int, tuple[float, T]], key: int, time: float, where: T) -> list[tuple[int, tuple[float, T]]]:
    """Returns the logins that it displaces."""
    dropped = [(key, logins.pop(key))] if key in logins else []
    logins[key] = time, where
    while len(logins) > MOST_KEPT or logins[next(iter(logins))][0] < time - KEPT_SECONDS:
        dropped.append((oldest := next(iter(logins)), logins.pop(oldest)))
    return dropped
