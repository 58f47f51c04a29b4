"""Slates with their chances and outcomes, on their way to the log's files. A request only appends to memory."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from pydantic_core import to_json

from pyrec.recommender import Id
from pyrec.serve.log_files import LogFiles

MOST_WAITING = (
    2_000_000  # items in the slates that wait; past it the oldest are written early, and past twice, none join
)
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


class SlateLog:
    """For the event loop. A slate waits `window` seconds for its events, and is known by its ticket's number."""

    def __init__(self, files: LogFiles, window: float) -> None:
        self._files, self._window = files, window
        self._waiting: OrderedDict[int, tuple[float, Row]] = OrderedDict()
        self._by_user: dict[Id, dict[int, Row]] = {}
        self._size = 0
        self._writing = asyncio.Lock()
        self.n_written = self.n_lost = 0
        self._is_failing = False

    def add(self, number: int, row: Row) -> None:
        if self._size > 2 * MOST_WAITING:
            self.n_lost += 1
        elif row.slate:
            self._waiting[number] = time.monotonic(), row
            self._by_user.setdefault(row.user_id, {})[number] = row
            self._size += len(row.slate) + _OVERHEAD

    def note(self, number: int | None, clicked: list[Id]) -> None:
        """The slate was seen, with these clicks."""
        if number is not None and number in self._waiting:
            row = self._waiting[number][1]
            row.viewed = True
            row.clicked += [item for item in clicked if item not in row.clicked]

    def number_of(self, user: Id, slate: list[Id]) -> int | None:
        """For feedback, which names a slate by its items: the user's latest such."""
        return next(
            (number for number, row in reversed(self._by_user.get(user, {}).items()) if row.slate == slate), None
        )

    def forget(self, user: Id) -> None:
        for number in list(self._by_user.get(user, ())):
            self._release(number)

    async def keep_writing(self) -> None:
        while True:
            await asyncio.sleep(min(max(self._window / 4, 0.05), 0.5))
            await asyncio.shield(self.write(time.monotonic() - self._window))

    async def write(self, served_by: float = math.inf) -> None:
        async with self._writing:
            while rows := self._due(served_by):
                try:
                    await asyncio.to_thread(self._files.append, b"".join(to_json(row) + b"\n" for row in rows))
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
            if served > served_by and self._size <= MOST_WAITING:
                break
            rows.append(self._release(number))
        return rows

    def _release(self, number: int) -> Row:
        row = self._waiting.pop(number)[1]
        del self._by_user[row.user_id][number]
        if not self._by_user[row.user_id]:
            del self._by_user[row.user_id]
        self._size -= len(row.slate) + _OVERHEAD
        return row
