"""Resident memory for a user, and the time of a step among very many."""

import argparse
import time

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import mean_median_p99, progress, table
from bench.helpers.measure import Record, WrongResult, one_thread, spread, time_steps
from bench.helpers.workload import STEPS, Integers, draw_histories, draw_positions
from pyrec import Recommender

_PILOT_USERS = 2000
_TIMED_A_ROUND = 10_000
_LEAST_KIB = 8  # allowed for a user, since the pilot's figure is rough
_BATCH = 10_000
_MEMORY_SHARE = 0.7  # of what is available


def serve_crowd(rec: Recommender, histories: Integers, rng: np.random.Generator) -> Record:
    """Add the users and give each 25 steps: a sample of each round by timed single calls, and the rest in batches."""
    n_users = len(histories)
    n_timed = min(n_users // 2, _TIMED_A_ROUND)
    # Filled now, so that the benchmark's own arrays are resident before the first reading.
    order, step_times = np.arange(n_users), np.full((STEPS, n_timed), np.nan)
    empty = machine.resident_bytes()
    adding = 0.0
    for first in range(0, n_users, _BATCH):
        chunk = histories[first : first + _BATCH].tolist()
        start = time.perf_counter()
        for user, history in enumerate(chunk, first):
            rec.add_user(user, history)
        adding += time.perf_counter() - start
    del chunk
    added = machine.resident_bytes()
    batch_seconds = 0.0
    for times in step_times:
        rng.shuffle(order)
        with one_thread():
            times[:] = np.add(*time_steps(rec, order[:n_timed].tolist(), draw_positions(n_timed, rng).tolist()))
        start = time.perf_counter()
        for first in range(n_timed, n_users, _BATCH):
            _serve_batch(rec, order[first : first + _BATCH], rng)
        batch_seconds += time.perf_counter() - start
    return {
        "users": rec.n_users,
        "bytes_after_add_user": (added - empty) / n_users,
        "bytes_after_steps": (machine.resident_bytes() - empty) / n_users,
        "add_user": 1e6 * adding / n_users,
        "step": spread(step_times),
        "batch_steps_per_second": STEPS * (n_users - n_timed) / batch_seconds,
    }


def _serve_batch(rec: Recommender, users: Integers, rng: np.random.Generator) -> None:
    slates, positions = rec.recommend_many(users), draw_positions(len(users), rng)
    if (np.diff(np.sort(slates, axis=1)) == 0).any() or slates.min() < 0:
        raise WrongResult("a batch holds a slate that is short or repeats an item")
    rec.update_many(users, slates, np.where(positions >= 0, slates[np.arange(len(users)), positions], -1))


def measure_users(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(1_000_000, 3000))
    results: Record = {"machine": machine.describe(), "history": arguments.history}
    rng = np.random.default_rng(arguments.seed)
    vectors = command.catalogue(arguments)
    progress(f"building on {len(vectors):,} items")
    rec, histories = Recommender(vectors), draw_histories(vectors, arguments.users, arguments.history, rng)
    del vectors
    pilot = rec.copy()  # kept, so that the crowd cannot settle in memory that it has freed
    few = serve_crowd(pilot, histories[: min(_PILOT_USERS, arguments.users // 10)], rng)
    fit = int(_MEMORY_SHARE * machine.available_bytes() / max(few["bytes_after_steps"], 1024 * _LEAST_KIB))
    progress(f"serving {min(fit, arguments.users):,} users")
    many = serve_crowd(rec, histories[:fit], rng)
    source = command.source(arguments)
    results |= {"source": source, "items": rec.n_items, "users_asked_for": arguments.users, "runs": [few, many]}
    rows = [
        [
            f"{run['users']:,}",
            f"{run['bytes_after_add_user']:,.0f}",
            f"{run['bytes_after_steps']:,.0f}",
            f"{run['add_user']:.1f}",
            mean_median_p99(run["step"]),
            f"{run['batch_steps_per_second']:,.0f}",
        ]
        for run in results["runs"]
    ]
    header = [
        "Users",
        "Bytes a user, added",
        f"After {STEPS} steps",
        "add_user, µs",
        "Step, µs",
        "Batch steps a second",
    ]
    notes = [
        "Bytes are resident memory. A step is single calls on one thread, as mean / median / p99.",
        "Batches use all cores. Memory grows by pages of 2 MB, so the first row's bytes are rough.",
        f"A user takes {many['bytes_after_steps'] / 1024:.2f} KiB at the end.",
        *([f"Only {fit:,} of the {arguments.users:,} users fit in memory."] if fit < arguments.users else []),
    ]
    title = f"Users, on {rec.n_items:,} items ({source})"
    command.publish(arguments.output, "scale-users", results, [table(title, header, rows, *notes)])
