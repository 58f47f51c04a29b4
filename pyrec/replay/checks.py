"""Find any fault in a log before the long work starts."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pyrec.base.ids import Id
from pyrec.core.arguments import as_times
from pyrec.replay.clicks import Times
from pyrec.tables.schemas.events import Dislike, Event


def checked_events(events: Iterable[Sequence[Any]], rows: Mapping[Id, int]) -> list[Event]:
    checked = []
    for number, fields in enumerate(events):
        try:
            checked.append(_checked(fields, rows))
        except (TypeError, ValueError) as error:
            raise ValueError(f"event {number}: {error}") from None
    return checked


def checked_histories(histories: Mapping[Id, Iterable[Id]], rows: Mapping[Id, int]) -> dict[Id, list[Id]]:
    checked = {}
    for user, history in histories.items():
        try:
            checked[_user(user)] = list(_items(history, rows))
        except ValueError as error:
            raise ValueError(f"the history of {user!r}: {error}") from None
    return checked


def checked_dislikes(
    dislikes: Iterable[Sequence[Any]], rows: Mapping[Id, int], n_events: int
) -> dict[int, list[Dislike]]:
    """By the number of events before them."""
    checked: dict[int, list[Dislike]] = {}
    for number, fields in enumerate(dislikes):
        try:
            user, item, after, time = Dislike(*fields)
            if not 0 <= operator.index(after) <= n_events:
                raise ValueError(f"it cannot come after {after} of {n_events} events")
            checked.setdefault(after, []).append(Dislike(_user(user), _items([item], rows)[0], after, time))
        except (TypeError, ValueError) as error:
            raise ValueError(f"dislike {number}: {error}") from None
    return checked


def checked_times(event_times: Iterable[Any] | None, n_events: int) -> Times | None:
    if (times := as_times(event_times)) is None:
        return None
    if len(times) != n_events:
        raise ValueError(f"there are {len(times)} event_times for {n_events} events")
    if not (known := np.isfinite(times)).all():
        raise ValueError(f"event {known.argmin()}: its time is missing or infinite")
    if (early := np.diff(times) < 0).any():
        raise ValueError(f"event {early.argmax() + 1}: it is older than the event before it; give the oldest first")
    return times


def _checked(fields: Sequence[Any], rows: Mapping[Id, int]) -> Event:
    if isinstance(fields, str | Mapping) or not hasattr(fields, "__len__") or len(fields) not in (2, 3):
        raise ValueError(f"expected (user, item) or (user, item, slate), not {fields!r}")
    user, clicked, members = (*fields, None)[:3]
    user = _user(user)
    if not isinstance(clicked, list | tuple | np.ndarray):
        clicked = () if clicked is None or clicked == -1 else (clicked,)
    clicks, slate = _items(clicked, rows), () if members is None else _items(members, rows)
    if not clicks and not slate:
        raise ValueError("there is neither a click nor a slate")
    for name, items in ("slate", slate), ("list of clicks", clicks):
        if len(set(items)) < len(items):
            raise ValueError(f"the {name} {items!r} has an item twice")
    for item in clicks if slate else ():
        if item not in slate:
            raise ValueError(f"the clicked item {item!r} is not in the slate")
    return Event.of(user, clicks, slate)


def _user(user: Any) -> Id:
    if isinstance(user, bool) or not isinstance(user, int | str | np.integer):
        raise ValueError(f"the user {user!r} is not an integer or a string")
    return user if isinstance(user, str) else int(user)


def _items(members: Any, rows: Mapping[Id, int]) -> tuple[Id, ...]:
    if isinstance(members, str) or not isinstance(members, Iterable):
        raise ValueError(f"{members!r} is not a list of ids")
    items = tuple(members)
    for item in items:
        if not isinstance(item, int | str | np.integer) or item not in rows:
            raise ValueError(f"unknown item id {item!r}")
    return items
