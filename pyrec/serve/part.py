"""One model served durably: a write is committed to the journal, then applied, then acknowledged."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Thread
from typing import Any, NamedTuple, TypeVar

from pyrec.base.files import remove_leftovers
from pyrec.recommender import Id, Recommender
from pyrec.serve import reads
from pyrec.serve.errors import DiskFailure, as_refusal
from pyrec.serve.exchange import Parcel
from pyrec.serve.journal import Journal, Write
from pyrec.serve.layout import HASHES, Place, state_folder
from pyrec.serve.logins import Letter
from pyrec.serve.state import Body, State

LONG_JOURNAL = 32 * 2**20  # bytes, past which a snapshot does not wait for its time
REFIT_THREAD = "pyrec-refit"
_QUICK_K, _QUICK_BATCH = 32, 128  # up to these, handing over to a thread costs more than it frees
_LETTERS_AT_ONCE = 256
_PLAIN_OPTIONS = frozenset({"k", "exclude", "now"})
_log = logging.getLogger("pyrec.serve")
T = TypeVar("T")


class Schedule(NamedTuple):
    """Seconds between snapshots and between refits, where 0 is never, and for which a view waits for its click."""

    snapshot_every: float
    refit_every: float
    join_window: float = 300


class Part:
    """Opening restores every acknowledged write. The coroutines all belong to one event loop."""

    def __init__(self, place: Place, schedule: Schedule, settings: Mapping[str, float] | None = None) -> None:
        self._place, self._schedule = place, schedule
        self._file_lock = place.lock()
        self._state = State(place)
        self._recommender, self._learning = self._state.recommender, self._state.learning
        self._slate_size = self._recommender.slate_size
        self._journal = Journal(place, self._state.lineage, self._state.position)
        self._saved_position = self._state.position
        self._refits = self._saved_refits = self._snapshots = 0
        self._writable = True
        self._waiting: list[tuple[Write, asyncio.Future[Any]]] = []  # bounded by the routes' limits
        self._applying = asyncio.Lock()  # held while the journal and the model may disagree
        self._saving = asyncio.Lock()
        self._catalogue = asyncio.Lock()  # a change waits for a refit here, where it holds up no feedback
        self._writer = ThreadPoolExecutor(1, "pyrec-journal")
        self._searchers = ThreadPoolExecutor(2, "pyrec-slates")
        self._tasks: set[asyncio.Task[None]] = set()
        self._restore()
        if changed := {
            name: value for name, value in (settings or {}).items() if self._recommender._get(name) != value
        }:
            self._commit([("settings", changed)])  # so that a replay learns under the same ones
        self._learning.joiner.n_learned = self._learning.joiner.n_clicked = 0

    def _restore(self) -> None:
        remove_leftovers(self._place.snapshot)  # they may hold users who have been removed since
        for kind, body in self._journal.replay():
            self._state.apply(kind, body)
        if not self._state.is_stamped:
            if self._place.high - self._place.low < HASHES:
                if not self._state.was_served:
                    raise ValueError(
                        f"{state_folder(self._place.model)} holds the shards of another model; put that model "
                        "back, or delete the folder to give them up"
                    )
                self._state.finish_cut()
            self._journal.rotate()
            self._save(self._state.frozen(self._journal.position), self._journal.position)
        self._journal.drop_through(self._saved_position)

    async def start(self) -> None:
        self._spawn(self._repeat(self.snapshot, self._schedule.snapshot_every, self._has_long_journal))
        self._spawn(self._repeat(self._refit_if_new, self._schedule.refit_every, lambda: False))
        self._spawn(self._repeat(self._settle, min(self._schedule.join_window / 4, 1) or 0.05, lambda: False))

    async def close(self) -> None:
        """Save, without waiting for a refit."""
        async with self._saving, self._applying:
            for task in self._tasks:
                task.cancel()
        try:
            await self.snapshot()
        except DiskFailure as failure:
            _log.warning("%s; the journal keeps every acknowledged write", failure)
        self.unlock()

    def unlock(self) -> None:
        self._file_lock.close()

    async def recommend(self, user: Id, options: Body) -> list[Id]:
        if self._is_quick(options):
            return as_refusal(self._recommender.recommend, user, **options)
        return await _run(self._searchers, partial(as_refusal, self._recommender.recommend, user, **options))

    async def recommend_many(self, users: list[Id], options: Body) -> list[list[Id]]:
        if len(users) <= _QUICK_BATCH and self._is_quick(options):
            return as_refusal(reads.slates, self._recommender, users, options, 1)
        return await self.read(reads.slates, users, options, None)

    async def read(self, question: Callable[..., T], *arguments: Any) -> T:
        """`question` is a function of `reads`."""
        return await _run(self._searchers, partial(as_refusal, question, self._recommender, *arguments))

    def _is_quick(self, options: Body) -> bool:
        return options.keys() <= _PLAIN_OPTIONS and (options.get("k") or self._slate_size) <= _QUICK_K

    async def check(self, kind: str, events: list[Body]) -> None:
        """Raise what a write of feedback or of events would be refused for, and learn nothing."""
        check = self._learning.check_feedback if kind == "feedback" else self._learning.check_events
        await _run(self._searchers, partial(as_refusal, check, events))

    # The writer's thread answers these three, as that thread changes what they read.

    async def parcel(self, start: int, delivered: int) -> Parcel:
        """Feedback for the other parts."""
        return await _run(self._writer, partial(self._learning.exchange.parcel, start, delivered))

    async def letters(self) -> list[Letter]:
        return await _run(self._writer, lambda: self._learning.logins.letters[:_LETTERS_AT_ONCE])

    async def export_user(self, user: Id) -> Body:
        return await _run(self._writer, partial(as_refusal, self._state.readers.export, user))

    async def _settle(self) -> None:
        first, due = (
            await _run(self._writer, self._learning.joiner.first_arrival),
            time.time() - self._schedule.join_window,
        )
        if first is not None and first <= due:
            await self.write("settle", due)

    async def change_catalogue(self, change: Body) -> Body:
        async with self._catalogue:
            return await self.write("catalogue", change)

    async def write(self, kind: str, body: Any) -> Any:
        done = asyncio.get_running_loop().create_future()
        if not self._waiting:
            self._spawn(self._commit_waiting())
        self._waiting.append(((kind, body), done))
        return await done

    async def _commit_waiting(self) -> None:
        """Whatever arrives during one commit shares the next."""
        async with self._applying:
            group, self._waiting = self._waiting, []
            try:
                results = await _run(self._writer, partial(self._commit, [write for write, _ in group]))
            except Exception as error:
                results = [error] * len(group)
        for (_, done), result in zip(group, results, strict=True):
            if not done.cancelled():
                (done.set_exception if isinstance(result, Exception) else done.set_result)(result)

    def _commit(self, writes: list[Write]) -> list[Any]:
        try:
            self._journal.commit(writes)
        except OSError as error:
            if self._writable:
                _log.warning("refusing writes: %s", error)
            self._writable = False
            return [DiskFailure(f"the disk refused the write: {error.strerror}") for _ in writes]
        self._writable = True
        return [self._state.apply(kind, body) for kind, body in writes]

    async def snapshot(self) -> None:
        """Writes wait while the model is copied in memory, and slates never."""
        await asyncio.shield(self._snapshot())  # a save that outlived its lock could land on a newer one

    async def _snapshot(self) -> None:
        async with self._saving:
            async with self._applying:
                position, refits = self._journal.position, self._refits
                if (position, refits) == (self._saved_position, self._saved_refits):
                    return
                self._journal.rotate()
                twin = await _run(self._writer, partial(self._state.frozen, position))
            try:
                await asyncio.to_thread(self._save, twin, position)
            except OSError as error:
                raise DiskFailure(f"cannot save a snapshot: {error.strerror or error}") from None
            self._saved_refits = refits
            self._snapshots += 1

    def _save(self, twin: Recommender, position: int) -> None:
        twin.save(self._place.snapshot)
        self._journal.drop_through(position)
        self._saved_position = position

    async def refit(self) -> None:
        async with self._catalogue:
            self._learning.unfitted = 0
            await _run_as_daemon(self._recommender.refit)
            self._refits += 1
        await self.snapshot()

    async def _refit_if_new(self) -> None:
        if self._learning.unfitted:
            await self.refit()

    async def status(self) -> dict[str, int]:
        return {
            "users": self._recommender.n_users,
            "items": self._recommender.n_items,
            "dimension": self._recommender.dimension,
            "slate_size": self._slate_size,
            "writable": self._writable,
            "journal_bytes": self._journal.size,
            "queued_writes": len(self._waiting),
            "waiting_events": len(self._learning.joiner),
            "joined": self._learning.joiner.n_learned,
            "joined_clicks": self._learning.joiner.n_clicked,
            "snapshots": self._snapshots,
            "refits": self._refits,
        }

    def _has_long_journal(self) -> bool:
        return self._journal.size > LONG_JOURNAL

    async def _repeat(self, job: Callable[[], Awaitable[None]], period: float, is_urgent: Callable[[], bool]) -> None:
        last = time.monotonic()
        while True:
            await asyncio.sleep(min(period or 1, 1))
            if 0 < period <= time.monotonic() - last or is_urgent():
                try:
                    await job()
                except Exception as error:  # slates must go on, and the next turn may succeed
                    _log.warning("background work failed: %r", error)
                last = time.monotonic()

    def _spawn(self, job: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(self._tasks.discard)


def _run(pool: ThreadPoolExecutor, job: Callable[[], T]) -> Awaitable[T]:
    return asyncio.get_running_loop().run_in_executor(pool, job)


def _run_as_daemon(job: Callable[[], None]) -> Awaitable[None]:
    """A pool's thread would hold up the process's exit."""
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            job()
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    Thread(target=work, name=REFIT_THREAD, daemon=True).start()
    return asyncio.wrap_future(done)
