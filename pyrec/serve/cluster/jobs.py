"""What the service does by itself. No request waits for it, and whatever fails is tried again."""

import asyncio
import logging
import time
from contextlib import suppress

from pyrec.serve.cluster import inspections, reads
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.cluster.router import Router, if_answered
from pyrec.serve.errors import Diverged, Refusal
from pyrec.serve.experiment.slate_log import SlateLog
from pyrec.serve.messages import Configure, ForgetUsers, RecordReading, RemoveOlder, Write
from pyrec.serve.settings import Retention

FOLLOWING_PAUSE = 0.02  # seconds between looks for other replicas' writes
FORGOTTEN_AT_ONCE = 256  # users, for whom other writes wait
_SWEEPING_PAUSE = 0.5  # seconds between looks for new erasures
_SWEEPING_REST = 9  # times as long as a sweep took, since each reads the whole log and erasures may never stop coming
_NEVER = -1e18  # a time that nobody's last visit is before; JSON has no infinity
_log = logging.getLogger("pyrec.serve")


async def keep_expiring(router: Router, age: float) -> None:
    while True:
        with suppress(Refusal):
            if await router.first.read(reads.has_items_before, oldest := time.time() - age):
                await router.change_catalogue(RemoveOlder(oldest))
        await asyncio.sleep(min(max(age / 100, 0.1), 60))


async def keep_forgetting(router: Router, retention: Retention) -> None:
    ages = [age for age in (retention.readers, retention.visitors) if age]
    while ages:
        before = idle_before(retention, time.time())
        for partition in router.partitions:
            with suppress(Refusal):
                idle = await partition.read(reads.idle_users, *before)
                for start in range(0, len(idle), FORGOTTEN_AT_ONCE):
                    await partition.write(ForgetUsers(idle[start : start + FORGOTTEN_AT_ONCE], *before))
        await asyncio.sleep(min(max(min(ages) / 100, 0.1), 600))


def idle_before(retention: Retention, now: float) -> tuple[float, float]:
    readers, visitors = (now - age if age else _NEVER for age in (retention.readers, retention.visitors))
    return readers, visitors


async def keep_following(partition: LocalPartition, router: Router, log: SlateLog | None) -> None:
    """Applies other replicas' writes. Raises once this one cannot follow them."""
    has_new_facts = asyncio.Event()

    def note(write: Write) -> None:
        for row, clicked in log.outcomes(write) if log else ():
            row.note(clicked)
        if isinstance(write, Configure | RecordReading):
            has_new_facts.set()

    partition.on_others_write = note
    has_new_facts.set()
    while True:
        try:
            await partition.catch_up()
        except Diverged as divergence:
            raise RuntimeError(str(divergence)) from None
        except Refusal:  # Redis is down, and slates go on
            pass
        if has_new_facts.is_set():
            has_new_facts.clear()
            await router.read_facts()
        await asyncio.sleep(FOLLOWING_PAUSE)


async def keep_sweeping(router: Router, log: SlateLog) -> None:
    while True:
        await asyncio.sleep(max(_SWEEPING_PAUSE, _SWEEPING_REST * await sweep(router, log)))


async def sweep(router: Router, log: SlateLog) -> float:
    """Takes the readers who have been erased so far out of the log. Returns the seconds that it spent on the log."""
    answers = await asyncio.gather(*(if_answered(own.inspect(inspections.owed_erasures)) for own in router.partitions))
    owed = {partition: own for partition, own in zip(router.partitions, answers, strict=True) if own and own.keys}
    started = time.monotonic()
    if owed:
        try:
            await log.erase({key for own in owed.values() for key in own.keys})
        except OSError as error:
            _log.warning("erased readers are still in the log, and will be tried again: %s", error)
        else:
            for partition, own in owed.items():
                with suppress(Refusal):  # the next pass finds nothing of theirs, and tells the partition again
                    await partition.inspect(inspections.note_swept, own.end)
    return time.monotonic() - started
