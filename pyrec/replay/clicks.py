"""A log as the methods see it: checked events, and their clicks as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.tables.ids import Id
from pyrec.tables.log import Event

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Clicks(NamedTuple):
    """An entry for each click, oldest first. Users are numbered, and items are rows of the catalogue."""

    users: Indices
    items: Indices
    repeats: Mask  # the user had clicked the item before
    slate_starts: Indices  # of each click's part of `slates`, and then the end
    slates: Indices

    def slate(self, click: int) -> Indices:
        return self.slates[self.slate_starts[click] : self.slate_starts[click + 1]]


def checked_events(events: Iterable[Sequence[Any]], rows: Mapping[Id, int]) -> list[Event]:
    """Finds any bad event before the long work starts."""
    checked = []
    for number, fields in enumerate(events):
        try:
            checked.append(_checked(fields, rows))
        except (TypeError, ValueError) as error:
            raise ValueError(f"event {number}: {error}") from None
    return checked


def _checked(fields: Sequence[Any], rows: Mapping[Id, int]) -> Event:
    if isinstance(fields, str | Mapping) or not hasattr(fields, "__len__") or len(fields) not in (2, 3):
        raise ValueError(f"expected (user, item) or (user, item, slate), not {fields!r}")
    user, item, members = (*fields, None)[:3]
    if isinstance(user, bool) or not isinstance(user, int | str | np.integer):
        raise ValueError(f"the user {user!r} is not an integer or a string")
    if isinstance(members, str) or not isinstance(members, Iterable | None):
        raise ValueError(f"the slate {members!r} is not a list of ids")
    item, slate = None if item == -1 else item, () if members is None else tuple(members)
    for member in slate if item is None else (item, *slate):
        if not isinstance(member, int | str | np.integer) or member not in rows:
            raise ValueError(f"unknown item id {member!r}")
    if item is None and not slate:
        raise ValueError("there is neither a click nor a slate")
    if len(set(slate)) < len(slate):
        raise ValueError(f"the slate {slate!r} has an item twice")
    if item is not None and slate and item not in slate:
        raise ValueError(f"the clicked item {item!r} is not in the slate")
    return Event(user if isinstance(user, str) else int(user), item, slate)


def clicks_of(events: Iterable[Event], rows: Mapping[Id, int]) -> Clicks:
    numbers: dict[Id, int] = {}
    users, items, starts = [], [], [0]
    slates: list[int] = []
    for user, item, slate in events:
        if item is not None:
            users.append(numbers.setdefault(user, len(numbers)))
            items.append(rows[item])
            slates += (rows[member] for member in slate)
            starts.append(len(slates))
    user_array, item_array = np.array(users, np.int64), np.array(items, np.int64)
    repeats = np.ones(len(users), bool)
    repeats[np.unique(user_array * len(rows) + item_array, return_index=True)[1]] = False
    return Clicks(user_array, item_array, repeats, np.array(starts, np.int64), np.array(slates, np.int64))
