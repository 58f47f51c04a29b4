"""Requests a second and latency of `pyrec serve`, under wrk on loopback."""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import nullcontext
from itertools import repeat
from pathlib import Path

import numpy as np

from bench import command, machine
from bench.measure import Record, WrongResult
from bench.serve import upkeep
from bench.serve.load import Load, Server, loading, post, repeating, serving
from pyrec import Recommender
from pyrec.text.encoder import DIMENSION

BATCH, CONNECTIONS, STEPS, HISTORY, HEEDED = 100, 32, 20, 12, 4
EMPTY, SINGLE, MANY = "empty route", "/recommend", f"/recommend/batch of {BATCH}"


def run_wrk(server: Server, load: Load, seconds: int) -> Record:
    beside = repeating(server.port, load.beside[0], repeat(load.beside[1])) if load.beside else nullcontext()
    with beside, loading(server, load, CONNECTIONS) as record:
        time.sleep(seconds)
    return record


def train(rec: Recommender, vectors: np.ndarray, n_users: int, seed: int) -> list[Record]:
    """Give each user a history and some steps, half of them clicked. Returns a further event for each.

    The users heed only a few of the vectors' dimensions, so that a refit has something to learn.
    """
    random, users = np.random.default_rng(seed), np.arange(n_users)
    heeded = vectors[:, :HEEDED] - vectors[:, :HEEDED].mean(axis=0)
    tastes = random.normal(size=(n_users, heeded.shape[1]))
    for user in range(n_users):
        offered = random.choice(rec.n_items, min(rec.n_items, 1000), replace=False)
        rec.add_user(user, offered[np.argsort(heeded[offered] @ tastes[user])[-HISTORY:]])

    def step() -> tuple[np.ndarray, np.ndarray]:
        slates = rec.recommend_many(users)
        best = slates[users, np.einsum("ukd,ud->uk", heeded[slates], tastes).argmax(axis=1)]
        return slates, np.where(random.random(n_users) < 0.5, best, -1)

    for _ in range(STEPS):
        rec.update_many(users, *step())
    slates, clicked = (column.tolist() for column in step())
    order = random.permutation(n_users).tolist()
    return [{"user_id": user, "slate": slates[user], "clicked": clicked[user]} for user in order]


def measure(arguments: argparse.Namespace) -> None:
    if not shutil.which("wrk"):
        raise OSError("the load generator wrk is missing; on Debian: apt-get install wrk")
    command.fill_sizes(arguments, users=(2000, BATCH), seconds=(1, 1), rounds=(15, 1))
    results: Record = {"machine": machine.describe(["starlette", "uvicorn", "ray"]), "rows": []}
    rec = Recommender(vectors := command.catalogue(arguments), seed=arguments.seed)
    events = train(rec, vectors, arguments.users, arguments.seed)
    users = [event["user_id"] for event in events]
    starts = range(0, len(users) - BATCH + 1, BATCH)
    single = Load("/recommend", [{"user_id": user} for user in users])
    reads = {
        EMPTY: Load("/ping", [None], 0),
        SINGLE: single,
        MANY: Load("/recommend/batch", [{"user_ids": users[at : at + BATCH]} for at in starts], BATCH),
    }
    busy = {}
    if rec.dimension == DIMENSION:
        texts = [{"item_id": f"new-{n}", "text": f"Rates rise for the {n}th time, and markets fall"} for n in range(50)]
        busy["/recommend beside encoding"] = single._replace(beside=("/items", {"items": texts}))
    writes = {"/feedback": Load("/feedback", events)}

    with tempfile.TemporaryDirectory() as scratch:
        rec.save(model := Path(scratch, "model.pyrec"))
        rec.session_gap = 1800  # as the server has it
        expected = rec.recommend_many(users[:BATCH], now=(now := time.time())).tolist()
        for shards in arguments.shards:
            name = f"{shards} on Ray" if shards else "one process"
            command.progress(name)
            with serving(model, shards) as server:
                if post(server.port, "/recommend/batch", {"user_ids": users[:BATCH], "now": now})["slates"] != expected:
                    raise WrongResult(f"the slates of {name} differ from the class's")
                stages = [(reads, arguments.rounds), *([] if shards or arguments.quick else [(busy, 1)]), (writes, 1)]
                for loads, rounds in stages:
                    runs: dict[str, list[Record]] = {label: [] for label in loads if not (shards and label == EMPTY)}
                    for _ in range(rounds):  # in turns, so that a busy spell falls on all alike
                        for label in runs:
                            runs[label].append(run_wrk(server, loads[label], arguments.seconds))
                    for label, own in runs.items():
                        medians = {key: statistics.median(run[key] for run in own) for key in own[0]}
                        results["rows"].append({"shards": name, "load": label, **medians, "runs": own})
        command.progress("upkeep")
        with serving(model, 0) as server:
            seconds = arguments.seconds * (1 if arguments.quick else 10)
            results["upkeep"] = upkeep.measure(server, [single, writes["/feedback"]], rec.dimension, seconds)
        has_changed = bool(Recommender.load(server.model)._metric().size)
    title = f"{rec.n_items:,} items ({command.source(arguments)}), {len(users):,} users, {CONNECTIONS} connections"
    tables = [report(title, results["rows"]), upkeep.report(results["upkeep"], has_changed)]
    command.publish(arguments.output, "serve", results, tables)


def _by_round(row: Record, base: Record, key: str) -> list[float]:
    """Ratios of runs that were neighbours in time, since the machine's speed drifts from round to round."""
    return [run[key] / other[key] for run, other in zip(row["runs"], base["runs"], strict=True)]


def report(title: str, rows: list[Record]) -> str:
    columns = {"requests": "Requests/s", "slates": "Slates/s", "p50": "p50, ms", "p99": "p99, ms", "cpu": "CPU, µs"}
    cells = [[row["shards"], row["load"], *(command.number(row[key]) for key in columns)] for row in rows]
    notes = ["CPU is the HTTP process's, for a request; it includes any encoding, and no shards."]
    if own := {row["load"]: row for row in rows if row["shards"] == "one process"}:
        shares, gains = _by_round(own[SINGLE], own[EMPTY], "requests"), _by_round(own[MANY], own[SINGLE], "slates")
        share, gain = statistics.median(shares), statistics.median(gains)
        notes += [
            f"/recommend has {share:.0%} of the empty route's rate, from {min(shares):.0%} to {max(shares):.0%} in "
            "single rounds.",
            f"Batches give {gain:.1f} times the slates a second.",
        ]
    return command.table(title, ["Shards", "Load", *columns.values()], cells, *notes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serve", description=__doc__)
    add = parser.add_argument
    add("vectors", type=Path, nargs="?", help="a .npy or .npz file (default: generated vectors)")
    add("--items", type=command.count_from(100), metavar="N")
    add("--users", type=command.count_from(BATCH), metavar="N")
    add("--seconds", type=command.count_from(1), metavar="N", help="of each run")
    add("--rounds", type=command.count_from(1), metavar="N", help="runs of each kind of read; the median counts")
    add("--shards", type=command.count_from(0), nargs="*", default=[0, 1, 2], metavar="N", help="0 is without Ray")
    add("--seed", type=command.count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    command.run(parser, measure)


if __name__ == "__main__":
    main()
