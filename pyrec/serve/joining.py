"""Joins browsers' views, clicks and reading times into feedback, whatever their order and however often they come.

A slate is learned from once: at its first click, or as a miss when its view has waited long enough. Any other click
on it counts as one from outside. Reading time adds to the weight of the reader's click on that article.
A view may come again as the reader scrolls, and the most places that were reported by then count as seen.

A slate is counted toward click rates only when its window closes, clicked or not. Were clicks counted at once, they
would run ahead of the misses. So a clicked slate keeps its place among those that wait, as an event of type "clicked".
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pyrec.recommender import Id
from pyrec.serve.feedback import Event
from pyrec.serve.ledger import Ledger, mark_of

MOST_WAITING = 1_000_000  # items in the slates that wait; past it, the oldest are settled early
READING_STEPS = (30, 60, 120, 240)  # seconds
STEP_WEIGHT = 0.5  # that each adds to a click's 1
_OVERHEAD = 5  # of what waits, in items
_ITEM_BYTES = 16  # of a context, that count as one item


class Waiting(NamedTuple):
    """A slate whose window is open, or a reading time with no click so far."""

    arrived: float
    event: Event


class Joiner:
    """An event has `type`, `user_id` and `now`, and as it needs them, `item_id`, `seconds`, `event_id`, `context`,
    `seen` and `ticket`, which is a slate's number, time and items.

    `life_of` tells a user from an erased one who had the same id.
    """

    def __init__(self, ledger: Ledger, life_of: Callable[[Id], int], stored: list[Any]) -> None:
        self._ledger, self._life_of = ledger, life_of
        self._waiting: OrderedDict[int, Waiting] = OrderedDict()
        self._by_user: dict[Id, dict[int, None]] = {}
        self._size = self._n_clicked = 0
        for mark, arrived, event in stored:
            self._wait(mark, event, arrived)

    def stored(self) -> list[Any]:
        return [(mark, *waiting) for mark, waiting in self._waiting.items()]

    def __len__(self) -> int:
        """The events that have yet to be learned from."""
        return len(self._waiting) - self._n_clicked

    def first_arrival(self) -> float | None:
        return next(iter(self._waiting.values())).arrived if self._waiting else None

    def users(self) -> list[Id]:
        return list(self._by_user)

    def waiting_for(self, user: Id) -> list[Event]:
        events = (self._waiting[mark].event for mark in self._by_user.get(user, ()))
        return [event for event in events if event["type"] != "clicked"]

    def forget(self, user: Id) -> None:
        for mark in list(self._by_user.get(user, ())):
            self._release(mark)

    def take(self, event: Event, arrived: float) -> list[Event] | None:
        """The feedback that follows from an event, or None if it says nothing new."""
        match event["type"]:
            case "view":
                return self._view(event, arrived)
            case "dislike":
                return self._dislike(event)
            case "click":
                return self._click(event, arrived)
        return self._read(event, arrived)

    def settle(self, arrived_by: float) -> Iterator[Event]:
        """The feedback of what has waited since then, and of what there is no room for."""
        while (first := self.first_arrival()) is not None and (first <= arrived_by or self._size > MOST_WAITING):
            event = self._release(mark := next(iter(self._waiting)))
            if event["type"] == "view":
                self._ledger.add(mark)
                yield _feedback(event, event["ticket"][2], []) | {"counts": (1, 0)}
            elif event["type"] == "clicked":
                yield _feedback(event, None, []) | {"counts": (1, 1)}
            else:  # the click was lost on its way
                yield from self._click({**event, "event_id": None}, first) or ()

    def _view(self, event: Event, arrived: float) -> list[Event] | None:
        if (mark := _slate_mark(event)) in self._ledger:
            return None
        if mark not in self._waiting:
            return self._wait(mark, event, arrived)
        opened, first = self._waiting[mark]
        if event.get("seen", -1) <= first.get("seen", -1):
            return None
        self._waiting[mark] = Waiting(opened, {**first, "seen": event["seen"]})
        return []

    def _dislike(self, event: Event) -> list[Event] | None:
        """A reader may take one back and give it again, so only an `event_id` makes it a repeat."""
        if "event_id" in event and not self._ledger.add(
            mark_of(self._article_mark(event), "dislike", event["event_id"])
        ):
            return None
        return [_feedback(event, None, []) | {"disliked": event["item_id"]}]

    def _click(self, event: Event, arrived: float) -> list[Event] | None:
        item, article = event["item_id"], self._article_mark(event)
        if event.get("ticket"):
            own = mark_of(_slate_mark(event), item)
        else:
            own = article if event.get("event_id") is None else mark_of(article, "click", event["event_id"])
        if own in self._ledger:
            return None
        weight = 1.0
        if self._ledger.add(article):
            weight += STEP_WEIGHT * sum(mark_of(article, step) in self._ledger for step in READING_STEPS)
        self._ledger.add(own)
        if article in self._waiting:
            self._release(article)
        if not event.get("ticket"):
            return [_feedback(event, None, [item], weight)]
        slate = _slate_mark(event)
        is_first, is_first_click = self._ledger.add(slate), self._ledger.add(slate ^ 1)
        if not is_first:  # it has had a click, or has been counted as a miss
            return [_feedback(event, None, [item], weight) | {"counts": (0, int(is_first_click))}]
        reports = [event, self._waiting[slate].event] if slate in self._waiting else [event]
        seen = max((report["seen"] for report in reports if "seen" in report), default=None)
        self._note_click(slate, event, arrived)
        return [_feedback({**event, "seen": seen}, event["ticket"][2], [item], weight)]

    def _note_click(self, slate: int, event: Event, arrived: float) -> None:
        """The slate's window and date stay those of its first event."""
        self._wait(slate, event, arrived)
        opened, first = self._waiting[slate]
        clicked = {"type": "clicked", "user_id": first["user_id"], "now": first["now"], "ticket": first["ticket"]}
        self._waiting[slate] = Waiting(opened, clicked)
        self._weigh(first, -1)
        self._weigh(clicked, 1)

    def _read(self, event: Event, arrived: float) -> list[Event] | None:
        article = self._article_mark(event)
        steps = [step for step in (0, *READING_STEPS) if event["seconds"] >= step]
        new_steps = [step for step in steps if self._ledger.add(mark_of(article, step))]
        if article in self._ledger:
            weight = STEP_WEIGHT * sum(step > 0 for step in new_steps)
            more = [_feedback(event, None, [event["item_id"]], weight)] if weight else []
            return more if new_steps else None
        if event.get("ticket"):
            return self._click(event, arrived)
        self._wait(article, event, arrived)
        return [] if new_steps else None

    def _article_mark(self, event: Event) -> int:
        return mark_of("article", event["user_id"], self._life_of(event["user_id"]), event["item_id"])

    def _wait(self, mark: int, event: Event, arrived: float) -> list[Event] | None:
        if mark in self._waiting:
            return None
        self._waiting[mark] = Waiting(arrived, event)
        self._by_user.setdefault(event["user_id"], {})[mark] = None
        self._weigh(event, 1)
        return []

    def _release(self, mark: int) -> Event:
        event = self._waiting.pop(mark).event
        del self._by_user[event["user_id"]][mark]
        if not self._by_user[event["user_id"]]:
            del self._by_user[event["user_id"]]
        self._weigh(event, -1)
        return event

    def _weigh(self, event: Event, sign: int) -> None:
        self._size += sign * _size_of(event)
        self._n_clicked += sign * (event["type"] == "clicked")


def _slate_mark(event: Event) -> int:
    return mark_of("slate", *event["ticket"][:2])


def _size_of(event: Event) -> int:
    context = sum(1 + (len(name) + len(value)) // _ITEM_BYTES for name, value in event.get("context", {}).items())
    return _OVERHEAD + context + (len(event["ticket"][2]) if event.get("ticket") else 0)


def _feedback(event: Event, slate: list[Id] | None, clicked: list[Id], weight: float = 1.0) -> Event:
    served = event["ticket"][1] if event.get("ticket") else None
    joined = {"slate": slate, "clicked": clicked, "weight": weight, "served": served}
    given: Event = {name: event[name] for name in ("context", "seen") if name in event}
    return {"user_id": event["user_id"], "now": event["now"], **joined, **given}
