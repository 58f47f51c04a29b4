"""A partition in this process: a write is committed to the journal, then applied, then acknowledged."""

import asyncio
import logging
import time
import warnings
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, TypeVar

from pyrec.base.ids import Id
from pyrec.recommender import Recommender
from pyrec.serve import messages
from pyrec.serve.cluster import reads
from pyrec.serve.cluster.partition import Drawn, Options, Status
from pyrec.serve.errors import Refusal, as_refusal
from pyrec.serve.messages import Write
from pyrec.serve.settings import Settings
from pyrec.serve.storage.layout import PartitionFiles
from pyrec.serve.storage.snapshots import Snapshots
from pyrec.serve.storage.store import Store

# Up to these, handing the work over to a thread costs more than it frees.
_QUICK_K, _QUICK_BATCH, _QUICK_BYTES = 32, 128, 2**16
_QUICK_WRITES = frozenset({messages.TakeFeedback, messages.TakeEvents, messages.EraseUser})
_PLAIN_OPTIONS = frozenset({"k", "exclude", "now", "context"})
_log = logging.getLogger("pyrec.serve")
T = TypeVar("T")


class LocalPartition:
    """Opening restores every acknowledged write. The coroutines all belong to one event loop."""

    def __init__(self, files: PartitionFiles, settings: Settings) -> None:
        self.hashes, self._schedule, self._opened = files.hashes, settings.schedule, time.time()
        self.on_others_write: Callable[[Write], None] = lambda _: None  # is told of other replicas'
        # The reply has this warning. Python would remember each tag that it was ever given for.
        warnings.filterwarnings("ignore", "a filter names the tag")
        self._file_lock = files.lock()
        self._store = Store(files, settings)
        self._slate_size = self._recommender.slate_size
        self._waiting: list[Write] = []  # bounded by the routes' limits
        self._answers: list[asyncio.Future[Any]] = []
        self._committing = asyncio.Lock()
        self._writer = ThreadPoolExecutor(1, "pyrec-journal")
        self._searchers = ThreadPoolExecutor(2, "pyrec-slates")
        self._snapshots = Snapshots(self._store, self._between_commits)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def _recommender(self) -> Recommender:
        """A refit replaces it."""
        return self._store.state.recommender

    async def start(self) -> None:
        self._spawn(self._keep_saving())
        self._spawn(self._keep_refitting())
        self._spawn(_repeat(self._settle, lambda: min(self._schedule.join_window / 4, 1) or 0.05))

    async def close(self) -> None:
        async with self._committing:
            for task in self._tasks:
                task.cancel()
        try:
            await self._snapshots.close()
        except OSError as error:
            _log.warning("cannot save a snapshot: %s; the journal keeps every acknowledged write", error)
        self.unlock()

    def unlock(self) -> None:
        self._file_lock.close()

    async def slate(self, user: Id, options: Options, draws: bool) -> Drawn:
        self._snapshots.note_readers((user,))
        if not self._is_quick(options):
            return await self.read(reads.slate, user, options, draws)
        try:
            return reads.slate(self._store.state.recommender, user, options, draws)
        except ValueError as error:
            raise Refusal(str(error)) from None

    async def slates(self, users: list[Id], options: Options) -> list[list[Id]]:
        self._snapshots.note_readers(users)
        if len(users) <= _QUICK_BATCH and self._is_quick(options):
            return as_refusal(reads.slates, self._recommender, users, options, 1)
        return await self.read(reads.slates, users, options, None)

    def _is_quick(self, options: Options) -> bool:
        return _PLAIN_OPTIONS.issuperset(options) and options.get("k", self._slate_size) <= _QUICK_K

    async def read(self, question: Callable[..., T], *arguments: Any) -> T:
        return await _run(self._searchers, as_refusal, question, self._recommender, *arguments)

    async def inspect(self, question: Callable[..., T], *arguments: Any) -> T:
        return await self._between_commits(lambda: as_refusal(question, self._store.state, *arguments))

    async def write(self, write: Write) -> Any:
        if not self._waiting:
            self._spawn(self._commit_waiting())
        answer: asyncio.Future[Any] = asyncio.Future()
        self._waiting.append(write)
        self._answers.append(answer)
        return await answer

    async def catch_up(self) -> None:
        """Applies what other replicas have written."""

        async def between_commits() -> None:
            async with self._committing:
                await self._commit([])

        await asyncio.shield(between_commits())

    async def _commit_waiting(self) -> None:
        """Whatever arrives during one commit shares the next."""
        async with self._committing:
            writes, answers, self._waiting, self._answers = self._waiting, self._answers, [], []
            try:
                results = await self._commit(writes)
            except Exception as error:
                results = [error] * len(writes)
        for answer, result in zip(answers, results, strict=True):
            if not answer.cancelled():
                answer.set_exception(result) if isinstance(result, Exception) else answer.set_result(result)

    async def _commit(self, writes: list[Write]) -> list[Any]:
        while True:
            earlier, size, is_committed = await _run(self._writer, self._store.append, writes)
            results = await self._apply(earlier + writes if is_committed else earlier, size)
            for write, result in zip(earlier, results, strict=False):
                if not isinstance(result, Refusal):
                    self.on_others_write(write)
            if is_committed:
                return results[len(earlier) :]

    async def _apply(self, writes: list[Write], size: int) -> list[Any]:
        """Small writes are applied here: a thread that contends for the GIL slows the loop far more than they do."""
        if size > _QUICK_BYTES:
            return await _run(self._writer, self._store.apply, writes)
        results = []
        for is_quick, run in groupby(writes, lambda write: type(write) in _QUICK_WRITES):
            some = list(run)
            results += self._store.apply(some) if is_quick else await _run(self._writer, self._store.apply, some)
        return results

    async def _between_commits(self, job: Callable[..., T], *arguments: Any) -> T:
        async def locked() -> T:
            async with self._committing:
                return await _run(self._writer, job, *arguments)

        return await asyncio.shield(locked())  # a cancelled job would run on without its lock

    async def _settle(self) -> None:
        due = time.time() - self._schedule.join_window
        async with self._committing:
            first = self._store.state.learning.joiner.first_arrival()
        if first is not None and first <= due:
            await self.write(messages.Settle(due))

    async def snapshot(self) -> None:
        await self._snapshots.snapshot()

    async def refit(self) -> None:
        await self._snapshots.refit()

    async def stop_refits(self) -> None:
        self._snapshots.stop_refits()

    async def status(self) -> Status:
        learning, snapshots = self._store.state.learning, self._snapshots
        return Status(
            opened=self._opened,
            users=self._recommender.n_users,
            items=self._recommender.n_items,
            writable=self._store.writable,
            journal_bytes=self._store.journal.size,
            queued_writes=len(self._waiting),
            waiting_events=len(learning.joiner),
            log_erasures_pending=len(learning.erasures),
            feedback=learning.closed[0],
            clicks=learning.closed[1],
            snapshots=snapshots.n_snapshots,
            refits=snapshots.n_refits,
            snapshot_failures=snapshots.n_failures,
            snapshot_failing=snapshots.is_failing,
            snapshot_age=max(time.time() - snapshots.saved_file.st_mtime, 0),
            experiment=learning.experiment.summary(),
        )

    async def _keep_saving(self) -> None:
        own, schedule = self._snapshots, self._schedule
        await _repeat(own.snapshot, lambda: schedule.snapshot_period(own.saved_file.st_size), own.is_overdue)

    async def _keep_refitting(self) -> None:
        own, schedule = self._snapshots, self._schedule
        await _repeat(own.refit_if_new, lambda: schedule.refit_period(own.saved_file.st_size) * own.refit_backoff)

    def _spawn(self, job: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(self._tasks.discard)


async def _repeat(
    job: Callable[[], Awaitable[None]], period: Callable[[], float], is_urgent: Callable[[], bool] = lambda: False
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


def _run(pool: ThreadPoolExecutor, job: Callable[..., T], *arguments: Any) -> Awaitable[T]:
    return asyncio.get_running_loop().run_in_executor(pool, job, *arguments)
