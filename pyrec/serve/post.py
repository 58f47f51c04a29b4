"""Carry letters from the parts that visitors were on to the parts of their users."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from pyrec.serve.errors import DiskFailure, Refusal, Unavailable
from pyrec.serve.part import Part

_log = logging.getLogger("pyrec.serve")


class Post:
    def __init__(self, parts: Sequence[Part], part_at: Callable[[int], Part]) -> None:
        self._part_at, self._turns = part_at, {part: asyncio.Lock() for part in parts}

    async def deliver(self, source: Part) -> None:
        """All of a part's letters, in order for each recipient. Raises if some must wait."""
        async with self._turns[source]:
            while letters := await source.letters():
                calls = (self._part_at(letter["to"]).write("letter", letter) for letter in letters)
                results = await asyncio.gather(*calls, return_exceptions=True)
                delivered, delays = [], dict[int, BaseException]()
                for letter, result in zip(letters, results, strict=True):
                    if isinstance(result, Unavailable | DiskFailure) or letter["to"] in delays:
                        delays.setdefault(letter["to"], result)
                        continue
                    if isinstance(result, BaseException):
                        _log.warning("a visitor could not be merged: %s", result)
                    delivered.append(letter["name"])
                if delivered:
                    await source.write("delivered", delivered)
                for delay in delays.values():
                    raise delay

    async def keep_delivering(self, source: Part) -> None:
        while True:
            with suppress(Refusal):
                await self.deliver(source)
            await asyncio.sleep(1)
