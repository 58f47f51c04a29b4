"""Requests a second and latency of `pyrec serve`, under wrk on loopback."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.measure import Record, WrongResult
from bench.serve import upkeep
from bench.serve.load import Load, Server, loading, post, running, serving
from pyrec import Recommender

BATCH, CONNECTIONS, STEPS, HISTORY, HEEDED = 100, 32, 20, 12, 4
YARDSTICK, SINGLE, MANY = "an empty application on uvicorn", "/recommend", f"/recommend/batch of {BATCH}"
CLICKED_SHARE, MOST_EVENTS = 0.2, 60_000  # of the slates that /events hears of; in a second


def run_wrk(server: Server, load: Load, seconds: int, connections: int = CONNECTIONS) -> Record:
    with loading(server, load, connections) as record:
        time.sleep(seconds)
    return record


def fresh_events(server: Server, users: list[int], n: int) -> Load:
    """Views and clicks of slates that the server has yet to hear of, since a repeat costs less."""
    events, random = list[Record](), np.random.default_rng(0)
    while len(events) < n:
        reply = post(server.port, "/recommend/batch", {"user_ids": users, "include": ["slate_ids"]})
        for slate_id, slate in zip(reply["slate_ids"], reply["slates"], strict=True):
            events.append({"type": "view", "slate_id": slate_id})
            if slate and random.random() < CLICKED_SHARE:
                events.append({"type": "click", "slate_id": slate_id, "item_id": slate[random.integers(len(slate))]})
    return Load("/events", [{"events": [event]} for event in events])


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
    results: Record = {"machine": machine.describe(["uvloop", "uvicorn", "ray"]), "rows": []}
    rec = Recommender(vectors := command.catalogue(arguments), seed=arguments.seed)
    events = train(rec, vectors, arguments.users, arguments.seed)
    users = [event["user_id"] for event in events]
    starts = range(0, len(users) - BATCH + 1, BATCH)
    by_user: list[Record] = [{"user_id": user} for user in users]
    single = Load("/recommend", by_user)
    reads = {
        "/ping": Load("/ping", [None], 0),
        SINGLE: single,
        MANY: Load("/recommend/batch", [{"user_ids": users[at : at + BATCH]} for at in starts], BATCH),
        "/recommend with titles and because": Load(
            "/recommend", [body | {"include": ["titles", "because"]} for body in by_user]
        ),
        "/rank of 100": Load("/rank", [body | {"items": list(range(100))} for body in by_user]),
        "/similar": Load("/similar", [body | {"item_id": n % rec.n_items} for n, body in enumerate(by_user)]),
        "/trending": Load("/trending", by_user),
    }
    feedback = Load("/feedback", events)

    def add_row(shards: str, label: str, runs: list[Record]) -> None:
        medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        results["rows"].append({"shards": shards, "load": label, **medians, "runs": runs})

    with tempfile.TemporaryDirectory() as scratch:
        rec.save(model := Path(scratch, "model.pyrec"))
        rec.session_gap = 1800  # as the server has it
        expected = rec.recommend_many(users[:BATCH], now=(now := time.time())).tolist()
        for shards in arguments.shards:
            name = f"{shards} on Ray" if shards else "one process"
            command.progress(name)
            with serving(model, shards) as server, running(["bench.serve.empty"], model) as empty:
                if post(server.port, "/recommend/batch", {"user_ids": users[:BATCH], "now": now})["slates"] != expected:
                    raise WrongResult(f"the slates of {name} differ from the class's")
                run_wrk(server, single, arguments.seconds)  # each user's first slates open their search
                turns = {label: (server, load) for label, load in reads.items()}
                turns |= {} if shards else {YARDSTICK: (empty, reads["/ping"])}
                # In turns, so that a busy spell falls on all alike.
                rounds = [
                    [run_wrk(*turn, arguments.seconds) for turn in turns.values()] for _ in range(arguments.rounds)
                ]
                for label, runs in zip(turns, zip(*rounds, strict=True), strict=True):
                    add_row(name, label, list(runs))
                audience = Load("/audience", [{"item_id": item} for item in range(100)], 0)
                add_row(name, "/audience, one at a time", [run_wrk(server, audience, arguments.seconds, 1)])
                n_events = (BATCH if arguments.quick else MOST_EVENTS // (5 if shards else 1)) * arguments.seconds
                loads = (fresh_events(server, users, n_events) for _ in range(min(arguments.rounds, 3)))
                add_row(name, "/events", [run_wrk(server, load, arguments.seconds) for load in loads])
                add_row(name, "/feedback", [run_wrk(server, feedback, arguments.seconds)])
        command.progress("upkeep")
        with serving(model, 0) as server:
            seconds = arguments.seconds * (1 if arguments.quick else 5)
            results["upkeep"] = upkeep.measure(server, [single, feedback], rec.dimension, seconds)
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
    notes = ["CPU is the HTTP process's, for a request, without any shards."]
    if own := {row["load"]: row for row in rows if row["shards"] == "one process"}:
        shares, gains = _by_round(own[SINGLE], own[YARDSTICK], "requests"), _by_round(own[MANY], own[SINGLE], "slates")
        share, gain = statistics.median(shares), statistics.median(gains)
        notes += [
            f"/recommend has {share:.2f} times the empty application's rate, from {min(shares):.2f} to "
            f"{max(shares):.2f} in single rounds.",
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
