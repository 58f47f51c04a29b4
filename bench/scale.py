"""How pyrec scales: memory and time with very many users, and the time of a step on ten times the catalogue."""

import argparse
import math
import time
from functools import partial
from pathlib import Path

import numpy as np

from bench import command, machine
from bench.command import count_from, progress, table
from bench.measure import Record, WrongResult, one_thread, pyrec_recall, spread, time_steps, time_workload, variant
from bench.workload import FEWEST_ITEMS, STEPS, Integers, Workload, draw_histories, draw_positions, read_vectors
from pyrec import Recommender
from pyrec.sim import generate_catalogue

EFFORTS = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16)
_PILOT_USERS = 2000
_TIMED_A_ROUND = 10_000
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


def _users(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(1_000_000, 3000))
    results: Record = {"machine": machine.describe(), "history": arguments.history}
    rng = np.random.default_rng(arguments.seed)
    n_items = arguments.items or (2000 if arguments.quick else None)
    if arguments.vectors:
        vectors = read_vectors(arguments.vectors)[:n_items]
    else:
        vectors = generate_catalogue(n_items or 100_000, 64 if arguments.quick else 384, arguments.seed)
    progress(f"building on {len(vectors):,} items")
    rec, histories = Recommender(vectors), draw_histories(vectors, arguments.users, arguments.history, rng)
    del vectors
    pilot = rec.copy()  # kept, so that the crowd cannot settle in memory that it has freed
    few = serve_crowd(pilot, histories[: min(_PILOT_USERS, arguments.users // 10)], rng)
    fit = int(_MEMORY_SHARE * machine.available_bytes() / max(few["bytes_after_steps"], 1))
    progress(f"serving {min(fit, arguments.users):,} users")
    many = serve_crowd(rec, histories[:fit], rng)
    source = arguments.vectors.name if arguments.vectors else "generated"
    results |= {"source": source, "items": rec.n_items, "users_asked_for": arguments.users, "runs": [few, many]}
    rows = [
        [
            f"{run['users']:,}",
            f"{run['bytes_after_add_user']:,.0f}",
            f"{run['bytes_after_steps']:,.0f}",
            f"{run['add_user']:.1f}",
            _three(run["step"]),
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
        "Bytes are resident memory. A step is single calls on one thread, as mean / median / p99; batches use all cores.",
        f"A user takes {many['bytes_after_steps'] / 1024:.2f} KiB after {STEPS} steps; the target is at most 8.",
        *([f"Only {fit:,} of the {arguments.users:,} users fit in memory."] if fit < arguments.users else []),
    ]
    title = f"Users, on {rec.n_items:,} items ({source})"
    command.publish(arguments.output, "scale-users", results, [table(title, header, rows, *notes)])


def _three(times: Record) -> str:
    return f"{times['mean']:.1f} / {times['median']:.1f} / {times['p99']:.1f}"


def step_at(points: list[Record], recall: float) -> float | None:
    """The mean step at `recall`, between the two efforts around it; the least effort's if that is already enough."""
    points = sorted(points, key=lambda point: point["effort"])
    index = next((i for i, point in enumerate(points) if point["recall"] >= recall), None)
    if index is None:
        return None
    below, above = points[max(index - 1, 0)], points[index]
    share = (recall - below["recall"]) / (above["recall"] - below["recall"]) if index else 1
    return float(below["step"]["mean"] ** (1 - share) * above["step"]["mean"] ** share)


def _one_catalogue(n_items: int, arguments: argparse.Namespace) -> Record:
    progress(f"generating and building {n_items:,} items")
    rng = np.random.default_rng(arguments.seed)
    vectors = generate_catalogue(n_items, arguments.dimension, arguments.seed)
    workload = Workload.draw(draw_histories(vectors, arguments.users, arguments.history, rng), STEPS, rng)
    start = time.perf_counter()
    rec = Recommender(vectors)
    build_seconds = time.perf_counter() - start
    del vectors
    checked = workload.sample(arguments.checks)
    points: list[Record] = []
    at = min(range(len(EFFORTS)), key=lambda i: abs(math.log(EFFORTS[i] / rec.effort)))
    # Walk from the default effort until the recall is bracketed.
    while 0 <= at < len(EFFORTS) and len({point["recall"] >= arguments.recall for point in points}) < 2:
        effort = EFFORTS[at]
        recall = pyrec_recall(rec, workload, checked, effort=effort)
        timing = time_workload(partial(variant, rec, effort=effort), workload)
        points.append({"effort": effort, "recall": recall} | timing.summary())
        progress(f"effort {effort:g}: recall {recall:.3f}, {timing.step.mean():.1f} µs")
        at += -1 if recall >= arguments.recall else 1
    points.sort(key=lambda point: point["effort"])
    step = step_at(points, arguments.recall)
    return {"items": n_items, "build_seconds": build_seconds, "points": points, "step_at_recall": step}


def _items(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, items=(2_000_000, 8000), dimension=(384, 64), users=(2000, 60), checks=(600, 120))
    if not 0 < arguments.recall <= 1:
        raise ValueError(f"--recall must be above 0 and at most 1, not {arguments.recall}")
    if (needed := 2 * 4 * arguments.items * arguments.dimension) > machine.available_bytes():
        raise ValueError(f"{arguments.items:,} items need about {needed / 1e9:.0f} GB, which is more than is available")
    results: Record = {"machine": machine.describe()}
    results |= {name: getattr(arguments, name) for name in ("dimension", "users", "history", "checks", "recall")}
    small, large = results["runs"] = [_one_catalogue(n, arguments) for n in (arguments.items // 10, arguments.items)]
    rows = [
        [f"{run['items']:,}", f"{point['effort']:g}", f"{point['recall']:.3f}", _three(point["step"])]
        for run in results["runs"]
        for point in run["points"]
    ]
    notes = [_conclusion(run, arguments.recall) for run in results["runs"]]
    reached = small["step_at_recall"] and large["step_at_recall"]
    results["ratio"] = large["step_at_recall"] / small["step_at_recall"] if reached else None
    if reached:
        notes.append(f"Ten times the catalogue takes {results['ratio']:.2f} times as long; the target is at most 2.")
    title = f"Generated items of {arguments.dimension} dimensions"
    text = table(title, ["Items", "Effort", "Recall", "Step, µs: mean / median / p99"], rows, *notes)
    command.publish(arguments.output, "scale-items", results, [text])
    if arguments.quick and not reached:
        raise WrongResult(f"no effort reaches recall {arguments.recall}")


def _conclusion(run: Record, recall: float) -> str:
    start = f"{run['items']:,} items, built in {run['build_seconds']:.1f} s:"
    if run["step_at_recall"] is None:
        return f"{start} no effort reaches recall {recall:.2f}."
    how = "the least effort is already above it" if run["points"][0]["recall"] >= recall else "interpolated"
    return f"{start} {run['step_at_recall']:.1f} µs at recall {recall:.2f} ({how})."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    studies = parser.add_subparsers(required=True)

    users = studies.add_parser("users", help="resident memory for a user, and the time of a step among very many")
    users.add_argument("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors` (default: generated)")
    users.add_argument("--users", type=count_from(100), metavar="N", help="default: a million, or as many as fit")
    users.add_argument("--items", type=count_from(FEWEST_ITEMS), metavar="N", help="the first N vectors, or generate N")
    users.set_defaults(measure=_users)

    items = studies.add_parser("items", help="a generated catalogue against a tenth of it, at the same recall")
    items.add_argument("--items", type=count_from(10 * FEWEST_ITEMS), metavar="N", help="default: 2,000,000")
    items.add_argument("--dimension", type=count_from(2), metavar="N", help="default: 384")
    items.add_argument("--users", type=count_from(10), metavar="N", help="default: 2,000")
    items.add_argument("--checks", type=count_from(10), metavar="N", help="steps checked for recall (default: 600)")
    items.add_argument("--recall", type=float, default=0.9, metavar="X", help="default: 0.9")
    items.set_defaults(measure=_items)

    for study in (users, items):
        command.add_common_options(study)
    return parser


if __name__ == "__main__":
    command.run(_parser(), lambda arguments: arguments.measure(arguments))
