"""The service's calls, over one part or many, in this process or on Ray."""

import asyncio
import json
import logging
import secrets
import time
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import starmap
from operator import add
from pathlib import Path
from typing import Any, TypeVar, cast

from pyrec.base.files import replacing, sync_folder
from pyrec.core.zones import named_zone
from pyrec.recommender import Id
from pyrec.serve import reads
from pyrec.serve.erasures import Owed
from pyrec.serve.errors import DiskFailure, Refusal, Unavailable
from pyrec.serve.layout import VERSION, Place, check_version, state_folder, user_hash
from pyrec.serve.learning import Tally
from pyrec.serve.part import Part
from pyrec.serve.post import Post
from pyrec.serve.relay import start_relay
from pyrec.serve.state import Body
from pyrec.serve.tickets import Tickets

_log = logging.getLogger("pyrec.serve")
T = TypeVar("T")


class Router:
    """Sends a user's calls to their part, and everything else to all parts."""

    def __init__(
        self,
        places: Sequence[Place],
        parts: Sequence[Part],
        expire_after: float | None = None,
        timezone: str | None = None,
    ) -> None:
        self.expire_after, self._timezone = expire_after, timezone
        self.zone: tzinfo | None = None  # of the times in requests that name none
        self._parts, self._starts = parts, [place.low for place in places]
        self._pending_file = state_folder(places[0].model) / "change.json"
        self._pending = _read_change(self._pending_file)  # a catalogue change that some part may lack
        self._changing = asyncio.Lock()
        self._post = Post(parts, self._part_at)

    async def start(self) -> None:
        await _all(part.start() for part in self._parts)
        status = await self._parts[0].status()
        self.dimension, self.slate_size = status["dimension"], status["slate_size"]
        self.encoder: str | None = await self._parts[0].read(reads.encoder_record)
        self.tickets = Tickets(await self._parts[0].ticket_key())  # the first part stays the first through any cut
        await self._catch_up()
        await self.record_reading({"timezone": self._timezone} if self._timezone else {})
        jobs = [self._keep_catching_up(), self._keep_expiring(), *map(self._post.keep_delivering, self._parts)]
        self._background = [*map(asyncio.create_task, jobs), *start_relay(self._starts, self._parts)]

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await _all(part.close() for part in self._parts)

    def part_of(self, user: Id | None) -> Part:
        """Any part can answer for no user."""
        return self._parts[0] if len(self._parts) == 1 or user is None else self._part_at(user_hash(user))

    def _part_at(self, hashed: int) -> Part:
        return self._parts[bisect_right(self._starts, hashed) - 1]

    def _rows_by_part(self, users: Iterable[Id]) -> dict[Part, list[int]]:
        rows: dict[Part, list[int]] = {}
        for row, user in enumerate(users):
            rows.setdefault(self.part_of(user), []).append(row)
        return rows

    async def recommend_many(self, users: list[Id], options: Body) -> list[list[Id]]:
        if len(self._parts) == 1:
            return await self._parts[0].recommend_many(users, options)
        return await self.for_each(users, lambda part, rows: part.recommend_many([users[r] for r in rows], options))

    async def details(self, users: list[Id], lists: list[list[Id]], wanted: list[str], options: Body) -> list[Body]:
        def ask(part: Part, rows: list[int]) -> Awaitable[list[Body]]:
            return part.read(reads.details, [users[r] for r in rows], [lists[r] for r in rows], wanted, options)

        return await self.for_each(users, ask)

    async def for_each(self, users: list[Id], ask: Callable[[Part, list[int]], Awaitable[list[T]]]) -> list[T]:
        """Asks each part about its rows, and gives the answers in the users' order."""
        groups = self._rows_by_part(users)
        answers: dict[int, T] = {}
        for rows, answer in zip(groups.values(), await _all(starmap(ask, groups.items())), strict=True):
            answers.update(zip(rows, answer, strict=True))
        return [answers[row] for row in range(len(users))]

    async def learn(self, kind: str, events: list[Body]) -> list[Tally]:
        """`kind` is feedback or events. Returns a tally for each part that had some."""
        groups = self._rows_by_part(event["user_id"] for event in events)
        if len(groups) == 1:
            return [await self._teach(next(iter(groups)), kind, events)]
        await self._parts[0].check(kind, events)  # so that no part takes its share of a bad batch
        return await _all(self._teach(part, kind, [events[row] for row in rows]) for part, rows in groups.items())

    async def _teach(self, part: Part, kind: str, events: list[Body]) -> Tally:
        tally = await part.write(kind, events)
        if tally.has_letters:
            with suppress(Refusal):  # they are kept, and will be tried again
                await self._post.deliver(part)
        return tally

    async def merge_users(self, body: Body) -> Body:
        reply = await (part := self.part_of(body["user_id"])).write("hand_over", body)
        try:
            await self._post.deliver(part)
        except (Unavailable, DiskFailure) as failure:
            raise Unavailable(f"{failure}; the merge is kept, and will be finished") from None
        return reply

    async def change_catalogue(self, change: Body) -> Body:
        change = {**change, "change_id": secrets.token_hex(16)}
        if len(self._parts) == 1:
            return await self._parts[0].change_catalogue(change)
        async with self._changing:
            await self._catch_up()
            if self._pending is not None:
                raise Unavailable("an earlier change to the catalogue has yet to reach every shard")
            try:
                await asyncio.to_thread(_write_change, self._pending_file, change)
            except OSError as error:
                raise DiskFailure(f"the disk refused the write: {error.strerror}") from None
            self._pending = change
            try:
                return await self._deliver(change)
            except (Unavailable, DiskFailure) as failure:
                raise Unavailable(f"{failure}; the change is kept, and will reach every shard") from None

    async def record_reading(self, given: Body) -> None:
        """Keep in the model how its catalogue is read, and take its zone for requests."""
        known = await self._parts[0].read(reads.reading)
        if known | given != known:
            await self.change_catalogue({"reading": given})
        self.zone = named_zone((known | given)["timezone"])

    async def _deliver(self, change: Body) -> Body:
        """The parts' catalogues are alike, so all take the change or all refuse it."""
        results = await asyncio.gather(*(part.change_catalogue(change) for part in self._parts), return_exceptions=True)
        failures = [result for result in results if isinstance(result, BaseException)]
        if interruptions := [failure for failure in failures if type(failure) is not Refusal]:
            raise interruptions[0]
        self._pending_file.unlink(missing_ok=True)
        await asyncio.to_thread(sync_folder, self._pending_file.parent)
        self._pending = None
        if failures:
            raise failures[0]
        return cast(Body, results[0])

    async def _catch_up(self) -> None:
        try:
            if self._pending is not None:
                await self._deliver(self._pending)
        except Refusal as refusal:
            _log.warning("an unfinished catalogue change failed: %s", refusal)

    async def _keep_catching_up(self) -> None:
        while True:
            await asyncio.sleep(1)
            async with self._changing:
                await self._catch_up()

    async def _keep_expiring(self) -> None:
        while self.expire_after:
            oldest = time.time() - self.expire_after
            with suppress(Refusal):  # the next turn may succeed
                for step in await self._parts[0].read(reads.expiry_steps, oldest):  # feedback goes between them
                    await self.change_catalogue({"older_than": step})
            await asyncio.sleep(min(max(self.expire_after / 100, 0.1), 60))

    async def snapshot(self) -> None:
        await _all(part.snapshot() for part in self._parts)

    async def refit(self) -> None:
        await _all(part.refit() for part in self._parts)

    async def stop_refits(self) -> None:
        await asyncio.gather(*(part.stop_refits() for part in self._parts), return_exceptions=True)

    async def minutes(self) -> dict[int, list[int]]:
        """As a part's, summed, and oldest first."""
        return await asyncio.to_thread(_summed, await _all(part.minutes() for part in self._parts))

    async def statuses(self) -> list[Body | None]:
        """For each part; None if it does not answer."""
        return await _all(_if_answered(part.status()) for part in self._parts)

    async def erasures(self) -> dict[Part, Owed]:
        """Of the parts that answer, and that have some for the log of slates."""
        answers = await _all(_if_answered(part.erasures()) for part in self._parts)
        return {part: owed for part, owed in zip(self._parts, answers, strict=True) if owed and owed.marks}

    async def are_erased(self, users: list[Id]) -> list[bool]:
        return await self.for_each(users, lambda part, rows: part.read(reads.are_erased, [users[r] for r in rows]))


async def _if_answered(call: Awaitable[T]) -> T | None:
    try:
        return await asyncio.wait_for(call, 2)
    except (Unavailable, TimeoutError):
        return None


async def _all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Let every call end before raising the first failure."""
    results: list[Any] = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def _summed(tables: list[dict[int, list[int]]]) -> dict[int, list[int]]:
    total: dict[int, list[int]] = {}
    for own in tables:
        for minute, counts in own.items():
            total[minute] = list(map(add, counts, total[minute])) if minute in total else counts
    return dict(sorted(total.items()))


def _read_change(path: Path) -> Body | None:
    if not path.exists():
        return None
    stored = json.loads(path.read_bytes())
    check_version(stored["version"], path)
    return stored["change"]


def _write_change(path: Path, change: Body) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"version": VERSION, "change": change}))
