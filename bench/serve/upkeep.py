"""Latency at half of the peak load: when quiet, and beside each kind of heavy work."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count, repeat
from typing import Any

import numpy as np

from bench.helpers import command
from bench.helpers.measure import Record
from bench.serve.load import Load, Server, loading, post, repeating
from pyrec.text.encoder import DIMENSION

PEAK_CONNECTIONS = 32
PACED_CONNECTIONS = 200  # so many that a stall hardly slows the arrivals
PAUSE = 0.05  # seconds between new items, and between removals of users and of items
BULK = 1000  # items in a large call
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

    def in_bulk() -> Iterator[bytes]:
        """Encoded beforehand, as this process shares the cores. Replacing an item is no less work than adding it."""
        rows = enumerate(random.normal(size=(BULK, dimension)).round(4).tolist())
        return repeat(json.dumps({"items": [{"item_id": f"bulk {n}", "vector": row} for n, row in rows]}).encode())

    spells: dict[str, list[tuple[str, Iterable[Any], float]]] = {
        "refits, snapshots, new items and removals": [
            ("/refit", repeat({}), 0),
            ("/snapshot", repeat({}), 0),
            ("/items", items, PAUSE),
            ("/users/remove", removals(), PAUSE),
        ],
        f"/items of {BULK:,} vectors": [("/items", in_bulk(), 0)],
    }
    if dimension == DIMENSION:
        texts = [
            {"item_id": f"text {n}", "text": f"Rates rise for the {n}th time, and markets fall"} for n in range(50)
        ]
        post(port, "/items", {"items": texts})
        spells["encoding"] = [("/items", repeat({"items": texts}), 0)]

    run(PEAK_CONNECTIONS, [None] * len(loads))  # so that the peak is that of a warm server
    rates = [peak["requests"] / 2 for peak in run(PEAK_CONNECTIONS, [None] * len(loads))]
    rows, before = [], run(PACED_CONNECTIONS, rates)
    for name, jobs in spells.items():
        with ExitStack() as stack:
            replies = [stack.enter_context(repeating(port, *job)) for job in jobs]
            busy = run(PACED_CONNECTIONS, rates, partial(all, replies))
            n_done = len(replies[0])
        after = run(PACED_CONNECTIONS, rates)
        for load, *runs in zip(loads, before, after, busy, strict=True):
            rows.append({"beside": name, "calls": n_done, "load": load.path, "quiet": runs[:2], "busy": runs[2]})
        before = after
    return {"rows": rows}


def report(result: Record, has_changed: bool) -> str:
    cells = []
    for row in result["rows"]:
        quiet, busy = min(run["p99"] for run in row["quiet"]), row["busy"]  # so that a noisy spell flatters nothing
        numbers = row["calls"], row["quiet"][0]["requests"], busy["requests"], quiet, busy["p99"], busy["p99"] / quiet
        cells.append([row["beside"], row["load"], *map(command.number, numbers)])
    header = ["Beside", "Load", "Calls done", "Requests/s, quiet", "Busy", "p99, ms, quiet", "Busy", "Ratio"]
    note = f"{'A' if has_changed else 'No'} refit replaced the model."
    return command.table("Both loads at once, at half of the peak", header, cells, note)
