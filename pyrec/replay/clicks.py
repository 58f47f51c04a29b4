"""A log's clicks as arrays, for the methods and their figures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.tables.schemas.events import Event

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Times = NDArray[np.float64]


class Clicks(NamedTuple):
    """An entry for each click, oldest first. Users are numbered, and items are rows of the catalogue.

    A turn is the clicks of one event, which are predicted together. Histories come first, as turns of event -1.
    """

    users: Indices
    items: Indices
    events: Indices
    times: Times  # 0 without a clock
    repeats: Mask  # the user had clicked the item before
    turn_starts: Indices  # each turn's first click, and then the end
    slate_starts: Indices  # of each click's part of `slates`, and then the end
    slates: Indices
    rivals: Mask  # for each entry of `slates`: it was ignored, and might have been offered

    def slate(self, click: int) -> Indices:
        return self.slates[self.slate_starts[click] : self.slate_starts[click + 1]]


def clicks_of(
    events: Iterable[Event],
    rows: Mapping[Id, int],
    times: Times | None = None,
    histories: Mapping[Id, Sequence[Id]] | None = None,
    *,
    may_repeat: bool = False,
) -> Clicks:
    numbers: dict[Id, int] = {}
    read: defaultdict[Id, set[Id]] = defaultdict(set)
    entries: list[tuple[int, int, int, bool]] = []
    turn_starts, slate_starts = [0], [0]
    slates: list[int] = []
    rivals: list[bool] = []
    earlier = ((-1, Event(user, item)) for user, history in (histories or {}).items() for item in history)
    for number, event in chain(earlier, enumerate(events)):
        if not (clicked := event.clicks):
            continue
        own = read[event.user]
        for item in clicked:
            entries.append((numbers.setdefault(event.user, len(numbers)), rows[item], number, item in own))
            slates += (rows[member] for member in event.slate)
            rivals += (member not in clicked and (may_repeat or member not in own) for member in event.slate)
            slate_starts.append(len(slates))
        own.update(clicked)
        turn_starts.append(len(entries))
    users, items, event_numbers, repeats = np.array(entries, np.int64).reshape(-1, 4).T.copy()
    return Clicks(
        users,
        items,
        event_numbers,
        np.zeros(len(items)) if times is None else times[np.maximum(event_numbers, 0)],
        repeats.astype(bool),
        np.array(turn_starts, np.int64),
        np.array(slate_starts, np.int64),
        np.array(slates, np.int64),
        np.array(rivals, bool),
    )
