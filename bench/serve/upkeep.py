"""Latency at half of the peak load: when quiet, and beside refits, snapshots, removals and new items all at once."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count, repeat

import numpy as np

from bench import command
from bench.measure import Record
from bench.serve.load import Load, Server, loading, post, repeating

PEAK_CONNECTIONS = 32
PACED_CONNECTIONS = 200  # so many that a stall hardly slows the arrivals
PAUSE = 0.05  # seconds between new items, and between removals of users and of items
_LONGEST = 600  # seconds


def measure(server: Server, loads: list[Load], dimension: int, seconds: float) -> Record:
    def run(
        connections: int, rates: Sequence[float | None], is_done: Callable[[], bool] = lambda: True
    ) -> list[Record]:
        with ExitStack() as stack:
            records = [
                stack.enter_context(loading(server, load, connections, rate))
                for load, rate in zip(loads, rates, strict=True)
            ]
            time.sleep(seconds)
            deadline = time.monotonic() + _LONGEST
            while not is_done() and time.monotonic() < deadline:
                time.sleep(0.1)
        return records

    random, port = np.random.default_rng(0), server.port
    n_spare = int(_LONGEST / PAUSE)
    items = ({"items": [{"item_id": f"new {n}", "vector": random.normal(size=dimension).tolist()}]} for n in count())

    def removals() -> Iterator[Record]:
        for n in range(n_spare):
            post(port, "/users", {"user_id": f"leaver {n}"})
            post(port, "/items/remove", {"item_ids": [f"new {n - 20}"], "skip_unknown": True})
            yield {"user_id": f"leaver {n}"}

    rates = [peak["requests"] / 2 for peak in run(PEAK_CONNECTIONS, [None] * len(loads))]
    before = run(PACED_CONNECTIONS, rates)
    with ExitStack() as stack:
        jobs = {
            "refits": stack.enter_context(repeating(port, "/refit", repeat({}))),
            "snapshots": stack.enter_context(repeating(port, "/snapshot", repeat({}))),
            "new items": stack.enter_context(repeating(port, "/items", items, PAUSE)),
            "removals": stack.enter_context(repeating(port, "/users/remove", removals(), PAUSE)),
        }
        busy = run(PACED_CONNECTIONS, rates, lambda: all(jobs.values()))
        done = {name: len(replies) for name, replies in jobs.items()}
    after = run(PACED_CONNECTIONS, rates)
    rows = [
        {"load": load.path, "quiet": [b, a], "busy": own}
        for load, b, own, a in zip(loads, before, busy, after, strict=True)
    ]
    return {"rows": rows, "done": done}


def report(result: Record, has_changed: bool) -> str:
    cells = []
    for row in result["rows"]:
        quiet, busy = min(run["p99"] for run in row["quiet"]), row["busy"]  # so that a noisy spell flatters nothing
        numbers = row["quiet"][0]["requests"], busy["requests"], quiet, busy["p99"], busy["p99"] / quiet
        cells.append([row["load"], *map(command.number, numbers)])
    done = ", ".join(f"{n:,} {name}" for name, n in result["done"].items())
    note = f"Finished meanwhile: {done}. {'A' if has_changed else 'No'} refit replaced the model."
    header = ["Load", "Requests/s, quiet", "Busy", "p99, ms, quiet", "Busy", "Ratio"]
    return command.table("Both loads at once, at half of the peak", header, cells, note)
