"""The service's writes to a part's users, other than feedback. Each returns what its reply should add."""

from base64 import b64decode, b64encode
from typing import Any

from pyrec.recommender import Id, Recommender
from pyrec.serve.errors import Conflict, NotFound, Unavailable
from pyrec.serve.layout import user_hash
from pyrec.serve.learning import Learning
from pyrec.serve.ledger import mark_of
from pyrec.serve.logins import Letter

Body = dict[str, Any]


class Readers:
    def __init__(self, recommender: Recommender, learning: Learning) -> None:
        self._recommender, self._learning, self._logins = recommender, learning, learning.logins

    def add(self, body: Body) -> Body:
        user, history = body["user_id"], body.get("history")
        if self._recommender.has_user(user):
            raise Conflict(f"user {user!r} already exists")
        unknown = self._recommender.add_user(user, history, skip_unknown=body.get("skip_unknown", False))
        self._logins.begin_anew(user)
        self._learning.unfitted += bool(history)
        return {} if unknown is None else {"unknown": unknown}

    def add_history(self, body: Body) -> Body:
        user = self._not_erased(body["user_id"])
        unknown = self._recommender.add_history(user, body["history"], skip_unknown=body.get("skip_unknown", False))
        self._learning.unfitted += 1
        return {} if unknown is None else {"unknown": unknown}

    def block(self, body: Body) -> Body:
        self._recommender.block(self._not_erased(body["user_id"]), body.get("items") or (), body.get("tags") or ())
        return {}

    def unblock(self, body: Body) -> Body:
        self._recommender.unblock(body["user_id"], body.get("items") or (), body.get("tags") or ())
        return {}

    def remove(self, body: Body) -> Body:
        """As in format 1, where later feedback created the user again."""
        if not self._recommender.has_user(body["user_id"]):
            raise _unknown(body["user_id"])
        self._recommender.remove_user(body["user_id"])
        return {}

    def erase_known(self, body: Body) -> Body:
        """As in format 2, which refused an unknown user, so that their later feedback counted."""
        if not self._knows(body["user_id"]):
            raise _unknown(body["user_id"])
        return self.erase(body)

    def erase(self, body: Body) -> Body:
        """Serving writes nothing, so an unknown user may yet have slates, in the log and on their way to be viewed."""
        user = body["user_id"]
        if not (is_known := self._knows(user)) and self._learning.is_erased(user):
            raise NotFound(f"user {user!r} has been erased already")
        self._recommender.remove_user(user, for_good=True)
        self._learning.joiner.forget(user)
        self._learning.experiment.forget(user)
        self._learning.erasures.add(user)
        self._logins.forget(user)
        return {"known": is_known}

    def _knows(self, user: Id) -> bool:
        is_waited_for = bool(self._learning.joiner.waiting_for(user))
        return self._recommender.has_user(user) or is_waited_for or self._logins.has_visitors(user)

    def export(self, user: Id) -> Body:
        waiting = self._learning.joiner.waiting_for(user)
        if not waiting and not self._recommender.has_user(user):
            raise _unknown(user)
        kept = self._recommender.export_user(user) if self._recommender.has_user(user) else {"user_id": user}
        return {**kept, "waiting": list(map(_exported, waiting))}

    def hand_over(self, body: Body) -> Body:
        """The first half of a merge, on the visitor's part."""
        visitor, to = body["user_id"], user_hash(body["into"])
        self._recommender.has_user(body["into"])  # checks the id
        is_known = self._recommender.has_user(visitor)
        if visitor == body["into"] or (not is_known and self._logins.has_left(visitor, to)):
            return {"merged": False}
        content = {"into": body["into"], "time": body["now"], "version": self._recommender._catalogue_version()}
        if is_known:
            content["user"] = b64encode(self._recommender._pack_user(visitor)).decode()
            self._recommender.remove_user(visitor)
        content["earlier_visitors"] = self._learning.erasures.take_visitors(visitor)
        self._logins.post(self._learning.source, to, visitor, content)
        self._logins.note_leaving(visitor, to, body["now"])
        return {"merged": is_known}

    def open_letter(self, letter: Letter) -> Body:
        """The second half, on the user's part, or the visitor's late feedback."""
        if letter.get("version", 0) > self._recommender._catalogue_version():
            raise Unavailable("a change to the catalogue has yet to reach every shard")
        if not self._learning.ledger.add(mark_of("letter", letter["name"])):
            return {}
        if "into" in letter:
            if "user" in letter:
                self._recommender._absorb_user(letter["into"], b64decode(letter["user"]))
            self._logins.begin_anew(letter["into"])
            self._logins.note_coming(letter["visitor"], letter["into"], letter["time"])
            visitors = [letter["visitor"], *letter.get("earlier_visitors", ())]
            self._learning.erasures.add_visitors(letter["into"], visitors)
        elif (user := self._logins.user_of(letter["visitor"])) is not None and not self._learning.is_erased(user):
            self._learning.learn([{**letter["feedback"], "user_id": user}])
        return {}

    def _not_erased(self, user: Id) -> Id:
        if self._learning.is_erased(user):
            raise Conflict(f"user {user!r} was erased; POST /users adds them again")
        return user


def _unknown(user: Id) -> NotFound:
    return NotFound(f"unknown user id {user!r}")


def _exported(event: Body) -> Body:
    facts: Body = {
        name: event[name] for name in ("type", "item_id", "seconds", "now", "seen", "context") if name in event
    }
    return {**facts, "slate": event["ticket"][2]} if event.get("ticket") else facts
