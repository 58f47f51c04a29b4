"""The service's calls, over one partition or many."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from heapq import merge
from itertools import islice, starmap
from operator import add, itemgetter
from typing import Any, TypeVar

from pyrec.base.ids import Id
from pyrec.dates.zones import named_zone
from pyrec.serve.cluster import inspections, reads
from pyrec.serve.cluster.delivery import Courier
from pyrec.serve.cluster.partition import Options, Partition, Status
from pyrec.serve.errors import DiskFailure, Refusal, Unavailable
from pyrec.serve.hashes import user_hash
from pyrec.serve.ingest import catalogue, feedback
from pyrec.serve.messages import Change, MergeUser, Outcome, RecordReading, TakeEvents, TakeFeedback, Tally

T = TypeVar("T")


class Router:
    """Sends a user's calls to their partition, and changes to the catalogue to the first, which passes them on."""

    def __init__(self, partitions: Sequence[Partition]) -> None:
        self.partitions, self._starts = partitions, [partition.hashes.start for partition in partitions]
        self.first = partitions[0]  # it stays the first through any split
        self._is_single = len(partitions) == 1
        self._couriers = {partition: Courier(partition, partitions) for partition in partitions}

    async def start(self) -> None:
        await _all(partition.start() for partition in self.partitions)
        await self.read_facts()
        with suppress(Refusal):  # a kill may have left the catalogues apart
            await self._couriers[self.first].deliver()
        self._deliveries = [asyncio.create_task(courier.keep_delivering()) for courier in self._couriers.values()]

    async def read_facts(self) -> None:
        self.facts = await self.first.inspect(inspections.facts)
        self.zone = named_zone(self.facts.timezone)  # of the times in requests that name none

    async def close(self) -> None:
        for task in self._deliveries:
            task.cancel()
        await _all(partition.close() for partition in self.partitions)

    def partition_of(self, user: Id | None) -> Partition:
        """Any partition can answer for no user."""
        if self._is_single or user is None:
            return self.first
        return self.partitions[bisect_right(self._starts, user_hash(user)) - 1]

    def _rows_by_partition(self, users: Iterable[Id]) -> dict[Partition, list[int]]:
        rows: dict[Partition, list[int]] = {}
        for row, user in enumerate(users):
            rows.setdefault(self.partition_of(user), []).append(row)
        return rows

    async def slates(self, users: list[Id], options: Options) -> list[list[Id]]:
        if self._is_single:
            return await self.first.slates(users, options)
        return await self.for_each(users, lambda partition, rows: partition.slates([users[r] for r in rows], options))

    async def details(self, users: list[Id], lists: list[list[Id]], wanted: list[str], options: Options) -> list[Any]:
        def ask(partition: Partition, rows: list[int]) -> Awaitable[list[Any]]:
            return partition.read(reads.details, [users[r] for r in rows], [lists[r] for r in rows], wanted, options)

        return await self.for_each(users, ask)

    async def audience(self, item: Id, k: int, now: float) -> list[tuple[Id, float]]:
        lists = await _all(partition.read(reads.audience, item, k, now) for partition in self.partitions)
        return list(islice(merge(*lists, key=itemgetter(1), reverse=True), k)) if len(lists) > 1 else lists[0]

    async def are_erased(self, users: list[Id]) -> list[bool]:
        return await self.for_each(users, lambda own, rows: own.read(reads.are_erased, [users[r] for r in rows]))

    async def for_each(self, users: list[Id], ask: Callable[[Partition, list[int]], Awaitable[list[T]]]) -> list[T]:
        """Asks each partition about its rows, and gives the answers in the users' order."""
        groups = self._rows_by_partition(users)
        answers: dict[int, T] = {}
        for rows, answer in zip(groups.values(), await _all(starmap(ask, groups.items())), strict=True):
            answers.update(zip(rows, answer, strict=True))
        return [answers[row] for row in range(len(users))]

    def learn(self, write: TakeEvents | TakeFeedback) -> Awaitable[Tally]:
        return self.first.write(write) if self._is_single else self._learn_in_shares(write)

    async def _learn_in_shares(self, write: TakeEvents | TakeFeedback) -> Tally:
        given: list[Any] = write.events if isinstance(write, TakeEvents) else write.rows
        groups = self._rows_by_partition(row.user_id for row in given)
        if len(groups) > 1 and isinstance(write, TakeFeedback):  # so that no partition takes its share of a bad batch
            await self.first.read(feedback.check, given)
        shares = {partition: type(write)([given[row] for row in rows]) for partition, rows in groups.items()}
        tallies = await _all(starmap(self._teach, shares.items()))
        unknown = list(dict.fromkeys(item for tally in tallies for item in tally.unknown))
        rejected = [
            (rows[n], why) for rows, own in zip(groups.values(), tallies, strict=True) for n, why in own.rejected
        ]
        return Tally(sum(own.counted for own in tallies), sum(own.dropped for own in tallies), unknown, False, rejected)

    async def _teach(self, partition: Partition, write: TakeEvents | TakeFeedback) -> Tally:
        tally = await partition.write(write)
        if tally.is_forwarded:
            with suppress(Refusal):  # it is kept, and will be tried again
                await self._couriers[partition].deliver()
        return tally

    async def merge_users(self, write: MergeUser) -> Outcome:
        outcome = await (source := self.partition_of(write.user_id)).write(write)
        await self._finish(source, self.partition_of(write.into), "the merge is kept, and will be finished")
        return outcome

    async def change_catalogue(self, change: Change) -> Outcome:
        """A large change is checked whole, and then goes a piece at a time, so that other writes come between."""
        await self._finish(self.first, None, "an earlier change to the catalogue has yet to reach every shard")
        outcomes = [await self.first.write(piece) for piece in await self.first.read(catalogue.pieces, change)]
        if isinstance(change, RecordReading):
            await self.read_facts()
        await self._finish(self.first, None, "the change is kept, and will reach every shard")
        return Outcome(_joined(own.unknown for own in outcomes), _joined(own.removed for own in outcomes))

    async def _finish(self, source: Partition, target: Partition | None, otherwise: str) -> None:
        try:
            await self._couriers[source].deliver(target)
        except (Unavailable, DiskFailure) as failure:
            raise Unavailable(f"{failure}; {otherwise}") from None

    async def snapshot(self) -> None:
        await _all(partition.snapshot() for partition in self.partitions)

    async def refit(self) -> None:
        await _all(partition.refit() for partition in self.partitions)

    async def stop_refits(self) -> None:
        await asyncio.gather(*(partition.stop_refits() for partition in self.partitions), return_exceptions=True)

    async def minutes(self) -> dict[int, list[int]]:
        """As a partition's, summed, and oldest first."""
        return await asyncio.to_thread(_summed, await _all(own.inspect(inspections.minutes) for own in self.partitions))

    async def statuses(self) -> list[Status | None]:
        """For each partition; None if it does not answer."""
        return await _all(if_answered(partition.status()) for partition in self.partitions)


async def if_answered(call: Awaitable[T]) -> T | None:
    try:
        return await asyncio.wait_for(call, 2)
    except (Unavailable, TimeoutError):
        return None


async def _all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Lets every call end before raising the first failure."""
    results: list[Any] = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def _joined(lists: Iterable[list[Id] | None]) -> list[Id] | None:
    given = [items for items in lists if items is not None]
    return [item for items in given for item in items] if given else None


def _summed(tables: list[dict[int, list[int]]]) -> dict[int, list[int]]:
    total: dict[int, list[int]] = {}
    for own in tables:
        for minute, counts in own.items():
            total[minute] = list(map(add, counts, total[minute])) if minute in total else counts
    return dict(sorted(total.items()))
