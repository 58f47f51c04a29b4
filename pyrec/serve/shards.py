"""Parts in Ray actors, and stand-ins for them that the router calls as it would the parts themselves."""

import asyncio
import logging
import os
import sys
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, cast

from pyrec.base.extras import require
from pyrec.serve.errors import Refusal, Unavailable
from pyrec.serve.layout import Place, arrange, shard_starts
from pyrec.serve.local_ray import start_local_ray
from pyrec.serve.part import Part, Schedule

_Call = tuple[int, tuple[Any, ...]]  # a part's lowest hash, and the arguments
_GROUPED = ("recommend", "sample", "recommend_many", "write")  # a message to an actor costs far more than one of these


class Shard:
    """The actor. Ray makes a new one when it dies, which restores itself from the disk at its first call."""

    def __init__(self, places: list[Place], schedule: Schedule, settings: dict[str, float]) -> None:
        sys.setswitchinterval(0.0005)
        self._places, self._schedule, self._settings = places, schedule, settings
        self._parts: dict[int, Part] = {}

    async def call(self, method: str, calls: list[_Call]) -> list[Any]:
        """Each call's result, or its refusal."""
        try:
            for place in self._places:
                if place.low not in self._parts:
                    self._parts[place.low] = Part(place, self._schedule, self._settings)
                    await self._parts[place.low].start()
        except (ValueError, OSError, RuntimeError) as error:
            return [Unavailable(str(error))] * len(calls)
        return await asyncio.gather(*(self._one(self._parts[low], method, given) for low, given in calls))

    async def _one(self, part: Part, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            return await getattr(part, method)(*arguments)
        except Refusal as refusal:
            return refusal


class _Link:
    """The way to one shard. Calls that arrive while others of their kind are away travel together."""

    def __init__(self, number: int, actor: Any) -> None:
        self._number, self._actor = number, actor
        self._gathering: dict[str, tuple[list[_Call], asyncio.Task[list[Any]]]] = {}
        self._turns = {method: asyncio.Lock() for method in _GROUPED}

    async def call(self, place: Place, method: str, *arguments: Any) -> Any:
        if method in self._gathering:
            calls, sending = self._gathering[method]
        else:
            calls = []
            sending = asyncio.create_task(self._send(method, calls))
            if method in _GROUPED:
                self._gathering[method] = calls, sending
        row = len(calls)
        calls.append((place.low, arguments))
        result = (await asyncio.shield(sending))[row]
        if isinstance(result, Refusal):
            raise result
        return result

    async def _send(self, method: str, calls: list[_Call]) -> list[Any]:
        from ray.exceptions import RayActorError

        try:
            async with self._turns.get(method, nullcontext()):
                self._gathering.pop(method, None)
                return await self._actor.call.remote(method, calls)
        except RayActorError:
            # Not retried here: a write may have been committed, and only an event_id makes it safe to repeat.
            return [Unavailable(f"shard {self._number} is restarting") for _ in calls]


class _RemotePart:
    def __init__(self, link: _Link, place: Place) -> None:
        self._link, self._place = link, place

    async def start(self) -> None:
        try:
            await self._link.call(self._place, "status")
        except Unavailable as error:
            raise RuntimeError(str(error)) from None

    def __getattr__(self, method: str) -> Any:
        return partial(self._link.call, self._place, method)


def ray_parts(
    ray: Any, model: Path, shards: int, schedule: Schedule, settings: dict[str, float]
) -> tuple[list[Place], list[Part]]:
    if shards > 1 and len(uncut := arrange(model, 1)) == 1:
        Part(uncut[0], schedule).unlock()  # opening checks the file, and marks it as the one that is to be cut
    places, starts = arrange(model, shards), shard_starts(shards)
    owners = {place: bisect_right(starts, place.low) - 1 for place in places}
    actor_class = ray.remote(num_cpus=0, max_restarts=-1, scheduling_strategy="SPREAD")(Shard)
    links = [
        _Link(number, actor_class.remote([place for place in places if owners[place] == number], schedule, settings))
        for number in range(shards)
    ]
    return places, [cast(Part, _RemotePart(links[owners[place]], place)) for place in places]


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
