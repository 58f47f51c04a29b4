"""Events of feedback, as a recommender takes them. Those of a journal in format 1 have no time."""

from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from pyrec.recommender import Id, Recommender
from pyrec.serve.ledger import Ledger, mark_of

Event = dict[str, Any]
# Items, what an event added to their clicks, showings and expected clicks, and its time.
Sighting = tuple[list[Id], list[float], list[float], list[float], float | None]
_NOTHING: Event = {"user_id": 0, "slate": [], "clicked": None}


class _Row(NamedTuple):
    """One update of the recommender."""

    kind: str  # "dislike", "click" from outside, or the list that showed the slate: "feed" or "trending"
    user: Id
    slate: list[Id]
    clicked: list[Id]
    now: float | None
    weight: float
    context: dict[str, str] | None
    seen: int | None
    logged: bool


def clicks_of(event: Event) -> list[Id]:
    clicked = event["clicked"]
    return [item for item in (clicked if isinstance(clicked, list) else [clicked]) if item not in (None, -1)]


def fault_of(event: Event) -> str | None:
    """What can be told without a catalogue."""
    clicks = clicks_of(event)
    if len(set(clicks)) < len(clicks):
        return "clicked has an item twice"
    if _is_outside(event):
        if event.get("seen") is not None:
            return "seen counts the places of a slate, and there is no slate"
        return None if clicks else "there is neither a slate nor a click"
    strays = (item for item in clicks if item not in event["slate"])
    return next((f"the clicked item {item!r} is not in the slate" for item in strays), None)


def is_served(event: Event) -> bool:
    """Whether it is about a slate that this service chose."""
    return not _is_outside(event) and not event.get("logged")


def teaches(event: Event) -> bool:
    """The closing of a clicked slate's window does not, as the slate was learned from at its click."""
    return not _is_outside(event) or bool(clicks_of(event)) or "disliked" in event


def items_of(event: Event) -> list[Id]:
    return clicks_of(event) if _is_outside(event) else event["slate"]


def check(recommender: Recommender, events: list[Event]) -> None:
    """Raises unless `learn` will take the events. Unknown items pass in those that ask for it."""
    for skips in {bool(event.get("skip_unknown")) for event in events}:
        rows = [event if bool(event.get("skip_unknown")) == skips else _NOTHING for event in events]
        users, times = [row["user_id"] for row in rows], [row.get("now") for row in rows]
        recommender.check_updates(users, map(items_of, rows), map(clicks_of, rows), now=times, skip_unknown=skips)


def unknown_items(recommender: Recommender, events: list[Event]) -> list[Id]:
    """Of the events that ask for them to be skipped."""
    items = [item for event in events if event.get("skip_unknown") for item in items_of(event)]
    return recommender._unknown_items(items, True) if items else []


def learn(recommender: Recommender, events: list[Event]) -> None:
    """Learns from checked events, in order."""
    for kind, run in groupby((row for event in events for row in _rows(event)), key=lambda row: row.kind):
        _, users, slates, clicked, times, weights, contexts, seen, logged = zip(*run, strict=True)
        columns: Event = {"now": times, "weight": weights, "context": contexts}
        shared: Event = {"skip_unknown": True, "_list": None if kind == "feed" else kind}
        if kind == "dislike":
            for user, [item], now in zip(users, slates, times, strict=True):
                with suppress(ValueError):  # an unknown item, or a reader who can block no more, spoils no batch
                    recommender.dislike(user, item, now)
        elif kind == "click":
            recommender.click_many(users, [item for [item] in clicked], skip_unknown=True, **columns)
        elif len(users) == 1:  # a batch gives up the GIL, which is slow to come back
            own = {name: column[0] for name, column in (columns | {"seen": seen, "logged": logged}).items()}
            recommender.update(users[0], slates[0], clicked[0], **own, **shared)
        else:
            recommender.update_many(users, slates, clicked, seen=seen, logged=logged, **columns, **shared)


def unseen_part(event: Event, ledger: Ledger) -> Event | None:
    """What is new in a checked event, which the ledger then has. A click counts though its view came under its id.

    Its "counts" are what it adds to the slates shown, and to those with a click.
    """
    is_slate = is_served(event)
    fresh = {**event, "counts": (int(is_slate), int(is_slate and bool(clicks_of(event))))}
    if event.get("event_id") is None:
        return fresh
    whole = mark_of(event["user_id"], event["event_id"])  # format 1's mark, which covers any click too
    if "now" not in event or whole in ledger:
        return fresh if ledger.add(whole) else None
    is_first = ledger.add(whole ^ 1)
    clicks = [item for item in clicks_of(event) if ledger.add(mark_of(whole, item))]
    is_first_click = bool(clicks) and is_slate and ledger.add(whole ^ 2)
    if is_first:
        return fresh
    return {**event, "slate": None, "clicked": clicks, "counts": (0, int(is_first_click))} if clicks else None


def witness(recommender: Recommender, sightings: list[Sighting]) -> None:
    recommender._witness(seen if len(seen) == 5 else _of_earlier_format(*seen) for seen in sightings)


def _of_earlier_format(*stored: Any) -> Sighting:
    """These knew nothing of attention, so their clicks count toward trends and judge no item's appeal."""
    if isinstance(stored[2], list):
        items, clicks, _, now = stored
    else:
        items, clicked, now, weight = stored
        clicks = [min(weight, 1) * (item in clicked) for item in items]
    return items, clicks, [0] * len(items), [0] * len(items), now


def _is_outside(event: Event) -> bool:
    return event.get("slate") is None


def _rows(event: Event) -> list[_Row]:
    user, clicks, logged = event["user_id"], clicks_of(event), event.get("logged", False)
    rest = event.get("now"), event.get("weight", 1.0), event.get("context"), event.get("seen"), logged
    if "disliked" in event:
        return [_Row("dislike", user, [event["disliked"]], [], *rest)]
    if _is_outside(event):
        return [_Row("click", user, [item], [item], *rest) for item in clicks]
    return [_Row(event["list"], user, event["slate"], clicks, *rest)]
