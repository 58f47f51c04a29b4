"""`Recommender.hosting`: all that `pyrec serve` uses of a model, beyond the class's own methods."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id

if TYPE_CHECKING:
    from pyrec.recommender import Recommender

# An event without its user: its items, what it added to their clicks, showings and expected clicks, and its time.
SharedEvent = tuple[list[Id], list[float], list[float], list[float], float | None]


class ItemFacts(NamedTuple):
    tags: list[str]
    time: float | None = None
    fingerprint: int = 0  # of what the item was made from; 0 for none
    title: str = ""
    link: str = ""


class ItemRows(NamedTuple):
    """Items as the engine takes them. With no `vectors`, the rows change the labels of known items."""

    ids: list[Id]
    vectors: NDArray[np.float32] | None
    tags: list[list[str] | None]
    times: NDArray[np.float64] | None


class Hosting:
    def __init__(self, recommender: "Recommender") -> None:
        self._engine = recommender

    def item_facts(self, ids: Iterable[Id]) -> list[ItemFacts | None]:
        """None for an unknown item."""
        return [facts and ItemFacts(*facts) for facts in self._engine._item_facts(ids)]

    def facts_or_blanks(self, ids: Iterable[Id]) -> list[ItemFacts]:
        return [facts or ItemFacts([]) for facts in self.item_facts(ids)]

    def item_page(self, start: int, size: int) -> tuple[list[Id], int | None]:
        """Up to `size` of the items, and the start of the next page."""
        ids, extent = self._engine._item_page(start, size)
        return ids, start + size if start + size < extent else None

    def items_before(self, time: float) -> list[Id]:
        """Oldest first."""
        return self._engine._items_before(time)

    def unknown_items(self, ids: Iterable[Id], *, or_removed: bool = True) -> list[Id]:
        """Each once. Without `or_removed`, those that were removed lately count as known."""
        return self._engine._unknown_items(ids, or_removed)

    def unknown_tags(self, tags: Iterable[str]) -> list[str]:
        return self._engine._unknown_tags(tags)

    def has_times(self) -> bool:
        return self._engine._has_times()

    def catalogue_version(self) -> int:
        """It rises with each change, alike in all models that took the same changes."""
        return self._engine._catalogue_version()

    def check_items(self, rows: ItemRows) -> None:
        """Raises what `put_items` would, and changes nothing."""
        self._engine._check_items(*rows)

    def put_items(self, rows: ItemRows, fingerprints: Sequence[int] = ()) -> None:
        if rows.vectors is None:
            return self._engine._update_items(rows.ids, rows.tags, rows.times)
        with self._engine._catalogue_lock:
            self._engine._add_items(rows.ids, rows.vectors, rows.tags, rows.times)
        self._engine._set_fingerprints(rows.ids, fingerprints)

    def set_captions(self, ids: Sequence[Id], titles_and_links: Sequence[tuple[str, str]]) -> None:
        self._engine._set_captions(ids, titles_and_links)

    def latest_clicks(self, user: Id) -> list[Id]:
        """A few, the latest first."""
        return self._engine._latest_clicks(user)

    def feed_attention(self, n_places: int) -> list[float]:
        """Empty until the feed has had feedback."""
        return self._engine._feed_attention(n_places)

    def backfill(self, user: Id, slate: Sequence[Id] | None, clicked: Sequence[Id], now: float) -> None:
        """Learns from an old log, without taking the clock back. With no slate, the clicks are from outside one."""
        if slate is not None:
            return self._engine._backfill(user, slate, clicked, now, False)
        for item in clicked:
            self._engine._backfill(user, [item], [item], now, True)

    def times_erased(self, user: Id) -> int:
        return self._engine._erasures(user)

    def is_erased(self, user: Id) -> bool:
        return self._engine._erasures(user) > 0 and not self._engine.has_user(user)

    def note_visit(self, user: Id, now: float) -> None:
        """Dates what a known user did other than give feedback, so that they are not idle."""
        self._engine._note_visit(user, now)

    def idle_users(self, before: float, visitors_before: float) -> list[Id]:
        """A visitor has no click, history or block."""
        return self._engine._idle_users(before, visitors_before)

    def remove_if_idle(self, users: Iterable[Id], before: float, visitors_before: float) -> list[Id]:
        return self._engine._remove_idle_users(users, before, visitors_before)

    def pack_user(self, user: Id) -> bytes:
        """For `absorb_user`, in a model that has had this one's changes to the catalogue."""
        return self._engine._pack_user(user)

    def absorb_user(self, user: Id, packed: bytes) -> None:
        """As `merge_users`."""
        self._engine._absorb_user(user, packed)

    def take_shared_events(self) -> list[SharedEvent]:
        """Those since the last call. The model keeps none until the first."""
        return self._engine._take_shared_events()

    def count_shared_events(self, events: Iterable[SharedEvent]) -> None:
        """Counts another model's events toward trends and appeals."""
        self._engine._witness(events)

    def write_to(self, path: str, notes: str) -> None:
        """Writes a model file in place, such as to a pipe. `notes` is its metadata, as JSON."""
        self._engine._save(os.fsencode(path), notes)
