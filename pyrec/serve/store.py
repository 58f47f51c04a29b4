"""A part's state with its journal. What changes either is for one thread at a time."""

import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pyrec.base.files import remove_leftovers
from pyrec.serve.errors import DiskFailure
from pyrec.serve.journal import Journal, Write
from pyrec.serve.layout import Place, state_folder
from pyrec.serve.state import State

_CATCH_UP_SECONDS = 0.0002  # at a time, beyond keeping pace, so that the writes behind it hardly wait
_log = logging.getLogger("pyrec.serve")


class Store:
    """Opening restores every acknowledged write."""

    def __init__(self, place: Place, settings: Mapping[str, float]) -> None:
        self.place, self.state = place, State(place)
        self.journal = Journal(place, self.state.lineage, self.state.position)
        self.saved_position = self.state.position
        self.writable = True
        self._missed: deque[Write] | None = None  # by the state that is to take this one's place
        self._n_left = 0
        self._restore()
        self._take_settings(dict(settings))
        self.state.learning.closed = 0, 0

    def _take_settings(self, settings: dict[str, float]) -> None:
        """Through the journal, so that a replay learns and counts under the same ones."""
        writes: list[Write] = []
        if (share := settings.pop("holdout", None)) not in (None, self.state.learning.experiment.share):
            writes.append(("holdout", {"share": share, "now": time.time()}))
        if changed := {name: value for name, value in settings.items() if self.state.recommender._get(name) != value}:
            writes.append(("settings", changed))
        if writes:
            with suppress(DiskFailure):  # a full disk must not stop the start
                self.record(writes)
                self.apply(writes)

    def _restore(self) -> None:
        remove_leftovers(self.place.snapshot)  # they may hold users who have been removed since
        for kind, body in self.journal.replay():
            self.state.apply(kind, body)
        if not self.state.is_stamped:
            if self.state.is_cut:
                if not self.state.was_served:
                    raise ValueError(
                        f"{state_folder(self.place.model)} holds the shards of another model; put that model "
                        "back, or delete the folder to give them up"
                    )
                self.state.finish_cut()
            self.save()
        self.journal.drop_through(self.saved_position)

    def record(self, writes: list[Write]) -> int:
        """The first half of a commit. Returns the bytes that it took."""
        try:
            size = self.journal.commit(writes)
        except OSError as error:
            if self.writable:
                _log.warning("refusing writes: %s", error)
            self.writable = False
            raise DiskFailure(f"the disk refused the write: {error.strerror}") from None
        self.writable = True
        return size

    def apply(self, writes: list[Write]) -> list[Any]:
        if self._missed is not None:
            self._missed.extend(writes)
        return [self.state.apply(kind, body) for kind, body in writes]

    def save(self) -> None:
        """A snapshot of the state itself, for when no write can be kept waiting."""
        position = self.mark()
        self.state.stamped(position).save(self.place.snapshot)
        self.note_saved(position)

    def mark(self, for_successor: bool = False) -> int:
        """A position for a snapshot to end at. With `for_successor`, the later writes are kept for `hand_over`."""
        self.journal.rotate()
        self._missed, self._n_left = deque() if for_successor else None, 0
        return self.journal.position

    def note_saved(self, position: int) -> None:
        self.saved_position = position
        self.journal.drop_through(position)

    def hand_over(self, successor: State) -> bool:
        """Brings a state from the last mark nearer to this one. Returns whether it has taken this one's place."""
        assert self._missed is not None
        deadline = time.perf_counter() + _CATCH_UP_SECONDS
        while self._missed and (len(self._missed) >= self._n_left > 0 or time.perf_counter() < deadline):
            successor.apply(*self._missed.popleft())
        self._n_left = len(self._missed)
        if self._missed:
            return False
        successor.learning.closed = self.state.learning.closed
        self.state, self._missed = successor, None
        return True
