"""One model served durably: a write is committed to the journal, then applied, then acknowledged."""

import asyncio
import logging
import time
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pyrec.recommender import Id, Recommender
from pyrec.serve import reads
from pyrec.serve.erasures import Owed
from pyrec.serve.errors import as_refusal
from pyrec.serve.exchange import Parcel
from pyrec.serve.journal import Write
from pyrec.serve.layout import Place
from pyrec.serve.learning import Learning
from pyrec.serve.logins import Letter
from pyrec.serve.state import Body
from pyrec.serve.store import Store
from pyrec.serve.upkeep import Upkeep

_QUICK_K, _QUICK_BATCH = 32, 128  # up to these, handing over to a thread costs more than it frees
_QUICK_BYTES, _QUICK_WRITES = 2**15, frozenset({"feedback", "events", "witness", "erase", "delivered"})
_LETTERS_AT_ONCE = 256
_PLAIN_OPTIONS = frozenset({"k", "exclude", "now", "context"})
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
        self._schedule, self._opened = schedule, time.time()  # the counters in `status` run from then
        # The reply has this warning. Python would remember each tag that it was ever given for.
        warnings.filterwarnings("ignore", "a filter names the tag")
        self._file_lock = place.lock()
        self._store = Store(place, settings or {})
        self._slate_size = self._recommender.slate_size
        self._waiting: list[tuple[Write, asyncio.Future[Any]]] = []  # bounded by the routes' limits
        self._committing = asyncio.Lock()
        self._writer = ThreadPoolExecutor(1, "pyrec-journal")
        self._searchers = ThreadPoolExecutor(2, "pyrec-slates")
        self._upkeep = Upkeep(self._store, self._in_writer)
        self._tasks: set[asyncio.Task[None]] = set()

    # A refit replaces these two.

    @property
    def _recommender(self) -> Recommender:
        return self._store.state.recommender

    @property
    def _learning(self) -> Learning:
        return self._store.state.learning

    async def start(self) -> None:
        schedule = self._schedule
        self._spawn(self._repeat(self.snapshot, lambda: schedule.snapshot_every, self._upkeep.is_overdue))
        self._spawn(self._keep_refitting())
        self._spawn(self._repeat(self._settle, lambda: min(schedule.join_window / 4, 1) or 0.05))

    async def close(self) -> None:
        """Save, without waiting for a refit."""
        async with self._committing:
            for task in self._tasks:
                task.cancel()
        try:
            await self._upkeep.close()
        except OSError as error:
            _log.warning("cannot save a snapshot: %s; the journal keeps every acknowledged write", error)
        self.unlock()

    def unlock(self) -> None:
        self._file_lock.close()

    async def recommend(self, user: Id, options: Body) -> list[Id]:
        return await self._slate(self._recommender.recommend, user, options)

    async def sample(self, user: Id, options: Body) -> reads.Drawn:
        return await self._slate(self._recommender.sample, user, options)

    async def _slate(self, make: Callable[..., T], user: Id, options: Body) -> T:
        self._upkeep.note_readers(user)
        if self._is_quick(options):
            return as_refusal(make, user, **options)
        return await _run(self._searchers, partial(as_refusal, make, user, **options))

    async def recommend_many(self, users: list[Id], options: Body) -> list[list[Id]]:
        self._upkeep.note_readers(*users)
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

    async def parcel(self, start: int, delivered: int) -> Parcel:
        """Feedback for the other parts."""
        async with self._committing:
            return self._learning.exchange.parcel(start, delivered)

    async def letters(self) -> list[Letter]:
        async with self._committing:
            return self._learning.logins.letters[:_LETTERS_AT_ONCE]

    async def erasures(self) -> Owed:
        async with self._committing:
            return self._learning.erasures.owed()

    async def export_user(self, user: Id) -> Body:
        return await self._in_writer(lambda: as_refusal(self._store.state.readers.export, user))

    async def _settle(self) -> None:
        due = time.time() - self._schedule.join_window
        async with self._committing:
            first = self._learning.joiner.first_arrival()
        if first is not None and first <= due:
            await self.write("settle", due)

    async def change_catalogue(self, change: Body) -> Body:
        return await self.write("catalogue", change)

    async def write(self, kind: str, body: Any) -> Any:
        done = asyncio.get_running_loop().create_future()
        if not self._waiting:
            self._spawn(self._commit_waiting())
        self._waiting.append(((kind, body), done))
        return await done

    async def _commit_waiting(self) -> None:
        """Whatever arrives during one commit shares the next."""
        async with self._committing:
            group, self._waiting = self._waiting, []
            try:
                results = await self._commit([write for write, _ in group])
            except Exception as error:
                results = [error] * len(group)
        for (_, done), result in zip(group, results, strict=True):
            if not done.cancelled():
                (done.set_exception if isinstance(result, Exception) else done.set_result)(result)

    async def _commit(self, writes: list[Write]) -> list[Any]:
        """Small writes are applied here: a thread that contends for the GIL slows the loop far more than they do."""
        size = await _run(self._writer, partial(self._store.record, writes))
        if size <= _QUICK_BYTES and all(kind in _QUICK_WRITES for kind, _ in writes):
            return self._store.apply(writes)
        return await _run(self._writer, partial(self._store.apply, writes))

    async def _in_writer(self, job: Callable[..., T], *arguments: Any) -> T:
        """Runs a job in a thread, between two commits."""

        async def between_commits() -> T:
            async with self._committing:
                return await _run(self._writer, partial(job, *arguments))

        return await asyncio.shield(between_commits())  # a cancelled job would run on without its lock

    async def snapshot(self) -> None:
        await self._upkeep.snapshot()

    async def refit(self) -> None:
        await self._upkeep.refit()

    async def stop_refits(self) -> None:
        self._upkeep.stop_refits()

    async def ticket_key(self) -> str:
        return self._store.state.ticket_key

    async def minutes(self) -> dict[int, list[int]]:
        """By minute since the epoch: the slates and clicks of the feed, and then of the holdout."""
        return self._learning.experiment.minutes()

    async def status(self) -> Body:
        slates, clicks = self._learning.closed
        return {
            "opened": self._opened,
            "users": self._recommender.n_users,
            "items": self._recommender.n_items,
            "dimension": self._recommender.dimension,
            "slate_size": self._slate_size,
            "writable": self._store.writable,
            "journal_bytes": self._store.journal.size,
            "queued_writes": len(self._waiting),
            "waiting_events": len(self._learning.joiner),
            "log_erasures_pending": len(self._learning.erasures),
            "feedback": slates,
            "clicks": clicks,
            "experiment": self._learning.experiment.summary(),
            **self._upkeep.status(),
        }

    async def _keep_refitting(self) -> None:
        await self._repeat(self._upkeep.refit_if_new, lambda: self._schedule.refit_every * self._upkeep.refit_backoff)

    async def _repeat(
        self,
        job: Callable[[], Awaitable[None]],
        period: Callable[[], float],
        is_urgent: Callable[[], bool] = lambda: False,
    ) -> None:
        last = time.monotonic()
        while True:
            await asyncio.sleep(min(period() or 1, 1))
            if 0 < period() <= time.monotonic() - last or is_urgent():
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
