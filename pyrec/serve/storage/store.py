"""A partition's state with its journal. What changes either is for one thread at a time."""

import hashlib
import logging
import time
from collections import deque
from contextlib import suppress
from typing import Any

from pyrec.base.files import remove_leftovers
from pyrec.base.served import NOTE
from pyrec.serve.errors import DiskFailure, Refusal
from pyrec.serve.ingest.state import State
from pyrec.serve.messages import Configure, Write
from pyrec.serve.settings import Settings, Stream
from pyrec.serve.storage import earlier_formats
from pyrec.serve.storage.file_journal import FileJournal
from pyrec.serve.storage.journal import Appended, Journal, Position
from pyrec.serve.storage.layout import VERSION, PartitionFiles, state_folder
from pyrec.serve.storage.snapshot_file import Snapshot, stamp

_CATCH_UP_SECONDS = 0.0002  # at a time, beyond keeping pace, so that the writes behind it hardly wait
_log = logging.getLogger("pyrec.serve")


class Store:
    """Opening restores every acknowledged write."""

    def __init__(self, files: PartitionFiles, settings: Settings) -> None:
        self.files, self.stream, self.writable = files, settings.stream, True
        self._missed: deque[Write] | None = None  # by the state that is to take this one's place
        self._n_left = 0
        self._restore(Snapshot(files), settings)
        self._configure(settings)
        self.state.learning.closed = 0, 0

    def _restore(self, snapshot: Snapshot, settings: Settings) -> None:
        files, self.state, position = self.files, snapshot.state, snapshot.position
        if snapshot.is_replica and not (self.stream or settings.leaves_stream):
            raise ValueError(
                f"{files.model} is a replica's, so Redis may have later writes; give --journal redis://HOST:PORT, or "
                "--journal file to go on alone with what the file has"
            )
        remove_leftovers(files.snapshot)  # they may hold users who have been removed since
        if self.stream and not snapshot.version:  # copies of one new model must agree that they are the same
            with files.snapshot.open("rb") as file:
                position = Position(hashlib.file_digest(file, "sha256").hexdigest(), 0)
        self.saved, local = position, FileJournal(files, position)
        if snapshot.earlier_note:
            earlier_formats.replay(self.state, snapshot.earlier_note, local.commits(), files.model)
        else:
            for write in local.replay():
                self.state.apply(write)
        if is_split := self.state.learning.outbox.hashes != files.hashes:
            if not snapshot.version:
                raise ValueError(
                    f"{state_folder(files.model)} holds the shards of another model; put that model back, or delete "
                    "the folder to give them up"
                )
            self.state.narrow(files.hashes)
        self.journal: Journal = self._follow(self.stream, local.position) if self.stream else local
        if is_split or snapshot.version != VERSION or snapshot.is_replica != bool(self.stream):
            self.save()
        local.note_saved(self.saved)

    def _follow(self, stream: Stream, position: Position) -> Journal:
        from pyrec.serve.storage.redis_journal import RedisJournal

        journal = RedisJournal(stream, position, self.state.token_key)
        try:
            for through in position.commits + 1, None:  # a replica that cannot follow must leave no hold
                for write in journal.replay(through):
                    self.state.apply(write)
                journal.renew_hold()
        except Refusal as refusal:
            raise RuntimeError(str(refusal)) from None
        self.state.token_key = journal.token_key
        return journal

    def _configure(self, settings: Settings) -> None:
        recommender, share = self.state.recommender, self.state.learning.experiment.share
        given = settings.holdout, settings.session_gap, settings.exploration
        present = share, recommender.session_gap or 0, recommender.exploration
        if all(value in (None, own) for value, own in zip(given, present, strict=True)):
            return
        with suppress(DiskFailure):  # a full disk must not stop the start
            self.commit([Configure(time.time(), *given)])

    def commit(self, writes: list[Write]) -> list[Any]:
        """Both halves, for a caller that can wait for them."""
        while True:
            appended = self.append(writes)
            self.apply(appended.earlier)
            if appended.is_committed:
                return self.apply(writes)

    def append(self, writes: list[Write]) -> Appended:
        """The first half of a commit."""
        try:
            appended = self.journal.append(writes)
        except Refusal as refusal:
            if self.writable:
                _log.warning("refusing writes: %s", refusal)
            self.writable = False
            raise
        self.writable = True
        return appended

    def apply(self, writes: list[Write]) -> list[Any]:
        if self._missed is not None:
            self._missed.extend(writes)
        return list(map(self.state.apply, writes))

    def save(self) -> None:
        """A snapshot of the state itself, for when no write can be kept waiting."""
        stamp(self.state, position := self.mark(), bool(self.stream))
        self.state.recommender.save(self.files.snapshot)
        del self.state.recommender.metadata[NOTE]
        self.note_saved(position)

    def mark(self, for_successor: bool = False) -> Position:
        """A position for a snapshot to end at. With `for_successor`, the later writes are kept for `hand_over`."""
        self._missed, self._n_left = deque() if for_successor else None, 0
        return self.journal.mark()

    def note_saved(self, position: Position) -> None:
        self.saved = position
        self.journal.note_saved(position)

    def hand_over(self, successor: State) -> bool:
        """Brings a state from the last mark nearer to this one. Returns whether it has taken this one's place."""
        assert self._missed is not None
        deadline = time.perf_counter() + _CATCH_UP_SECONDS
        while self._missed and (len(self._missed) >= self._n_left > 0 or time.perf_counter() < deadline):
            successor.apply(self._missed.popleft())
        self._n_left = len(self._missed)
        if self._missed:
            return False
        successor.learning.closed = self.state.learning.closed
        successor.learning.erasures.drop_before(self.state.learning.erasures.first)
        self.state, self._missed = successor, None
        return True
