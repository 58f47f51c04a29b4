"""Events of feedback, as a recommender takes them. Those of a journal in format 1 have no time."""

from itertools import groupby
from typing import Any

from pyrec.recommender import Id, Recommender

Event = dict[str, Any]
Sighting = tuple[list[Id], list[Id], float | None, float]  # an event without its user: slate, clicks, time and weight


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


def check(recommender: Recommender, events: list[Event]) -> None:
    users, clicks = [event["user_id"] for event in events], list(map(clicks_of, events))
    slates = [own if _is_outside(event) else event["slate"] for event, own in zip(events, clicks, strict=True)]
    recommender.check_updates(users, slates, clicks, now=[event.get("now") for event in events])


def learn(recommender: Recommender, events: list[Event]) -> list[Sighting]:
    """Learns from all the events, in order, or raises and learns from none."""
    rows = [(_is_outside(event), event["user_id"], seen) for event in events for seen in _sightings(event)]
    if len(rows) == 1:
        [(is_outside, user, (slate, clicks, now, weight))] = rows
        if is_outside:
            recommender.click(user, clicks[0], now, weight)
        else:
            recommender.update(user, slate, clicks, now, weight)
        return [rows[0][2]]
    if any(map(_is_outside, events)):  # then it may take several calls
        check(recommender, events)
    for is_outside, run in groupby(rows, key=lambda row: row[0]):
        users, slates, clicked, times, weights = zip(*((user, *seen) for _, user, seen in run), strict=True)
        if is_outside:
            recommender.click_many(users, [item for [item] in clicked], now=times, weight=weights)
        else:
            recommender.update_many(users, slates, clicked, now=times, weight=weights)
    return [seen for _, _, seen in rows]


def witness(recommender: Recommender, sightings: list[Sighting]) -> None:
    if sightings:
        slates, clicked, times, weights = zip(*sightings, strict=True)
        recommender._witness(slates, clicked, now=times, weight=weights)


def _is_outside(event: Event) -> bool:
    return event.get("slate") is None


def _sightings(event: Event) -> list[Sighting]:
    clicks, now, weight = clicks_of(event), event.get("now"), event.get("weight", 1.0)
    if _is_outside(event):
        return [([item], [item], now, weight) for item in clicks]
    return [(event["slate"], clicks, now, weight)]
