"""Partitions in Ray actors, and the stand-ins by which the router calls them."""

import asyncio
import logging
import os
import sys
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from pyrec.base.extras import require
from pyrec.base.ids import Id
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.cluster.local_ray import start_local_ray
from pyrec.serve.cluster.partition import Drawn, Options, Partition, Status
from pyrec.serve.errors import Refusal, Unavailable
from pyrec.serve.messages import Write
from pyrec.serve.settings import Settings
from pyrec.serve.storage.layout import PartitionFiles, arrange, shard_starts

P = ParamSpec("P")
T = TypeVar("T")
_Method = Callable[..., Awaitable[Any]]  # of LocalPartition
_Call = tuple[int, tuple[Any, ...]]  # a partition's lowest hash, and the arguments
# A message to an actor costs far more than one of these.
_GROUPED: list[_Method] = [LocalPartition.slate, LocalPartition.slates, LocalPartition.write, LocalPartition.inspect]


class Shard:
    """The actor. Ray makes a new one when it dies, which restores itself from the disk at its first call."""

    def __init__(self, owned: list[PartitionFiles], settings: Settings) -> None:
        sys.setswitchinterval(0.0005)
        self._owned, self._settings = owned, settings
        self._partitions: dict[int, LocalPartition] = {}

    async def call(self, method: _Method, calls: list[_Call]) -> list[Any]:
        """Each call's result, or its refusal."""
        try:
            for files in self._owned:
                if files.low not in self._partitions:
                    self._partitions[files.low] = LocalPartition(files, self._settings)
                    await self._partitions[files.low].start()
        except (ValueError, OSError, RuntimeError) as error:
            return [Unavailable(str(error))] * len(calls)
        return await asyncio.gather(*(_or_refusal(method(self._partitions[low], *given)) for low, given in calls))


async def _or_refusal(call: Awaitable[Any]) -> Any:
    try:
        return await call
    except Refusal as refusal:
        return refusal


class _Link:
    """The way to one shard. Calls that arrive while others of their kind are away travel together."""

    def __init__(self, number: int, actor: Any) -> None:
        self._number, self._actor = number, actor
        self._gathering: dict[_Method, tuple[list[_Call], asyncio.Task[list[Any]]]] = {}
        self._turns = {method: asyncio.Lock() for method in _GROUPED}

    async def call(self, method: _Method, call: _Call) -> Any:
        if method in self._gathering:
            calls, sending = self._gathering[method]
        else:
            calls = []
            sending = asyncio.create_task(self._send(method, calls))
            if method in self._turns:
                self._gathering[method] = calls, sending
        row = len(calls)
        calls.append(call)
        result = (await asyncio.shield(sending))[row]
        if isinstance(result, Refusal):
            raise result
        return result

    async def _send(self, method: _Method, calls: list[_Call]) -> list[Any]:
        from ray.exceptions import RayActorError

        try:
            async with self._turns.get(method, nullcontext()):
                self._gathering.pop(method, None)
                return await self._actor.call.remote(method, calls)
        except RayActorError:
            # Not retried here: a write may have been committed, and only an event_id makes it safe to repeat.
            return [Unavailable(f"shard {self._number} is restarting") for _ in calls]


class RemotePartition:
    def __init__(self, link: _Link, hashes: range) -> None:
        self._link, self.hashes = link, hashes

    async def _call(
        self, method: Callable[Concatenate[LocalPartition, P], Awaitable[T]], *arguments: P.args, **_: P.kwargs
    ) -> T:
        return await self._link.call(method, (self.hashes.start, arguments))

    async def start(self) -> None:
        try:
            await self.status()
        except Unavailable as error:
            raise RuntimeError(str(error)) from None

    async def close(self) -> None:
        await self._call(LocalPartition.close)

    async def slate(self, user: Id, options: Options, draws: bool) -> Drawn:
        return await self._call(LocalPartition.slate, user, options, draws)

    async def slates(self, users: list[Id], options: Options) -> list[list[Id]]:
        return await self._call(LocalPartition.slates, users, options)

    async def read(self, question: Callable[..., T], *arguments: Any) -> T:
        return await self._call(LocalPartition.read, question, *arguments)

    async def inspect(self, question: Callable[..., T], *arguments: Any) -> T:
        return await self._call(LocalPartition.inspect, question, *arguments)

    async def write(self, write: Write) -> Any:
        return await self._call(LocalPartition.write, write)

    async def status(self) -> Status:
        return await self._call(LocalPartition.status)

    async def snapshot(self) -> None:
        await self._call(LocalPartition.snapshot)

    async def refit(self) -> None:
        await self._call(LocalPartition.refit)

    async def stop_refits(self) -> None:
        await self._call(LocalPartition.stop_refits)


def remote_partitions(ray: Any, model: Path, shards: int, settings: Settings) -> list[Partition]:
    if shards > 1 and len(whole := arrange(model, 1)) == 1:
        # Opening checks the file, and marks it as the one that is to be split.
        LocalPartition(whole[0], Settings(leaves_stream=settings.leaves_stream)).unlock()
    starts = shard_starts(shards)
    owners = {files: bisect_right(starts, files.low) - 1 for files in arrange(model, shards)}
    actor_class = ray.remote(num_cpus=0, max_restarts=-1, scheduling_strategy="SPREAD")(Shard)
    links = [
        _Link(number, actor_class.remote([files for files, owner in owners.items() if owner == number], settings))
        for number in range(shards)
    ]
    return [RemotePartition(links[owner], files.hashes) for files, owner in owners.items()]


@contextmanager
def connect(address: str | None, workers: int) -> Iterator[Any]:
    """Join the cluster at `address`, or start a Ray that stays on loopback and contacts nothing else."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        ray = start_local_ray(workers)
    else:
        ray = require("ray", "ray")
        ray.init(address, logging_level=logging.ERROR)
    try:
        yield ray
    finally:
        ray.shutdown()
