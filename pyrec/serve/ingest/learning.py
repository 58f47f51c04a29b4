"""A partition's learning from feedback and events: what is new, whose it is, and what the others are owed."""

import math
from collections.abc import Iterable

from msgspec import field
from msgspec.structs import replace

from pyrec.recommender import Recommender
from pyrec.serve.errors import Unavailable
from pyrec.serve.experiment.arms import HELD_OUT
from pyrec.serve.experiment.counts import Experiment, StoredExperiment
from pyrec.serve.hashes import key_of
from pyrec.serve.ingest import feedback
from pyrec.serve.ingest.deduplication import MOST_IMPORTED, restore_keys, stored_keys
from pyrec.serve.ingest.erasures import Erasures, StoredErasures
from pyrec.serve.ingest.feedback import Count, Joined
from pyrec.serve.ingest.joining import Joiner
from pyrec.serve.ingest.logins import Logins, StoredLogins
from pyrec.serve.ingest.outbox import Outbox, StoredOutbox
from pyrec.serve.messages import (
    NOBODY,
    Addressed,
    Dislike,
    Event,
    Feedback,
    LateFeedback,
    MovedVisitor,
    Record,
    Settle,
    SharedEvents,
    TakeEvents,
    TakeFeedback,
    Tally,
)


def _is_of_the_feed(event: Event) -> bool:
    """Then its user and its items come from a token, and need no check."""
    return event.slate is not None and event.slate.surface is None


class StoredLearning(Record):
    unfitted: int = 0
    keys: bytes = b""
    waiting: list[tuple[int, Event]] = []
    outbox: StoredOutbox = field(default_factory=StoredOutbox)
    logins: StoredLogins = field(default_factory=StoredLogins)
    erasures: StoredErasures = field(default_factory=StoredErasures)
    experiment: StoredExperiment = field(default_factory=StoredExperiment)
    imported: bytes = b""


class Learning:
    def __init__(self, recommender: Recommender, hashes: range, stored: StoredLearning) -> None:
        self._recommender, self._hosting = recommender, recommender.hosting
        self.unfitted = stored.unfitted  # writes of evidence since the last refit
        self._keys, self._imported = restore_keys(stored.keys), restore_keys(stored.imported, MOST_IMPORTED)
        self.joiner = Joiner(self._keys, self._hosting.times_erased, stored.waiting)
        self.outbox = Outbox(hashes, stored.outbox)
        self.logins = Logins(stored.logins)
        self.erasures = Erasures(stored.erasures)
        self.experiment = Experiment(stored.experiment)
        self.closed = 0, 0  # slates whose windows have closed since the start, and those of them with a click
        self._n_forwarded = 0

    def stored(self) -> StoredLearning:
        tables = self.outbox.stored(), self.logins.stored(), self.erasures.stored(), self.experiment.stored()
        keys, imported = stored_keys(self._keys), stored_keys(self._imported)
        return StoredLearning(self.unfitted, keys, self.joiner.stored(), *tables, imported)

    def take_feedback(self, write: TakeFeedback) -> Tally:
        feedback.check(self._recommender, rows := write.rows)
        living = [row for row in rows if not self._hosting.is_erased(row.user_id)]
        return self._take([self._new_part(row) or None for row in living], len(rows), rows)

    def _new_part(self, row: Feedback) -> list[Joined]:
        return feedback.new_import(row, self._imported) if row.imported else feedback.new_part(row, self._keys)

    def take_events(self, write: TakeEvents) -> Tally:
        events, checked, faults = write.events, [], {}
        if not all(map(_is_of_the_feed, events)):
            checked = list(map(feedback.as_checked, events))
            if faults := feedback.faults(self._recommender, checked):
                events = [event for row, event in enumerate(events) if row not in faults]
                checked = list(map(feedback.as_checked, events))
        outcomes = [self.joiner.take(event) for event in events if not self._hosting.is_erased(event.user_id)]
        tally = self._take(outcomes, len(events), checked)
        tally.rejected = list(faults.items())
        if self.joiner.is_overfull():
            self.learn(self.joiner.settle(-math.inf))
        return tally

    def _take(self, outcomes: list[list[Joined] | None], n_given: int, checked: list[Feedback]) -> Tally:
        """`outcomes` has one for each row of a user who is not erased, which is None for a repeat."""
        before = self._n_forwarded
        if joined := [part for outcome in outcomes if outcome for part in outcome]:
            self.learn(joined)
        unknown = feedback.unknown_items(self._recommender, checked) if checked else []
        return Tally(len(outcomes) - outcomes.count(None), n_given - len(outcomes), unknown, self._n_forwarded > before)

    def settle(self, write: Settle) -> None:
        self.learn(self.joiner.settle(write.arrived_by))

    def learn(self, joined: Iterable[Joined]) -> None:
        if has_peers := self.outbox.has_peers:
            self._share()  # the first call makes the engine keep the events
        for part in joined:
            if isinstance(part, Count):
                self.experiment.count(part.user_id, part.now, part.served, part.slates, part.clicks)
                self.closed = self.closed[0] + part.slates, self.closed[1] + part.clicks
                continue
            if self.experiment.share and isinstance(part, Feedback):
                part = self._with_surface(part)
            if (to := self.logins.forwarding_hash(part)) is None:
                self._learn_own(part)
            else:
                self.send(to, LateFeedback(key_of(part.user_id), part, self._hosting.catalogue_version()))
        if has_peers:
            self._share()

    def _learn_own(self, row: Feedback | Dislike) -> None:
        feedback.learn(self._recommender, row)
        self.unfitted += 1
        if isinstance(user := row.user_id, str) and user.startswith(NOBODY) and self._recommender.has_user(user):
            self._recommender.remove_user(user)

    def _share(self) -> None:
        if events := self._hosting.take_shared_events():
            self.outbox.add(None, SharedEvents(events))

    def _with_surface(self, row: Feedback) -> Feedback:
        """The holdout's box is not the feed, and no other system features its items, so it has its own attention.

        A visitor's feedback keeps it, though their user may be in the other arm.
        """
        if not row.is_of_the_feed or row.now is None:
            return row
        is_box = self.experiment.arm(row.user_id, row.now, row.served) == HELD_OUT
        return replace(row, surface="trending" if is_box else "feed")

    def send(self, to: int, message: Addressed) -> None:
        """To the partition of a user's hash."""
        if self.outbox.is_own(to):
            return self.receive(message)
        self.outbox.add(to, message)
        self._n_forwarded += 1

    def receive(self, message: Addressed) -> None:
        if message.catalogue_version > self._hosting.catalogue_version():
            raise Unavailable("a change to the catalogue has yet to reach every shard")
        if message.key is not None and not self._keys.add(message.key):
            return
        if isinstance(message, MovedVisitor):
            if message.packed:
                self._hosting.absorb_user(message.into, message.packed)
            self._hosting.note_visit(message.into, message.now)
            self.logins.begin_anew(message.into)
            self.logins.note_coming(message.visitor, message.into, message.now)
            self.erasures.add_visitors(message.into, [message.visitor, *message.earlier_visitors])
        elif (user := self.logins.user_of(message.visitor)) is not None and not self._hosting.is_erased(user):
            self.learn([replace(message.feedback, user_id=user)])
