"""Carry each part's feedback to the other parts, so that trends count every reader. No request waits for it."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from pyrec.serve.errors import Refusal
from pyrec.serve.exchange import MOST_IN_PARCEL, MOST_OWED, Parcel
from pyrec.serve.part import Part

PAUSE = 0.1  # seconds in which feedback gathers, to share one message and one commit


class _Recipient:
    """The parcels on their way to one part. Each part has its own, so one that is down holds up no other."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.delivered: dict[int, int] = {}  # by source, the end of its last parcel
        self._parcels: deque[Parcel] = deque()
        self._size = 0

    def post(self, parcel: Parcel) -> None:
        self._parcels.append(parcel)
        self._size += len(parcel["sightings"])
        while self._size > MOST_OWED:
            self._take()

    async def keep_delivering(self) -> None:
        load: list[Parcel] = []
        while True:
            floor = self._size - MOST_IN_PARCEL
            if not load:
                while self._parcels and self._size > floor:
                    load.append(self._take())
            with suppress(Refusal):  # the part is down or its disk is full, so the load waits
                if load:
                    await self.part.write("witness", load)
                    self.delivered.update((parcel["source"], parcel["end"]) for parcel in load)
                    load = []
            if load or self._size < MOST_IN_PARCEL:
                await asyncio.sleep(PAUSE)

    def _take(self) -> Parcel:
        self._size -= len(self._parcels[0]["sightings"])
        return self._parcels.popleft()


def start_relay(sources: Sequence[int], parts: Sequence[Part]) -> list[asyncio.Task[None]]:
    """The tasks may be cancelled at any moment: the parts keep what has not arrived everywhere."""
    if len(parts) == 1:
        return []
    recipients = [_Recipient(part) for part in parts]
    jobs = [recipient.keep_delivering() for recipient in recipients]
    for source, own in zip(sources, recipients, strict=True):
        jobs.append(_keep_collecting(source, own.part, [other for other in recipients if other is not own]))
    return [asyncio.create_task(job) for job in jobs]


async def _keep_collecting(source: int, part: Part, recipients: list[_Recipient]) -> None:
    start = 0
    while True:
        with suppress(Refusal):
            parcel = await part.parcel(start, min(recipient.delivered.get(source, 0) for recipient in recipients))
            start = parcel["end"]
            for recipient in recipients if parcel["sightings"] else ():
                recipient.post(parcel)
            if len(parcel["sightings"]) == MOST_IN_PARCEL:
                continue
        await asyncio.sleep(PAUSE)
