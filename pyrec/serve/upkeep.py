"""A part's snapshots and refits. An understudy does the work, so no slate or write waits for either."""

import asyncio
import gc
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pyrec.base.files import replacing
from pyrec.recommender import Id
from pyrec.serve.backstage import Starved, Understudy
from pyrec.serve.errors import DiskFailure, Unavailable
from pyrec.serve.state import State
from pyrec.serve.store import Store

LONG_JOURNAL = 32 * 2**20  # bytes, past which a snapshot does not wait for its time
MOST_WARMED = 20_000  # users whose searches a refitted model has open when it takes over
MOST_BACKOFF = 16  # times the usual wait between refits
_BUSY_SPELL = 60  # seconds for which the machine is taken to have no idle core, once an understudy has starved
_PAUSE = 0.001  # seconds between a refitted model's steps of catching up


class Upkeep:
    """`in_writer(function, *arguments)` runs between two commits. The coroutines belong to the part's event loop."""

    def __init__(self, store: Store, in_writer: Callable[..., Awaitable[Any]]) -> None:
        self._store, self._in_writer = store, in_writer
        self.refit_backoff = 1  # a factor on the wait for a refit, which doubles with each that changes nothing
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "pyrec-upkeep")
        self._understudy: Understudy | None = None
        self._is_failing = False
        self._job = "snapshot"  # or refit
        self._given_up: set[str] = set()
        self._n_snapshots = self._n_refits = self._n_failures = 0
        self._saved_time = store.place.snapshot.stat().st_mtime
        self._bytes_at_failure = 0
        self._busy_until = 0.0
        self._readers: set[Id] | None = None

    def note_readers(self, *users: Id) -> None:
        if self._readers is not None and len(self._readers) < MOST_WARMED:
            self._readers.update(users)

    def status(self) -> dict[str, Any]:
        return {
            "snapshots": self._n_snapshots,
            "refits": self._n_refits,
            "snapshot_failures": self._n_failures,
            "snapshot_failing": self._is_failing,
            "snapshot_age": max(time.time() - self._saved_time, 0),
        }

    def is_overdue(self) -> bool:
        return self._store.journal.size > self._bytes_at_failure + LONG_JOURNAL

    async def snapshot(self) -> None:
        await asyncio.shield(self._take_turn(self._store.journal.position))

    async def refit(self) -> None:
        await asyncio.shield(self._take_turn(None))

    async def refit_if_new(self) -> None:
        if self._store.state.learning.unfitted:
            await self.refit()

    def stop_refits(self) -> None:
        self._give_up("refit")

    def _give_up(self, *jobs: str) -> None:
        self._given_up.update(jobs)
        if self._understudy and self._job in self._given_up:
            self._understudy.interrupt()

    async def close(self) -> None:
        """Gives up any work that is under way, and saves the state as it is."""
        self._give_up("refit", "snapshot")
        async with self._turn:
            if self._store.journal.position > self._store.saved_position:
                await self._in_writer(self._store.save)

    async def _take_turn(self, position: int | None) -> None:
        """Sees that a snapshot covers `position`, or refits if there is none."""
        async with self._turn:
            if position is not None and position <= self._store.saved_position:
                return
            try:
                try:
                    await self._work(refits=position is None)
                except Starved:
                    self._busy_until = time.monotonic() + _BUSY_SPELL
                    await self._dismiss()
                    await self._work(refits=position is None)
            except (OSError, ValueError, MemoryError) as error:
                await self._in_writer(self._store.mark)
                if self._job in self._given_up:
                    raise Unavailable("the server is stopping") from None
                self._is_failing, self._bytes_at_failure = True, self._store.journal.size
                self._n_failures += 1
                raise DiskFailure(f"cannot save a snapshot: {getattr(error, 'strerror', None) or error}") from None
            finally:
                await self._dismiss()

    async def _dismiss(self) -> None:
        understudy, self._understudy, self._readers = self._understudy, None, None
        if understudy:
            await self._aside(understudy.dismiss)

    async def _work(self, refits: bool) -> None:
        store, has_changed = self._store, False
        self._job, self._readers = ("refit", set()) if refits else ("snapshot", None)
        self._understudy = understudy = await self._aside(Understudy, store.place, time.monotonic() > self._busy_until)
        self._give_up()  # if that came while the process was starting
        await self._aside(understudy.open)
        position = await self._catch_up(understudy)
        if refits:
            store.state.learning.unfitted = 0
            has_changed = await self._aside(understudy.order, "refit")
            position = await self._catch_up(understudy)
        if has_changed:
            await self._aside(understudy.order, "warm", list(self._readers or ()))
            position = await self._catch_up(understudy, for_successor=True)
        await self._aside(self._save, understudy, position)
        self._is_failing, self._bytes_at_failure, self._saved_time = False, 0, time.time()
        self._n_snapshots += 1
        if has_changed:
            await self._dismiss()  # so that there are never three models in memory
            await self._adopt(await self._aside(State, store.place))
        if refits:
            self._n_refits += 1
            self.refit_backoff = 1 if has_changed else min(2 * self.refit_backoff, MOST_BACKOFF)

    async def _catch_up(self, understudy: Understudy, for_successor: bool = False) -> int:
        position = await self._in_writer(self._store.mark, for_successor)
        await self._aside(understudy.order, "replay", position)
        return position

    def _save(self, understudy: Understudy, position: int) -> None:
        """The server puts the file in place, as only it is sure to hold the part's lock."""
        with replacing(self._store.place.snapshot) as temporary:
            understudy.order("save", os.fspath(temporary), self._store.state.learning.exchange.first_owed)
        self._store.note_saved(position)

    async def _adopt(self, successor: State) -> None:
        retired = [self._store.state]
        while not await self._in_writer(self._store.hand_over, successor):
            await asyncio.sleep(_PAUSE)
        await self._aside(gc.collect, 1)  # the traceback of a recent refusal is a cycle that holds the model
        await self._aside(retired.clear)  # freeing a model takes milliseconds

    def _aside(self, job: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)
