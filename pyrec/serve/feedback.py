"""Events of feedback, as a recommender takes them. Those of a journal in format 1 have no time."""

from itertools import groupby
from typing import Any

from pyrec.recommender import Id, Recommender
from pyrec.serve.ledger import Ledger, mark_of

Event = dict[str, Any]
Sighting = tuple[list[Id], list[float], list[float], float | None]  # items, their clicks and showings, and the time
_NOTHING: Event = {"user_id": 0, "slate": [], "clicked": None}


def clicks_of(event: Event) -> list[Id]:
    clicked = event["clicked"]
    return [item for item in (clicked if isinstance(clicked, list) else [clicked]) if item not in (None, -1)]


def fault_of(event: Event) -> str | None:
    """What can be told without a catalogue."""
    clicks = clicks_of(event)
    if len(set(clicks)) < len(clicks):
        return "clicked has an item twice"
    if _is_outside(event):
        return None if clicks else "there is neither a slate nor a click"
    strays = (item for item in clicks if item not in event["slate"])
    return next((f"the clicked item {item!r} is not in the slate" for item in strays), None)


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
    rows = [(_is_outside(event), event["user_id"], seen) for event in events for seen in _responses(event)]
    for is_outside, run in groupby(rows, key=lambda row: row[0]):
        users, slates, clicked, times, weights = zip(*((user, *seen) for _, user, seen in run), strict=True)
        if is_outside:
            recommender.click_many(users, [item for [item] in clicked], now=times, weight=weights, skip_unknown=True)
        elif len(users) == 1:
            recommender.update(users[0], slates[0], clicked[0], times[0], weights[0], skip_unknown=True)
        else:
            recommender.update_many(users, slates, clicked, now=times, weight=weights, skip_unknown=True)


def unseen_part(event: Event, ledger: Ledger) -> Event | None:
    """What is new in a checked event, which the ledger then has. A click counts though its view came under its id.

    Its "counts" are what it adds to the slates shown, and to those with a click.
    """
    is_slate = not _is_outside(event)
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
    recommender._witness(seen if isinstance(seen[2], list) else _of_format_2(*seen) for seen in sightings)


def _of_format_2(*stored: Any) -> Sighting:
    slate, clicked, now, weight = stored
    return slate, [min(weight, 1) * (item in clicked) for item in slate], [1] * len(slate), now


def _is_outside(event: Event) -> bool:
    return event.get("slate") is None


def _responses(event: Event) -> list[tuple[list[Id], list[Id], float | None, float]]:
    """Slates, with their clicks, time and weight."""
    clicks, now, weight = clicks_of(event), event.get("now"), event.get("weight", 1.0)
    if _is_outside(event):
        return [([item], [item], now, weight) for item in clicks]
    return [(event["slate"], clicks, now, weight)]
