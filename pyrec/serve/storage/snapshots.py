"""A partition's snapshots and refits. A worker does the work, so no slate or write waits for either."""

import asyncio
import gc
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pyrec.base.files import replacing
from pyrec.base.ids import Id
from pyrec.serve.errors import DiskFailure, Unavailable
from pyrec.serve.ingest.state import State
from pyrec.serve.storage.journal import Position
from pyrec.serve.storage.snapshot_file import Snapshot
from pyrec.serve.storage.store import Store
from pyrec.serve.storage.worker_process import SnapshotWorker, Starved

MOST_WARMED = 20_000  # users whose searches a refitted model has open when it takes over
MOST_BACKOFF = 16  # times the usual wait between refits
_BUSY_SPELL = 60  # seconds for which the machine is taken to have no idle core, once a worker has starved
_PAUSE = 0.001  # seconds between a refitted model's steps of catching up


def longest_journal(model_bytes: int) -> float:
    """The bytes past which a snapshot does not wait for its time, as a restart would be slow."""
    return max(32 * 2**20, model_bytes / 8)


class Snapshots:
    """`between_commits(function, *arguments)` runs it in a thread. The coroutines belong to one event loop."""

    def __init__(self, store: Store, between_commits: Callable[..., Awaitable[Any]]) -> None:
        self._store, self._between_commits = store, between_commits
        self.refit_backoff = 1  # a factor on the wait for a refit, which doubles with each that changes nothing
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "pyrec-upkeep")
        self._worker: SnapshotWorker | None = None
        self.is_failing = False
        self._job = "snapshot"  # or refit
        self._given_up: set[str] = set()
        self.n_snapshots = self.n_refits = self.n_failures = 0
        self.saved_file = store.files.snapshot.stat()
        self._bytes_at_failure = 0
        self._busy_until = 0.0
        self._readers: set[Id] | None = None

    def note_readers(self, users: Iterable[Id]) -> None:
        if self._readers is not None and len(self._readers) < MOST_WARMED:
            self._readers.update(users)

    def is_overdue(self) -> bool:
        longest = longest_journal(self.saved_file.st_size)
        return self._store.journal.size > self._bytes_at_failure + longest or not self._store.journal.covers_snapshot

    async def snapshot(self) -> None:
        await asyncio.shield(self._take_turn(self._store.journal.position.commits, refits=False))

    async def refit(self) -> None:
        await asyncio.shield(self._take_turn(self._store.journal.position.commits, refits=True))

    async def refit_if_new(self) -> None:
        """One that changes nothing saves nothing."""
        if self._store.state.learning.unfitted:
            await asyncio.shield(self._take_turn(0, refits=True))

    def stop_refits(self) -> None:
        self._give_up("refit")

    def _give_up(self, *jobs: str) -> None:
        self._given_up.update(jobs)
        if self._worker and self._job in self._given_up:
            self._worker.interrupt()

    async def close(self) -> None:
        """Gives up any work that is under way, and saves the state as it is."""
        self._give_up("refit", "snapshot")
        async with self._turn:
            if self._store.journal.position != self._store.saved:
                await self._between_commits(self._store.save)

    async def _take_turn(self, commits: int, refits: bool) -> None:
        """Sees that a snapshot covers so many commits."""
        async with self._turn:
            if not (must_save := commits > self._store.saved.commits) and not refits:
                return
            try:
                if not self._store.journal.covers_snapshot:  # the latest writes are only in this process's memory
                    return await self._between_commits(self._store.save)
                try:
                    await self._work(refits, must_save)
                except Starved:
                    self._busy_until = time.monotonic() + _BUSY_SPELL
                    await self._dismiss()
                    await self._work(refits, must_save)
            except (OSError, ValueError, MemoryError) as error:
                await self._between_commits(self._store.mark)
                if self._job in self._given_up:
                    raise Unavailable("the server is stopping") from None
                self.is_failing, self._bytes_at_failure = True, self._store.journal.size
                self.n_failures += 1
                raise DiskFailure(f"cannot save a snapshot: {getattr(error, 'strerror', None) or error}") from None
            finally:
                await self._dismiss()

    async def _dismiss(self) -> None:
        worker, self._worker, self._readers = self._worker, None, None
        if worker:
            await self._aside(worker.dismiss)

    async def _work(self, refits: bool, must_save: bool) -> None:
        store, has_changed = self._store, False
        self._job, self._readers = ("refit", set()) if refits else ("snapshot", None)
        self._worker = worker = await self._aside(SnapshotWorker, time.monotonic() > self._busy_until)
        self._give_up()  # if that came while the process was starting
        files, url = store.files, store.stream and store.stream.url
        await self._aside(worker.order, "open", os.fspath(files.model), files.low, files.high, url)
        position = await self._catch_up(worker)
        if refits:
            store.state.learning.unfitted = 0
            has_changed = await self._aside(worker.order, "refit")
            position = await self._catch_up(worker)
        if has_changed:
            await self._aside(worker.order, "warm", list(self._readers or ()))
            position = await self._catch_up(worker, for_successor=True)
        if has_changed or must_save:
            await self._aside(self._save, worker, position)
        if has_changed:
            await self._dismiss()  # so that there are never three models in memory
            await self._adopt((await self._aside(Snapshot, files)).state)
        if refits:
            self.n_refits += 1
            self.refit_backoff = 1 if has_changed else min(2 * self.refit_backoff, MOST_BACKOFF)

    async def _catch_up(self, worker: SnapshotWorker, for_successor: bool = False) -> Position:
        position = await self._between_commits(self._store.mark, for_successor)
        await self._aside(worker.order, "replay", position.commits)
        return position

    def _save(self, worker: SnapshotWorker, position: Position) -> None:
        """The server puts the file in place, as only it is sure to hold the partition's lock."""
        learning, path = self._store.state.learning, self._store.files.snapshot
        with replacing(path) as temporary:
            worker.order("save", os.fspath(temporary), learning.outbox.delivered, learning.erasures.first)
        self._store.note_saved(position)
        self.is_failing, self._bytes_at_failure, self.saved_file = False, 0, path.stat()
        self.n_snapshots += 1

    async def _adopt(self, successor: State) -> None:
        retired = [self._store.state]
        while not await self._between_commits(self._store.hand_over, successor):
            await asyncio.sleep(_PAUSE)
        await self._aside(gc.collect, 1)  # the traceback of a recent refusal is a cycle that holds the model
        await self._aside(retired.clear)  # freeing a model takes milliseconds

    def _aside(self, job: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)
