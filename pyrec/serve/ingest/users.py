"""The writes to a partition's users, other than feedback."""

from typing import Any

from pyrec.base.ids import Id
from pyrec.recommender import Recommender
from pyrec.serve.errors import Conflict, NotFound
from pyrec.serve.hashes import key_of, user_hash
from pyrec.serve.ingest.learning import Learning
from pyrec.serve.messages import (
    AddHistory,
    AddUser,
    Block,
    EraseUser,
    Event,
    ForgetUsers,
    MergeUser,
    MovedVisitor,
    Outcome,
    Unblock,
)


class Users:
    def __init__(self, recommender: Recommender, learning: Learning) -> None:
        self._recommender, self._hosting = recommender, recommender.hosting
        self._learning, self._logins = learning, learning.logins

    def add(self, write: AddUser) -> Outcome:
        if self._recommender.has_user(write.user_id):
            raise Conflict(f"user {write.user_id!r} already exists")
        unknown = self._recommender.add_user(write.user_id, write.history, skip_unknown=write.skip_unknown)
        self._logins.begin_anew(write.user_id)
        self._learning.unfitted += bool(write.history)
        return self._visited(write, unknown)

    def add_history(self, write: AddHistory) -> Outcome:
        user = self._not_erased(write.user_id)
        unknown = self._recommender.add_history(user, write.history, skip_unknown=write.skip_unknown)
        self._learning.unfitted += 1
        return self._visited(write, unknown)

    def block(self, write: Block) -> Outcome:
        self._recommender.block(self._not_erased(write.user_id), write.items, write.tags)
        return self._visited(write)

    def unblock(self, write: Unblock) -> Outcome:
        self._recommender.unblock(write.user_id, write.items, write.tags)
        return self._visited(write)

    def _visited(self, write: AddUser | Block, unknown: list[Id] | None = None) -> Outcome:
        if write.now is not None:
            self._hosting.note_visit(write.user_id, write.now)
        return Outcome(unknown)

    def erase(self, write: EraseUser) -> Outcome:
        """Serving writes nothing, so an unknown user may yet have slates, in the log and on their way to be viewed."""
        user = write.user_id
        if not (is_known := self.knows(user)) and self._hosting.is_erased(user):
            raise NotFound(f"user {user!r} has been erased already")
        self._recommender.remove_user(user, for_good=True)
        self._learning.erasures.add(user)
        self.drop_records(user)
        return Outcome(known=is_known)

    def forget_idle(self, write: ForgetUsers) -> None:
        """One whose view is waiting has come back."""
        absent = [user for user in write.user_ids if not self._learning.joiner.waiting_for(user)]
        for user in self._hosting.remove_if_idle(absent, write.before, write.visitors_before):
            self._learning.experiment.forget(user)

    def drop_records(self, user: Id) -> None:
        """All that the service keeps of them beside the model."""
        self._learning.joiner.forget(user)
        self._learning.experiment.forget(user)
        self._learning.erasures.take_visitors(user)
        self._logins.forget(user)

    def knows(self, user: Id) -> bool:
        is_waited_for = bool(self._learning.joiner.waiting_for(user))
        return self._recommender.has_user(user) or is_waited_for or self._logins.has_visitors(user)

    def export(self, user: Id) -> dict[str, Any]:
        waiting = self._learning.joiner.waiting_for(user)
        if not waiting and not self._recommender.has_user(user):
            raise NotFound(f"unknown user id {user!r}")
        kept = self._recommender.export_user(user) if self._recommender.has_user(user) else {"user_id": user}
        return {**kept, "waiting": list(map(_exported, waiting))}

    def merge(self, write: MergeUser) -> Outcome:
        """The first half, on the visitor's partition."""
        visitor, to = write.user_id, user_hash(write.into)
        self._recommender.has_user(write.into)  # checks the id
        is_known = self._recommender.has_user(visitor)
        if visitor == write.into or (not is_known and self._logins.has_left(visitor, to)):
            return Outcome(merged=False)
        packed = self._hosting.pack_user(visitor) if is_known else None
        earlier, version = self._learning.erasures.take_visitors(visitor), self._hosting.catalogue_version()
        self._learning.send(to, MovedVisitor(key_of(visitor), write.into, write.now, packed, earlier, version))
        if is_known:
            self._recommender.remove_user(visitor)
        self._logins.note_leaving(visitor, to, write.now)
        return Outcome(merged=is_known)

    def _not_erased(self, user: Id) -> Id:
        if self._hosting.is_erased(user):
            raise Conflict(f"user {user!r} was erased; POST /users adds them again")
        return user


def _exported(event: Event) -> dict[str, Any]:
    facts: dict[str, Any] = {"type": event.type, "now": event.now, "seen": event.seen, "context": event.context}
    facts |= {"slate": event.slate.items} if event.slate else {"item_id": event.item_id, "seconds": event.seconds}
    return {name: value for name, value in facts.items() if value is not None}
