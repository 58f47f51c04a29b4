"""Feedback as a recommender takes it: checked, rid of repeats, and learned from."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from _pyrec import RecentKeys
from msgspec.structs import replace

from pyrec.base.ids import Id
from pyrec.recommender import Recommender
from pyrec.serve.hashes import key_of
from pyrec.serve.messages import Dislike, Event, Feedback, Record


class Count(Record):
    """What an event adds to the feed's slates, and to those of them with a click."""

    user_id: Id
    now: float
    served: float | None
    slates: int
    clicks: int


Joined = Feedback | Dislike | Count


def items_of(row: Feedback) -> list[Id]:
    return row.clicked if row.slate is None else row.slate


def as_checked(event: Event) -> Feedback:
    """The item that must be known. Those of a slate were in the catalogue when it was served."""
    clicked = [] if event.slate else [event.item_id]
    return Feedback(event.user_id, None, clicked, None, skip_unknown=event.skip_unknown)


def check(recommender: Recommender, rows: Sequence[Feedback]) -> None:
    """Raises unless `learn` will take the rows. Unknown items pass in those that ask for it."""
    blank = Feedback(0, [], [], None)  # keeps the numbers of the others
    for skips in {row.skip_unknown for row in rows}:
        own = [row if row.skip_unknown == skips else blank for row in rows]
        users, clicked, times = [r.user_id for r in own], [r.clicked for r in own], [r.now for r in own]
        recommender.check_updates(users, map(items_of, own), clicked, now=times, skip_unknown=skips)


def faults(recommender: Recommender, rows: Sequence[Feedback]) -> dict[int, str]:
    """The causes, by row, for which `check` would raise."""
    try:
        check(recommender, rows)
    except ValueError as error:
        if len(rows) == 1:
            return {0: str(error).removeprefix("row 0: ")}
        return {row: cause for row, one in enumerate(rows) for cause in faults(recommender, [one]).values()}
    return {}


def unknown_items(recommender: Recommender, rows: Iterable[Feedback]) -> list[Id]:
    """Of the rows that ask for them to be skipped."""
    items = [item for row in rows if row.skip_unknown for item in items_of(row)]
    return recommender.hosting.unknown_items(items) if items else []


def learn(recommender: Recommender, row: Feedback | Dislike) -> None:
    """A batch would give up the GIL, which is slow to come back."""
    if isinstance(row, Dislike):
        with suppress(ValueError):  # an unknown item, or a reader who can block no more, spoils no batch
            recommender.dislike(row.user_id, row.item_id, row.now)
    elif row.disliked:
        for item in row.clicked:
            with suppress(ValueError):
                recommender.dislike(row.user_id, item, row.now)
    elif row.imported:
        if not set(items_of(row)).difference(recommender.hosting.unknown_items(items_of(row))):
            return  # it would only add a reader
        if row.now is None:
            recommender.add_history(row.user_id, row.clicked, skip_unknown=True)
        else:
            recommender.hosting.backfill(row.user_id, row.slate, row.clicked, row.now)
    elif row.slate is None:
        for item in row.clicked:
            with suppress(ValueError):  # the item is unknown, and is to be skipped
                recommender.click(row.user_id, item, row.now, row.weight, context=row.context)
    else:
        recommender.update(
            row.user_id,
            row.slate,
            row.clicked,
            row.now,
            row.weight,
            skip_unknown=True,
            seen=row.seen,
            logged=row.logged,
            context=row.context,
            surface=row.surface or "feed",
        )


def new_import(row: Feedback, keys: RecentKeys) -> list[Joined]:
    """No key has the slate, which loses its items as they leave the catalogue, or the type that a file gave an id."""
    moment = key_of(str(row.user_id), row.now, *["dislike"] * row.disliked)
    clicked = [item for item in row.clicked if keys.add(key_of(moment, item))]
    if not row.clicked:
        return [row] if keys.add(moment) else []
    return [row if clicked == row.clicked else replace(row, slate=None, clicked=clicked)] if clicked else []


def new_part(row: Feedback, keys: RecentKeys) -> list[Joined]:
    """What is new in a checked row, which `keys` then has. A click counts though its view came under its id."""
    is_first, clicked, is_first_click = True, row.clicked, bool(row.clicked)
    if row.event_id is not None:
        whole = key_of(row.user_id, row.event_id)  # format 1's key, which covers any click too
        if row.now is None or whole in keys:
            return [row] if keys.add(whole) else []
        is_first = keys.add(whole ^ 1)
        clicked = [item for item in row.clicked if keys.add(key_of(whole, item))]
        is_first_click = bool(clicked) and row.is_of_the_feed and keys.add(whole ^ 2)
    if not is_first and not clicked:
        return []
    new = row if is_first else replace(row, slate=None, clicked=clicked, seen=None)
    if row.is_of_the_feed and row.now is not None and (is_first or is_first_click):
        return [new, Count(row.user_id, row.now, None, is_first, is_first_click)]
    return [new]
