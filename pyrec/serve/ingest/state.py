"""What a partition holds, and how a write changes it. The same writes in the same order meet the same refusals."""

import logging
from collections.abc import Callable
from typing import Any

from pyrec.base.ids import Id
from pyrec.recommender import Recommender
from pyrec.serve import messages
from pyrec.serve.errors import Refusal
from pyrec.serve.hashes import user_hash
from pyrec.serve.ingest import catalogue
from pyrec.serve.ingest.learning import Learning, StoredLearning
from pyrec.serve.ingest.users import Users
from pyrec.serve.messages import Change, Configure, Outcome, ReplicationBatch, SharedEvents, Write

_log = logging.getLogger("pyrec.serve")


class State:
    """A recommender for the users of some hashes, with what the service keeps beside it."""

    def __init__(self, recommender: Recommender, hashes: range, stored: StoredLearning, token_key: str) -> None:
        self.recommender, self.token_key = recommender, token_key
        self.learning = learning = Learning(recommender, hashes, stored)
        self.users = users = Users(recommender, learning)
        # None is a method of this object, as a cycle would leave a replaced model in memory.
        self._handlers: dict[type, Callable[[Any], Any]] = {
            messages.TakeEvents: learning.take_events,
            messages.TakeFeedback: learning.take_feedback,
            messages.Settle: learning.settle,
            messages.AddUser: users.add,
            messages.AddHistory: users.add_history,
            messages.Block: users.block,
            messages.Unblock: users.unblock,
            messages.MergeUser: users.merge,
            messages.EraseUser: users.erase,
            messages.ForgetUsers: users.forget_idle,
        }

    def apply(self, write: Write) -> Any:
        """The write's result, or the Refusal of a write that changed nothing."""
        try:
            if isinstance(write, ReplicationBatch):
                return self._receive(write)
            if isinstance(write, Configure):
                return self._configure(write)
            if handler := self._handlers.get(type(write)):
                return handler(write)
            assert isinstance(write, Change)
            return self._change(write)
        except Refusal as refusal:
            return refusal
        except (ValueError, TypeError) as error:  # the recommender's, for bad input
            return Refusal(str(error))

    def _change(self, change: Change) -> Outcome:
        outcome = catalogue.apply(self.recommender, change)
        if self.learning.outbox.has_peers:
            self.learning.outbox.add(None, change)
        return outcome

    def _receive(self, batch: ReplicationBatch) -> None:
        """An entry that must wait stops the batch, which then comes again."""
        for entry in batch.entries:
            if not self.learning.outbox.is_new(batch.source, entry):
                continue
            try:
                if isinstance(message := entry.message, SharedEvents):
                    self.recommender.hosting.count_shared_events(message.events)
                elif isinstance(message, Change):
                    catalogue.apply(self.recommender, message)
                else:
                    self.learning.receive(message)
            except ValueError as error:
                _log.warning("another shard's %s was refused: %s", type(entry.message).__name__, error)
            self.learning.outbox.note_received(batch.source, entry)

    def _configure(self, write: Configure) -> None:
        if write.holdout is not None:
            self.learning.experiment.hold_out(write.holdout, write.now)
        if write.session_gap is not None:
            self.recommender.session_gap = write.session_gap
        if write.exploration is not None:
            self.recommender.exploration = write.exploration

    def narrow(self, hashes: range) -> None:
        """After a split, which leaves this partition only some of the users."""

        def is_foreign(user: Id) -> bool:
            return user_hash(user) not in hashes

        learning = self.learning
        learning.experiment.keep_only(hashes.__contains__, keeps_rest=hashes.start == learning.outbox.hashes.start)
        learning.outbox.narrow(hashes)
        for user in filter(
            is_foreign, {*learning.joiner.users(), *learning.logins.users(), *learning.erasures.users()}
        ):
            self.users.drop_records(user)
        for user in filter(is_foreign, self.recommender.user_ids):
            self.recommender.remove_user(user)
