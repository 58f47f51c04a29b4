"""A part's record of the visitors who logged in, whose user may be on another part.

The visitor, and any feedback that comes late for them, go there as letters. A letter is kept until it has arrived, and
its name makes a second delivery harmless. Only the user's own part keeps the user's id, so that erasing them is local.
"""

from collections import defaultdict
from typing import Any

from pyrec.recommender import Id
from pyrec.serve.feedback import Event
from pyrec.serve.ledger import mark_of

KEPT_SECONDS, MOST_KEPT = 7200, 50_000
GRACE = 600  # seconds after a login in which feedback that names no slate is taken for late
Letter = dict[str, Any]


class Logins:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.letters: list[Letter] = stored.get("letters", [])
        self._n_letters: int = stored.get("n_letters", 0)
        # By the mark of a visitor: the time of the login, with the hash of their user or with the user.
        self._left: dict[int, tuple[float, int]] = dict(stored.get("left", ()))
        self._came: dict[int, tuple[float, Id]] = dict(stored.get("came", ()))
        self._visitors_of = defaultdict[Id, set[int]](set)
        for mark, (_, user) in self._came.items():
            self._visitors_of[user].add(mark)

    def stored(self) -> dict[str, Any]:
        tables = {"left": list(self._left.items()), "came": list(self._came.items())}
        return {"letters": list(self.letters), "n_letters": self._n_letters, **tables}

    def post(self, source: int, to: int, visitor: Id, content: dict[str, Any]) -> None:
        self._n_letters += 1
        self.letters.append({"name": [source, self._n_letters], "to": to, "visitor": mark_of(visitor), **content})

    def drop_letters(self, names: list[Any]) -> None:
        self.letters = [letter for letter in self.letters if letter["name"] not in names]

    def note_leaving(self, visitor: Id, to: int, time: float) -> None:
        _note(self._left, mark_of(visitor), time, to)

    def note_coming(self, visitor_mark: int, user: Id, time: float) -> None:
        for mark, (_, earlier) in _note(self._came, visitor_mark, time, user):
            self._visitors_of[earlier].discard(mark)
            if not self._visitors_of[earlier]:
                del self._visitors_of[earlier]
        self._visitors_of[user].add(visitor_mark)

    def has_left(self, visitor: Id, to: int) -> bool:
        return self._left.get(mark_of(visitor), (0, None))[1] == to

    def forwarding_hash(self, event: Event) -> int | None:
        """Where the event belongs, if it is of a visitor from before they logged in."""
        if not self._left or (login := self._left.get(mark_of(event["user_id"]))) is None:
            return None
        time, to = login
        return to if (event.get("served") or event["now"] - GRACE) <= time else None

    def user_of(self, visitor_mark: int) -> Id | None:
        return self._came[visitor_mark][1] if visitor_mark in self._came else None

    def has_visitors(self, user: Id) -> bool:
        return user in self._visitors_of

    def users(self) -> list[Id]:
        return list(self._visitors_of)

    def begin_anew(self, visitor: Id) -> None:
        if self._left:
            self._left.pop(mark_of(visitor), None)

    def forget(self, user: Id) -> None:
        self.begin_anew(user)
        for mark in self._visitors_of.pop(user, ()):
            del self._came[mark]


def _note(logins: dict[int, Any], visitor_mark: int, time: float, where: Id) -> list[tuple[int, Any]]:
    """Returns the logins that it displaces."""
    dropped = [(visitor_mark, logins.pop(visitor_mark))] if visitor_mark in logins else []
    logins[visitor_mark] = time, where
    while len(logins) > MOST_KEPT or logins[next(iter(logins))][0] < time - KEPT_SECONDS:
        dropped.append((oldest := next(iter(logins)), logins.pop(oldest)))
    return dropped
