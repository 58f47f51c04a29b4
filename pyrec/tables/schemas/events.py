"""A log's events, and how rows for single items come together as slates."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

from pyrec.base.ids import Id
from pyrec.tables.table import shown

ANSWER_SECONDS = 30 * 60  # how long after a slate a click can still be a choice from it


class Event(NamedTuple):
    """A click, a slate that was shown, or both."""

    user: Id
    item: Id | tuple[Id, ...] | None  # a tuple for several clicks
    slate: Sequence[Id] = ()

    @classmethod
    def of(cls, user: Id, clicks: Sequence[Id], slate: Sequence[Id] = ()) -> Self:
        return cls(user, tuple(clicks) if len(clicks) > 1 else next(iter(clicks), None), tuple(slate))

    @property
    def clicks(self) -> tuple[Id, ...]:
        return self.item if isinstance(self.item, tuple) else () if self.item is None else (self.item,)


class Dislike(NamedTuple):
    user: Id
    item: Id
    after: int  # how many of the log's events came before it
    time: float | None = None


Entry = tuple[int, Event]  # with the row that gives its time


def check_slate(slate: Sequence[Id], clicks: Iterable[Id]) -> None:
    if len(set(slate)) < len(slate):
        raise ValueError(f"the slate {shown.repr(slate)} has an item twice")
    for item in clicks:
        if item not in slate:
            raise ValueError(f"the clicked item {shown.repr(item)} is not in the slate {shown.repr(slate)}")


def slates_by_moment(ordered: Iterable[Entry], keys: Sequence[Any]) -> Iterator[Entry]:
    """With a row for each item shown, a user's rows of one moment are a slate."""
    for _, tied in groupby(ordered, key=lambda entry: keys[entry[0]]):
        slates: dict[Id, tuple[int, dict[Id, None], dict[Id, None]]] = {}
        for row, event in tied:
            _, clicks, members = slates.get(event.user) or slates.setdefault(event.user, (row, {}, {}))
            clicks.update(dict.fromkeys(event.clicks))
            members.update(dict.fromkeys(event.slate or event.clicks))
        yield from ((row, Event.of(user, [*clicks], [*members])) for user, (row, clicks, members) in slates.items())


def join_clicks_to_slates(ordered: list[Entry], seconds: Sequence[float] | None) -> list[Entry]:
    """A click joins the last slate that showed its item to its user, and the first to do so gives it its time."""
    joined = dict(enumerate(ordered))
    last_shown: dict[tuple[Id, Id], int] = {}
    moved: dict[int, int] = {}
    for place, (row, event) in enumerate(ordered):
        if not event.clicks:
            last_shown.update(((event.user, item), place) for item in event.slate)
            continue
        showing = last_shown.pop((event.user, event.clicks[0]), None)
        if showing is None or (seconds and seconds[row] - seconds[ordered[showing][0]] > ANSWER_SECONDS):
            continue
        slate = ordered[showing][1].slate
        if not all(item in slate for item in event.clicks[1:]):
            continue
        if moved.setdefault(showing, place) == place:
            del joined[showing]
        else:
            del joined[place]
        first_row, first = joined[moved[showing]]
        joined[moved[showing]] = (
            first_row,
            Event.of(event.user, list(dict.fromkeys(first.clicks + event.clicks)), slate),
        )
    return list(joined.values())
