"""Joins browsers' views, clicks and reading times into feedback, whatever their order and however often they come.

A slate is learned from once: at its first click, or as a miss when its view has waited long enough. Any other click
on it counts as one from outside. Reading time adds to the weight of the reader's click on that article.
A view may come again as the reader scrolls, and the most places that were reported by then count as seen.

A slate is counted toward click rates only when its window closes, clicked or not. Were clicks counted at once, they
would run ahead of the misses. So a clicked slate keeps its place among those that wait. Only the feed's count.
"""

from collections import OrderedDict
from collections.abc import Callable

from _pyrec import RecentKeys
from msgspec.structs import replace

from pyrec.base.ids import Id
from pyrec.serve.hashes import key_of
from pyrec.serve.ingest.feedback import Count, Joined
from pyrec.serve.messages import Dislike, Event, Feedback, ServedSlate

MOST_WAITING = 1_000_000  # items in the slates that wait; past it, the oldest are settled early
READING_STEPS = (30, 60, 120, 240)  # seconds
STEP_WEIGHT = 0.5  # that each adds to a click's 1
_OVERHEAD = 5  # of what waits, in items
_ITEM_BYTES = 16  # of a context, that count as one item


class Joiner:
    """What waits is a view, the click that followed it, or a reading time with no click so far.

    `life_of` tells a user from an erased one who had the same id.
    """

    def __init__(self, keys: RecentKeys, life_of: Callable[[Id], int], stored: list[tuple[int, Event]]) -> None:
        self._keys, self._life_of = keys, life_of
        self._waiting: OrderedDict[int, Event] = OrderedDict()
        self._by_user: dict[Id, dict[int, None]] = {}
        self._size = self._n_clicked = 0
        for key, event in stored:
            self._wait(key, event)

    def stored(self) -> list[tuple[int, Event]]:
        return list(self._waiting.items())

    def __len__(self) -> int:
        """The events that have yet to be learned from."""
        return len(self._waiting) - self._n_clicked

    def first_arrival(self) -> float | None:
        return next(iter(self._waiting.values())).arrived if self._waiting else None

    def users(self) -> list[Id]:
        return list(self._by_user)

    def waiting_for(self, user: Id) -> list[Event]:
        events = (self._waiting[key] for key in self._by_user.get(user, ()))
        return [event for event in events if event.type != "click"]

    def forget(self, user: Id) -> None:
        for key in list(self._by_user.get(user, ())):
            self._release(key)

    def take(self, event: Event) -> list[Joined] | None:
        """What follows from an event, or None if it says nothing new."""
        match event.type:
            case "view":
                return self._view(event)
            case "click":
                return self._click(event, self._article_key(event))
            case "dislike":
                return self._dislike(event)
        return self._read(event)

    def is_overfull(self) -> bool:
        return self._size > MOST_WAITING

    def settle(self, arrived_by: float) -> list[Joined]:
        """What follows from those that have waited since then, and from those that there is no room for."""
        joined: list[Joined] = []
        while (first := self.first_arrival()) is not None and (first <= arrived_by or self.is_overfull()):
            event = self._release(key := next(iter(self._waiting)))
            if event.slate is None:  # the click was lost on its way
                joined += self._click(replace(event, event_id=None), key) or ()
                continue
            if event.type == "view":
                self._keys.add(key)
                joined.append(_feedback(event, event.slate.items, []))
            if not event.slate.surface:
                joined.append(Count(event.user_id, event.now, event.slate.time, 1, event.type == "click"))
        return joined

    def _view(self, event: Event) -> list[Joined] | None:
        assert event.slate
        if (key := _slate_key(event.slate)) in self._keys:
            return None
        if (first := self._waiting.get(key)) is None:
            self._wait(key, event)
        elif event.seen is None or (first.seen is not None and event.seen <= first.seen):
            return None
        else:
            self._waiting[key] = replace(first, seen=event.seen)
        return []

    def _dislike(self, event: Event) -> list[Joined] | None:
        """A reader may take one back and give it again, so only an `event_id` makes it a repeat."""
        if event.event_id is None or self._keys.add(key_of(self._article_key(event), "dislike", event.event_id)):
            return [Dislike(event.user_id, event.item_id, event.now, event.slate.time if event.slate else None)]
        return None

    def _click(self, event: Event, article: int) -> list[Joined] | None:
        keys, item, slate = self._keys, event.item_id, event.slate
        if slate:
            own = key_of(key := _slate_key(slate), item)
        else:
            own = article if event.event_id is None else key_of(article, "click", event.event_id)
        if own in keys:
            return None
        was_read = (article in self._waiting and self._release(article)) or event.type == "read"
        weight = 1.0
        if keys.add(article) and was_read:
            weight += STEP_WEIGHT * sum(key_of(article, step) in keys for step in READING_STEPS)
        keys.add(own)
        if not slate:
            return [_feedback(event, None, [item], weight)]
        is_first, is_first_click = keys.add(key), keys.add(key ^ 1)
        if not is_first:  # it has had a click, or has been counted as a miss
            late = _feedback(event, None, [item], weight)
            return (
                [late, Count(event.user_id, event.now, slate.time, 0, 1)]
                if is_first_click and not slate.surface
                else [late]
            )
        first = self._waiting.get(key, event)
        joined = _feedback(event, slate.items, [item], weight)
        if first.seen is not None:
            joined.seen = max(first.seen, event.seen or 0)
        # The slate's window and date stay those of its first event.
        self._wait(key, Event("click", first.user_id, first.now, first.arrived, slate))
        return [joined]

    def _read(self, event: Event) -> list[Joined] | None:
        article = self._article_key(event)
        steps = [step for step in (0, *READING_STEPS) if event.seconds >= step]
        new_steps = [step for step in steps if self._keys.add(key_of(article, step))]
        if article in self._keys:
            weight = STEP_WEIGHT * sum(step > 0 for step in new_steps)
            more: list[Joined] = [_feedback(event, None, [event.item_id], weight)] if weight else []
            return more if new_steps else None
        if event.slate:
            return self._click(event, article)
        if article not in self._waiting:
            self._wait(article, event)
        return [] if new_steps else None

    def _article_key(self, event: Event) -> int:
        return key_of("article", event.user_id, self._life_of(event.user_id), event.item_id)

    def _wait(self, key: int, event: Event) -> None:
        if key in self._waiting:
            self._weigh(self._waiting[key], -1)
        self._waiting[key] = event
        self._by_user.setdefault(event.user_id, {})[key] = None
        self._weigh(event, 1)

    def _release(self, key: int) -> Event:
        event = self._waiting.pop(key)
        del self._by_user[event.user_id][key]
        if not self._by_user[event.user_id]:
            del self._by_user[event.user_id]
        self._weigh(event, -1)
        return event

    def _weigh(self, event: Event, sign: int) -> None:
        size = _OVERHEAD + (len(event.slate.items) if event.slate else 0)
        if event.context:
            size += sum(1 + (len(name) + len(value)) // _ITEM_BYTES for name, value in event.context.items())
        self._size += sign * size
        self._n_clicked += sign * (event.type == "click")


def _slate_key(slate: ServedSlate) -> int:
    return key_of("slate", slate.number, slate.time)


def _feedback(event: Event, slate: list[Id] | None, clicked: list[Id], weight: float = 1.0) -> Feedback:
    served, surface = (event.slate.time, event.slate.surface) if event.slate else (None, None)
    return Feedback(event.user_id, slate, clicked, event.now, weight, event.context, event.seen, served, surface)
