"""Replacing the window's items, in pyrec and in hnswlib."""

import time
from pathlib import Path

import numpy as np

from bench.helpers import machine
from bench.helpers.measure import (
    Record,
    WrongResult,
    one_thread,
    spread,
    time_steps,
)
from bench.helpers.peers import Hnswlib
from bench.helpers.workload import FEWEST_ITEMS, SLATE, STEPS, draw_positions
from bench.live.stream import BATCHES, TURNOVERS, Stream

_FIRST_VISITOR = 1 << 40  # clear of the ids that a workload gives its users


class Service:
    """Users come and go as fast as items, so their memory is steady once the first of them have left."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.rng = stream, np.random.default_rng(stream.seed)
        self.rec, self.next_user = stream.build(0), _FIRST_VISITOR
        self._admit(0, stream.n_users)

    def _admit(self, first_item: int, n_users: int) -> None:
        for history in self.stream.histories(first_item, n_users, self.rng).tolist():
            self.rec.add_user(self.next_user, history)
            self.next_user += 1
            if self.rec.n_users > self.stream.n_users:
                self.rec.remove_user(self.next_user - 1 - self.stream.n_users)

    def turn_over(self, turnover: int) -> Record:
        stream, adding, removing, step_times = self.stream, 0.0, 0.0, []
        for first, end in stream.batches(turnover):
            arrivals = stream.items(first + stream.window, end + stream.window)
            start = time.perf_counter()
            self.rec.remove_items(range(first, end))
            removed = time.perf_counter()
            self.rec.add_items(range(first + stream.window, end + stream.window), **arrivals)
            adding += time.perf_counter() - removed
            removing += removed - start
            self._admit(end, max(1, stream.n_users // BATCHES))
            users = (
                self.next_user - 1 - self.rng.integers(stream.n_users, size=stream.n_users * STEPS // BATCHES)
            ).tolist()
            step_times.append(np.add(*time_steps(self.rec, users, draw_positions(len(users), self.rng).tolist())))
            if len(slate := self.rec.recommend(users[0])) < SLATE or min(slate) < end:
                raise WrongResult(f"the slate {slate} is short or holds an item removed before {end}")
        return {
            "inserts_per_second": stream.window / adding,
            "replacements_per_second": stream.window / (adding + removing),
            "step": spread(np.concatenate(step_times)),
        }


def slide(stream: Stream, folder: Path) -> list[Record]:
    """Runs in a process of its own and only saves the model, so that nothing else moves its memory."""
    with one_thread():
        Service(Stream(stream.vectors, FEWEST_ITEMS, 10, stream.history, 0))  # loads what the service will use
        empty = machine.resident_bytes()
        service, rows = Service(stream), []
        for turnover in range(TURNOVERS + 1):
            row = service.turn_over(turnover - 1) if turnover else {}
            rows.append(row | {"turnover": turnover, "resident_bytes": machine.resident_bytes() - empty})
            service.rec.save(folder / f"{turnover}.pyrec")
    return rows


def hnswlib_rate(stream: Stream, recipe: Record, most_seconds: float) -> Record:
    index = Hnswlib.library().Index("ip", stream.vectors.shape[1])
    index.init_index(stream.window, allow_replace_deleted=True, **recipe)
    n_timed = stream.window // 10  # the index is nearly full by then, as pyrec's is
    index.add_items(stream.vectors[: stream.window - n_timed], num_threads=machine.cores())
    start = time.perf_counter()
    index.add_items(stream.vectors[stream.window - n_timed : stream.window], num_threads=1)
    built = time.perf_counter()
    for first, end in stream.batches(0):
        for item in range(first, end):
            index.mark_deleted(item)
        ids = np.arange(first, end) + stream.window
        index.add_items(stream.vectors[ids], ids, num_threads=1, replace_deleted=True)
        if (seconds := time.perf_counter() - built) > most_seconds:
            break
    return recipe | {"inserts_per_second": n_timed / (built - start), "replacements_per_second": end / seconds}
