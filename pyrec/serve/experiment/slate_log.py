"""Slates with their chances and outcomes, on their way to the log's files. A request only appends to memory."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.json import encode

from pyrec.base.ids import Id
from pyrec.serve.errors import Refusal
from pyrec.serve.experiment.log_files import LogFiles
from pyrec.serve.experiment.sieve import Sieve
from pyrec.serve.hashes import key_of
from pyrec.serve.messages import TakeEvents, TakeFeedback, Write

# Items in the slates that wait. Past it the oldest are written early, and past twice as many, none join.
MOST_WAITING = 2_000_000
_OVERHEAD = 5  # of a slate, in items
_AT_ONCE = 200  # rows, which the event loop encodes in well under a millisecond
_log = logging.getLogger("pyrec.serve")


@dataclass(slots=True)
class Row:
    time: float
    user_id: Id
    arm: str
    slate: list[Id]
    chances: list[float]
    clicked: list[Id] = field(default_factory=list)
    viewed: bool = False

    def note(self, clicked: list[Id]) -> None:
        self.viewed = True
        self.clicked += [item for item in clicked if item not in self.clicked]


class SlateLog:
    """For the event loop. A slate waits `window` seconds for its events, and is known by its token's number."""

    def __init__(self, files: LogFiles, window: float, are_erased: Callable[[list[Id]], Awaitable[list[bool]]]) -> None:
        self._files, self._window, self._are_erased = files, window, are_erased
        self._waiting: OrderedDict[int, tuple[float, Row]] = OrderedDict()
        self._by_user: dict[Id, dict[int, Row]] = {}
        self._users: dict[int, Id] = {}  # by their keys, which is how erasures name them
        self._unscreened: dict[int, Id] = {}
        self._size = 0
        self._writing = asyncio.Lock()
        self.n_written = self.n_lost = 0
        self._is_failing = False

    def add(self, number: int, row: Row) -> None:
        if self._size > 2 * MOST_WAITING:
            self.n_lost += 1
        elif row.slate:
            self._waiting[number] = time.monotonic(), row
            self._unscreened[number] = row.user_id
            if row.user_id not in self._by_user:
                self._by_user[row.user_id], self._users[key_of(row.user_id)] = {}, row.user_id
            self._by_user[row.user_id][number] = row
            self._size += len(row.slate) + _OVERHEAD

    def outcomes(self, write: Write) -> list[tuple[Row, list[Id]]]:
        """The waiting slates that a write says were seen, with their clicks."""
        found: list[tuple[Row | None, list[Id]]] = []
        if isinstance(write, TakeEvents):
            for event in write.events:
                if event.slate and event.type != "dislike" and (waiting := self._waiting.get(event.slate.number)):
                    found.append((waiting[1], [] if event.type == "view" else [event.item_id]))
        elif isinstance(write, TakeFeedback):
            found = [(self._latest(row.user_id, row.slate), row.clicked) for row in write.rows if row.is_of_the_feed]
        return [(row, clicked) for row, clicked in found if row]

    def _latest(self, user: Id, slate: list[Id] | None) -> Row | None:
        """Feedback names a slate by its items."""
        return next((row for row in reversed(self._by_user.get(user, {}).values()) if row.slate == slate), None)

    async def erase(self, keys: Collection[int]) -> None:
        """Drops these readers' slates, from memory and then from every file. Raises OSError if some are left."""
        async with self._writing:  # so that none is between the two
            for key in self._users.keys() & keys:
                for number in list(self._by_user[self._users[key]]):
                    self._release(number)
        sieve = await asyncio.to_thread(Sieve, keys)
        try:
            for path in self._files.newest_first():
                await asyncio.to_thread(self._files.sift, path, sieve)
        finally:
            sieve.interrupt()
            await asyncio.to_thread(sieve.dismiss)

    async def keep_writing(self) -> None:
        while True:
            await asyncio.sleep(min(max(self._window / 4, 0.05), 0.5))
            await asyncio.shield(self.write(time.monotonic() - self._window))

    async def write(self, served_by: float = math.inf) -> None:
        async with self._writing:
            with suppress(Refusal):  # a shard is down, so the latest slates wait for it
                await self._screen()
            while rows := self._due(served_by):
                await self._append(rows)

    async def _screen(self) -> None:
        """Drops new slates of readers who are erased by now. A later erasure comes through `erase`."""
        fresh = list(self._unscreened.items())
        for start in range(0, len(fresh), _AT_ONCE):
            numbers, users = zip(*fresh[start : start + _AT_ONCE], strict=True)
            for number, is_erased in zip(numbers, await self._are_erased(list(users)), strict=True):
                if is_erased:
                    self._release(number)
                self._unscreened.pop(number, None)

    async def _append(self, rows: list[Row]) -> None:
        try:
            await asyncio.to_thread(self._files.append, b"".join(encode(row) + b"\n" for row in rows))
        except OSError as error:
            if not self._is_failing:
                _log.warning("slates are not being logged: %s", error)
            self.n_lost, self._is_failing = self.n_lost + len(rows), True
        else:
            self.n_written, self._is_failing = self.n_written + len(rows), False

    def _due(self, served_by: float) -> list[Row]:
        rows: list[Row] = []
        while self._waiting and len(rows) < _AT_ONCE:
            number, (served, _) = next(iter(self._waiting.items()))
            if number in self._unscreened or (served > served_by and self._size <= MOST_WAITING):
                break
            rows.append(self._release(number))
        return rows

    def _release(self, number: int) -> Row:
        row = self._waiting.pop(number)[1]
        self._unscreened.pop(number, None)
        del self._by_user[row.user_id][number]
        if not self._by_user[row.user_id]:
            del self._by_user[row.user_id], self._users[key_of(row.user_id)]
        self._size -= len(row.slate) + _OVERHEAD
        return row
