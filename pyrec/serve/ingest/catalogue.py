"""The service's changes to a recommender's catalogue. Each is taken whole, or raises and changes nothing."""

from collections.abc import Iterator

import numpy as np
from msgspec import UNSET

from pyrec.base.ids import Id
from pyrec.core.hosting import ItemRows
from pyrec.dates import zones
from pyrec.recommender import Recommender
from pyrec.serve.messages import AddItems, Change, Labels, Outcome, RecordReading, RemoveItems, RemoveOlder, UpdateItems
from pyrec.tables import reading

# Items in a piece of a large change. Each piece takes about half a millisecond, for which other writes wait.
ADDED_AT_ONCE, REMOVED_AT_ONCE, UPDATED_AT_ONCE = 4, 8, 64


def apply(recommender: Recommender, change: Change) -> Outcome:
    match change:
        case AddItems():
            recommender.hosting.put_items(_rows(recommender, change), change.fingerprints)
            _put_captions(recommender, change.items)
        case UpdateItems(items, skip_unknown):
            kept = [item for item in items if not skip_unknown or recommender.has_item(item.item_id)]
            recommender.hosting.put_items(_rows(recommender, UpdateItems(kept)))
            _put_captions(recommender, kept)
        case RemoveItems():
            present, absent = _sorted_out(recommender, change)
            recommender.remove_items(present)
            return Outcome(absent if change.skip_unknown else None)
        case RemoveOlder():
            return Outcome(removed=recommender.remove_older_than(change.time))
        case RecordReading():
            notes = {reading.KEY: change.reading, zones.KEY: change.timezone}
            recommender.metadata.update({key: note for key, note in notes.items() if note is not None})
    return Outcome()


def pieces(recommender: Recommender, change: Change) -> list[Change]:
    """Small changes that add up to this one. If there are several, it raises what any of them would."""
    if len(small := list(_divide(recommender, change))) < 2:
        return [change]
    if isinstance(change, AddItems | UpdateItems):
        recommender.hosting.check_items(_rows(recommender, change))
    elif isinstance(change, RemoveItems):
        for item in recommender.hosting.unknown_items(_sorted_out(recommender, change)[0]):
            recommender.get_item(item)  # raises, and names the cause
    return small


def _divide(recommender: Recommender, change: Change) -> Iterator[Change]:
    match change:
        case AddItems(items, vectors, fingerprints):
            size = len(vectors) // len(items)
            for rows in _slices(len(items), ADDED_AT_ONCE):
                yield AddItems(items[rows], vectors[rows.start * size : rows.stop * size], fingerprints[rows])
        case UpdateItems(items):  # an item may be removed between two pieces
            yield from (UpdateItems(items[rows], True) for rows in _slices(len(items), UPDATED_AT_ONCE))
        case RemoveItems(ids, skip_unknown):
            ids = list(dict.fromkeys(ids))
            yield from (RemoveItems(ids[rows], skip_unknown) for rows in _slices(len(ids), REMOVED_AT_ONCE))
        case RemoveOlder(time):
            ids = recommender.hosting.items_before(time)[REMOVED_AT_ONCE::REMOVED_AT_ONCE]
            times = {min(facts.time or 0, time) for facts in recommender.hosting.item_facts(ids) if facts}
            yield from map(RemoveOlder, sorted({*times, time}))


def _slices(n: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, n, size))


def _rows(recommender: Recommender, change: AddItems | UpdateItems) -> ItemRows:
    """An item keeps what it is not given. Times go unchecked, as format 1 took milliseconds."""
    ids = [item.item_id for item in change.items]
    known = recommender.hosting.facts_or_blanks(ids)
    rows = list(zip(change.items, known, strict=True))
    tags = [facts.tags if item.tags is UNSET else item.tags for item, facts in rows]
    times = np.array([facts.time if item.time is UNSET else item.time for item, facts in rows], np.float64)
    has_times = any(item.time is not UNSET for item in change.items)
    vectors = None
    if isinstance(change, AddItems):
        vectors = np.frombuffer(change.vectors, "<f4").reshape(len(ids), len(change.vectors) // (4 * len(ids)))
    return ItemRows(ids, vectors, tags, times if has_times else None)


def _put_captions(recommender: Recommender, items: list[Labels]) -> None:
    if given := [item for item in items if item.title is not UNSET or item.link is not UNSET]:
        ids = [item.item_id for item in given]
        known = recommender.hosting.facts_or_blanks(ids)
        captions = [
            (old.title if new.title is UNSET else new.title or "", old.link if new.link is UNSET else new.link or "")
            for new, old in zip(given, known, strict=True)
        ]
        recommender.hosting.set_captions(ids, captions)


def _sorted_out(recommender: Recommender, change: RemoveItems) -> tuple[list[Id], list[Id]]:
    """The items to remove, and those that the catalogue lacks. One that has gone lately is passed over."""
    absent = recommender.hosting.unknown_items(change.item_ids)
    never_known = () if change.skip_unknown else recommender.hosting.unknown_items(absent, or_removed=False)
    passed_over = set(absent) - set(never_known)
    return [item for item in change.item_ids if item not in passed_over], absent
