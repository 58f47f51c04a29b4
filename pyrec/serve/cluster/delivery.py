"""Carries a partition's outbox to the others. It may stop at any moment: the outbox keeps what has not arrived."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from pyrec.serve.cluster import inspections
from pyrec.serve.cluster.partition import Partition
from pyrec.serve.errors import Refusal

PAUSE = 0.1  # seconds in which feedback gathers, to share one message and one commit


class _Route:
    """The way to one partition. Each has its own, so one that is down holds up no other."""

    def __init__(self, source: Partition, target: Partition) -> None:
        self._source, self.target = source, target
        self.delivered = 0  # it has the entries before this
        self.turn = asyncio.Lock()

    async def deliver(self, end: int) -> None:
        async with self.turn:
            while self.delivered < end:
                batch, start = await self._source.inspect(inspections.outbox_batch, self.delivered, self.target.hashes)
                if batch.entries:
                    await self.target.write(batch)
                self.delivered = start

    async def try_to_deliver(self, end: int) -> None:
        with suppress(Refusal):  # a partition is down or its disk is full, so the entries wait
            await self.deliver(end)


class Courier:
    def __init__(self, source: Partition, partitions: Sequence[Partition]) -> None:
        self._source = source
        self._routes = [_Route(source, target) for target in partitions if target is not source]

    async def deliver(self, to: Partition | None = None) -> None:
        """All that is in the outbox now, to one partition or to all. Raises a Refusal if some must wait."""
        if routes := [route for route in self._routes if to in (None, route.target)]:
            end = await self._end()
            for failure in await asyncio.gather(*(route.deliver(end) for route in routes), return_exceptions=True):
                if failure:
                    raise failure

    async def keep_delivering(self) -> None:
        async with asyncio.TaskGroup() as deliveries:
            while self._routes:
                await asyncio.sleep(PAUSE)
                with suppress(Refusal):
                    end = await self._end()
                    for route in self._routes:
                        if route.delivered < end and not route.turn.locked():
                            deliveries.create_task(route.try_to_deliver(end))

    async def _end(self) -> int:
        return await self._source.inspect(inspections.outbox_end, min(route.delivered for route in self._routes))
