"""Take erased readers out of the log of slates. No request waits for it, and the parts keep whatever is left to do."""

import asyncio
import logging
import time
from contextlib import suppress

from pyrec.serve.errors import Refusal
from pyrec.serve.router import Router
from pyrec.serve.slate_log import SlateLog

_PAUSE = 0.5  # seconds between looks for new erasures
_REST = 9  # times as long as a sweep took, since each reads the whole log and erasures may never stop coming
_log = logging.getLogger("pyrec.serve")


async def keep_sweeping(router: Router, log: SlateLog) -> None:
    while True:
        await asyncio.sleep(max(_PAUSE, _REST * await sweep(router, log)))


async def sweep(router: Router, log: SlateLog) -> float:
    """One pass for all the erasures so far. Returns the seconds that it spent on the log."""
    owed = await router.erasures()
    started = time.monotonic()
    if owed:
        try:
            await log.erase({mark for own in owed.values() for mark in own.marks})
        except OSError as error:
            _log.warning("erased readers are still in the log, and will be tried again: %s", error)
        else:
            for part, own in owed.items():
                with suppress(Refusal):  # the next pass finds nothing of theirs, and tells the part again
                    await part.write("swept", own.end)
    return time.monotonic() - started
