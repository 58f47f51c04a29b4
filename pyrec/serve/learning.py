"""A part's learning from feedback and events: what is new, whose it is, and what the other parts are owed."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from pyrec.recommender import Id, Recommender
from pyrec.serve import feedback, reads
from pyrec.serve.arms import HELD_OUT
from pyrec.serve.erasures import Erasures
from pyrec.serve.exchange import Exchange, Parcel
from pyrec.serve.experiment import Experiment
from pyrec.serve.feedback import Event
from pyrec.serve.joining import Joiner
from pyrec.serve.ledger import Ledger
from pyrec.serve.logins import Logins


class Tally(NamedTuple):
    counted: int
    dropped: int  # of erased users
    unknown: list[Id]
    has_letters: bool


class Learning:
    def __init__(self, recommender: Recommender, source: int, has_peers: bool, stored: dict[str, Any]) -> None:
        self._recommender, self.source, self.has_peers = recommender, source, has_peers
        self.unfitted: int = stored.get("unfitted", 0)  # writes of evidence since the last refit
        self.ledger = Ledger(stored.get("events", ""))
        self.exchange = Exchange(source, stored.get("exchange", {}))
        self.joiner = Joiner(self.ledger, recommender._erasures, stored.get("waiting", []))
        self.logins = Logins(stored.get("logins", {}))
        self.erasures = Erasures(stored.get("erasures", {}))
        self.experiment = Experiment(stored.get("experiment", {}))
        self.closed = 0, 0  # slates whose windows have closed since the start, and those of them with a click

    def stored(self) -> dict[str, Any]:
        return {
            "unfitted": self.unfitted,
            "events": self.ledger.stored(),
            "exchange": self.exchange.stored(),
            "waiting": self.joiner.stored(),
            "logins": self.logins.stored(),
            "erasures": self.erasures.stored(),
            "experiment": self.experiment.stored(),
        }

    def become(self, source: int, is_foreign: Callable[[Id], bool]) -> None:
        """After a cut, which leaves this part only some of the users."""
        self.source, self.has_peers = source, True
        self.exchange.become(source)
        for user in filter(is_foreign, {*self.joiner.users(), *self.logins.users(), *self.erasures.users()}):
            self.erasures.take_visitors(user)
            self.joiner.forget(user)
            self.logins.forget(user)

    def is_erased(self, user: Id) -> bool:
        return reads.is_erased(self._recommender, user)

    def check_feedback(self, events: list[Event]) -> None:
        feedback.check(self._recommender, events)

    def check_events(self, events: list[Event]) -> None:
        self.check_feedback(list(map(_as_checked, events)))

    def take_feedback(self, events: list[Event]) -> Tally:
        self.check_feedback(events)
        living = [event for event in events if not self.is_erased(event["user_id"])]
        fresh = [part for event in living if (part := feedback.unseen_part(event, self.ledger))]
        self.learn(fresh)
        return self._tally(len(fresh), len(events) - len(living), events)

    def take_events(self, events: list[Event]) -> Tally:
        self.check_events(events)
        living = [event for event in events if not self.is_erased(event["user_id"])]
        outcomes = [self.joiner.take(event, event["arrived"]) for event in living]
        self.learn([*(joined for outcome in outcomes for joined in outcome or ()), *self.joiner.settle(-math.inf)])
        counted = sum(outcome is not None for outcome in outcomes)
        return self._tally(counted, len(events) - len(living), list(map(_outside_click, events)))

    def settle(self, arrived_by: float) -> None:
        self.learn(list(self.joiner.settle(arrived_by)))

    def witness(self, parcels: list[Parcel]) -> None:
        feedback.witness(self._recommender, [seen for parcel in parcels for seen in self.exchange.receive(parcel)])

    def learn(self, events: list[Event]) -> None:
        own = []
        for event in events:
            slates, clicks = event.pop("counts", (0, 0))
            if (slates or clicks) and "now" in event:
                self.experiment.count(event["user_id"], event["now"], event.get("served"), slates, clicks)
                self.closed = self.closed[0] + slates, self.closed[1] + clicks
            if not feedback.teaches(event):
                continue
            if "list" not in event:  # a visitor's event keeps it, though their user may be in the other arm
                event["list"] = self._list_of(event)
            if (to := self.logins.forwarding_hash(event)) is None:
                own.append(event)
            else:
                self.logins.post(
                    self.source,
                    to,
                    event["user_id"],
                    {"feedback": event, "version": self._recommender._catalogue_version()},
                )
        if self.has_peers:
            self._recommender._take_shared_events()  # the first call makes the engine keep them
        feedback.learn(self._recommender, own)
        if self.has_peers:
            self.exchange.owe(self._recommender._take_shared_events())
        self.unfitted += len(own)

    def _list_of(self, event: Event) -> str:
        """The holdout's box is not the feed, and no other system features its items, so it has its own attention."""
        if not feedback.is_served(event) or "now" not in event:
            return "feed"
        arm = self.experiment.arm(event["user_id"], event["now"], event.get("served"))
        return "trending" if arm == HELD_OUT else "feed"

    def _tally(self, counted: int, dropped: int, events: list[Event]) -> Tally:
        unknown = feedback.unknown_items(self._recommender, events)
        return Tally(counted, dropped, unknown, bool(self.logins.letters))


def _as_checked(event: Event) -> Event:
    """Format 2 journalled unsealed tickets. One that failed only when settled would take others' misses with it."""
    if event.get("ticket"):
        return {"user_id": event["user_id"], "slate": event["ticket"][2], "clicked": None, "skip_unknown": True}
    return _outside_click(event)


def _outside_click(event: Event) -> Event:
    """The item that must be known. Those of a slate were in the catalogue when it was served."""
    clicked = None if event.get("ticket") else event["item_id"]
    return {"user_id": event["user_id"], "clicked": clicked, "skip_unknown": event.get("skip_unknown")}
