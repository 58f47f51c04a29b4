"""A window slides over date-ordered vectors until the catalogue has turned over five times, while users are served."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import command, machine
from bench.command import count_from, progress, table
from bench.measure import (
    Record,
    WrongResult,
    fifth_best,
    one_thread,
    pyrec_recall,
    share_found,
    slate_recall,
    spread,
    time_steps,
)
from bench.speed.peers import Hnswlib
from bench.workload import FEWEST_ITEMS, SLATE, STEPS, Vectors, Workload, draw_histories, draw_positions, read_vectors
from pyrec import Recommender
from pyrec.sim import generate_catalogue

TURNOVERS = 5
BATCHES = 100  # in a turnover
TAG_PERIODS = {"1%": 100, "50%": 2}  # one item in so many has the tag
_FIRST_VISITOR = 1 << 40  # clear of the ids that a workload gives its users
_HNSWLIB_RECIPES = ({"M": 16, "ef_construction": 200}, {"M": 16, "ef_construction": 40})
_HNSWLIB_SECONDS = 10.0
_QUICK_RECALL_LOSS = 0.05  # its sample is small


@dataclass(frozen=True)
class Stream:
    """An item's id is its row, and so is its time in seconds."""

    vectors: Vectors
    window: int
    n_users: int
    history: str
    seed: int

    def items(self, first: int, end: int) -> Record:
        ids = range(first, end)
        tags = [[tag for tag, period in TAG_PERIODS.items() if item % period == 0] for item in ids]
        return {"vectors": self.vectors[first:end], "tags": tags, "times": np.arange(first, end, dtype=float)}

    def build(self, first: int) -> Recommender:
        rec = Recommender(item_ids=range(first, first + self.window), **self.items(first, first + self.window))
        rec.exploration = 0.0  # throughout, so that recall can be read from the searches as they stand
        return rec

    def histories(self, first: int, n_users: int, rng: np.random.Generator) -> np.ndarray:
        return first + draw_histories(self.vectors[first : first + self.window], n_users, self.history, rng)

    def batches(self, turnover: int) -> Iterator[tuple[int, int]]:
        """The ranges of ids that expire; those one window later arrive."""
        edges = [turnover * self.window + batch * self.window // BATCHES for batch in range(BATCHES + 1)]
        return zip(edges[:-1], edges[1:], strict=True)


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


def _slide(stream: Stream, folder: Path) -> list[Record]:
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


def _recalls(stream: Stream, live: Recommender, first: int, n_checks: int) -> Record:
    if sorted(live.item_ids) != list(range(first, first + stream.window)):
        raise WrongResult(f"the catalogue is not the {stream.window:,} items from {first:,} on")
    rng = np.random.default_rng(stream.seed)
    workload = Workload.draw(stream.histories(first, n_checks // 2, rng), STEPS, rng)
    checked = workload.sample(n_checks)
    recalls = {
        "recall_fresh": pyrec_recall(stream.build(first), workload, checked),
        "recall_live": pyrec_recall(live, workload, checked),
    }
    slates = {user: live.recommend(user) for user in map(int, live.user_ids)}
    return recalls | {"recall_standing": float(np.mean([slate_recall(live, *served) for served in slates.items()]))}


def _hnswlib_rate(stream: Stream, recipe: Record, most_seconds: float) -> Record:
    index = Hnswlib.library().Index("ip", stream.vectors.shape[1])
    index.init_index(stream.window, allow_replace_deleted=True, **recipe)
    start = time.perf_counter()
    index.add_items(stream.vectors[: stream.window], num_threads=1)
    built = time.perf_counter()
    for first, end in stream.batches(0):
        for item in range(first, end):
            index.mark_deleted(item)
        ids = np.arange(first, end) + stream.window
        index.add_items(stream.vectors[ids], ids, num_threads=1, replace_deleted=True)
        if (seconds := time.perf_counter() - built) > most_seconds:
            break
    return recipe | {"inserts_per_second": stream.window / (built - start), "replacements_per_second": end / seconds}


def _filters(stream: Stream, live: Recommender, n_checks: int) -> Iterator[Record]:
    ids = np.array(live.item_ids)
    now = int(ids.max())
    cases: list[tuple[str, dict[str, Any], np.ndarray]] = [("none", {}, np.ones(len(ids), bool))]
    for tag, period in TAG_PERIODS.items():
        age = max(stream.window // period, 4 * SLATE) - 0.5
        cases.append((f"a tag on {tag}", {"tags": tag}, ids % period == 0))
        cases.append((f"the newest {tag}", {"max_age": age, "now": now}, now - ids <= age))
    users = np.random.default_rng(stream.seed).permutation(live.user_ids).tolist()
    for name, wishes, passes in cases:
        rec, slates, times = live.copy(), [], []
        with one_thread():
            for user in users:
                start = time.perf_counter_ns()
                slate = rec.recommend(user, **wishes)
                times.append(time.perf_counter_ns() - start)
                slates.append(slate)
        recalls, passing = [], ids[passes]
        for user, slate in list(zip(users, slates, strict=True))[:n_checks]:
            scores = rec.score(user, passing)
            if len(slate) < min(SLATE, np.isfinite(scores).sum()) or not np.isin(slate, passing).all():
                raise WrongResult(f"with the filter '{name}', the slate {slate} is short or holds an item that fails")
            recalls.append(share_found(rec.score(user, slate), fifth_best(scores)))
        times_us = np.array(times) / 1e3
        yield {"filter": name, "passing": len(passing), "slate": spread(times_us), "recall": float(np.mean(recalls))}


def _three(times: Record) -> str:
    return f"{times['mean']:.1f} / {times['median']:.1f} / {times['p99']:.1f}"


def _sections(results: Record) -> Iterator[str]:
    turnovers = results["turnovers"]
    first, last = turnovers[1], turnovers[-1]
    yield table(
        f"A window of {results['window']:,} items ({results['source']}), with {results['users']:,} users",
        ["Turnovers", "Recall, fresh build", "Live, new users", "Live, standing users", "Resident MB", "Step, µs"],
        [
            [
                str(row["turnover"]),
                *(f"{row[f'recall_{kind}']:.3f}" for kind in ("fresh", "live", "standing")),
                f"{row['resident_bytes'] / 1e6:.1f}",
                _three(row["step"]) if "step" in row else "",
            ]
            for row in turnovers
        ],
        "Times are mean / median / p99. At the start the users have taken no steps, and so hold less memory.",
        f"At the end, recall is {last['recall_live'] - last['recall_fresh']:+.3f} from a fresh build's; "
        "the target is within 0.02.",
        f"Memory at the end is {last['resident_bytes'] / first['resident_bytes']:.3f} times that after one turnover.",
    )
    rates = ("inserts_per_second", "replacements_per_second")
    own = [f"{len(turnovers[1:]) / sum(1 / row[rate] for row in turnovers[1:]):,.0f}" for rate in rates]
    yield table(
        "Items a second, on one thread",
        ["System", "Inserts", "Replacements"],
        [
            ["pyrec", *own],
            *(
                [f"hnswlib, M {row['M']}, ef_construction {row['ef_construction']}", *(f"{row[r]:,.0f}" for r in rates)]
                for row in results["hnswlib"]
            ),
        ],
        "A replacement is a removal and an insert; hnswlib does it with replace_deleted, on at most one turnover.",
        "pyrec inserts into the full window; hnswlib's inserts fill an empty one, which is easier.",
    )
    yield table(
        "Slates with a filter, after the last turnover",
        ["Filter", "Items that pass", "Recall", "Slate, µs"],
        [
            [row["filter"], f"{row['passing']:,}", f"{row['recall']:.3f}", _three(row["slate"])]
            for row in results["filters"]
        ],
    )


def _stream(arguments: argparse.Namespace) -> Stream:
    fewest = (TURNOVERS + 1) * (arguments.window or 2 * FEWEST_ITEMS)
    window = arguments.window or (2 * FEWEST_ITEMS if arguments.quick else None)
    if arguments.vectors:
        vectors = read_vectors(arguments.vectors, fewest)
    else:
        vectors = generate_catalogue(
            (TURNOVERS + 1) * (window or 20_000), 64 if arguments.quick else 384, arguments.seed
        )
    window = window or len(vectors) // (TURNOVERS + 1)
    return Stream(vectors[: (TURNOVERS + 1) * window], window, arguments.users, arguments.history, arguments.seed)


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(2000, 100), checks=(2000, 200))
    results: Record = {"machine": machine.describe(["hnswlib"])}
    stream = _stream(arguments)
    source = arguments.vectors.name if arguments.vectors else "generated"
    results |= {"source": source, "window": stream.window, "users": stream.n_users, "history": stream.history}
    with tempfile.TemporaryDirectory() as folder:
        progress(f"sliding a window of {stream.window:,} items")
        turnovers = results["turnovers"] = machine.in_fresh_process(_slide, stream, Path(folder))
        progress("measuring recall")
        for row in turnovers:
            live = Recommender.load(Path(folder, f"{row['turnover']}.pyrec"))
            row |= _recalls(stream, live, row["turnover"] * stream.window, arguments.checks)
        live = Recommender.load(Path(folder, f"{TURNOVERS}.pyrec"))
    results["filters"] = list(_filters(stream, live, arguments.checks))
    progress("hnswlib")
    seconds = _HNSWLIB_SECONDS / 50 if arguments.quick else _HNSWLIB_SECONDS
    results["hnswlib"] = [_hnswlib_rate(stream, recipe, seconds) for recipe in _HNSWLIB_RECIPES]
    command.publish(arguments.output, "live", results, _sections(results))
    if arguments.quick and (loss := turnovers[-1]["recall_fresh"] - turnovers[-1]["recall_live"]) > _QUICK_RECALL_LOSS:
        raise WrongResult(f"after {TURNOVERS} turnovers, recall is {loss:.3f} below a fresh build's")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.live", description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, help="oldest first: .npy, or .npz with `vectors` (default: generated)")
    add("--window", type=count_from(2 * FEWEST_ITEMS), metavar="N", help="default: a sixth of the vectors")
    add("--users", type=count_from(BATCHES), metavar="N", help="at any one time (default: 2,000)")
    add("--checks", type=count_from(10), metavar="N", help="steps on which recall is measured (default: 2,000)")
    command.add_common_options(parser)
    return parser


if __name__ == "__main__":
    command.run(_parser(), _measure)
