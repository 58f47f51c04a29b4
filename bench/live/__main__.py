"""A window slides over date-ordered vectors until the catalogue has turned over five times, while users are served."""

import argparse
import tempfile
from pathlib import Path

from bench.helpers import command, machine
from bench.helpers.command import count_from, progress
from bench.helpers.measure import (
    Record,
    WrongResult,
)
from bench.helpers.workload import FEWEST_ITEMS, unit_vectors
from bench.live.quality import measure_filters, measure_recalls
from bench.live.service import hnswlib_rate, slide
from bench.live.stream import BATCHES, TURNOVERS, Stream
from bench.live.tables import sections
from pyrec import Recommender
from pyrec.sim import generate_catalogue

_HNSWLIB_RECIPES = ({"M": 16, "ef_construction": 200}, {"M": 16, "ef_construction": 40})
_HNSWLIB_SECONDS = 10.0
_QUICK_RECALL_LOSS = 0.05  # its sample is small


def _stream(arguments: argparse.Namespace) -> Stream:
    fewest = (TURNOVERS + 1) * (arguments.window or 2 * FEWEST_ITEMS)
    window = arguments.window or (2 * FEWEST_ITEMS if arguments.quick else None)
    if arguments.vectors:
        vectors = unit_vectors(arguments.vectors, fewest)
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
    source = command.source(arguments)
    results |= {"source": source, "window": stream.window, "users": stream.n_users, "history": stream.history}
    with tempfile.TemporaryDirectory() as folder:
        progress(f"sliding a window of {stream.window:,} items")
        turnovers = results["turnovers"] = machine.in_fresh_process(slide, stream, Path(folder))
        progress("measuring recall")
        for row in turnovers:
            live = Recommender.load(Path(folder, f"{row['turnover']}.pyrec"))
            row |= measure_recalls(stream, live, row["turnover"] * stream.window, arguments.checks)
        live = Recommender.load(Path(folder, f"{TURNOVERS}.pyrec"))
    results["filters"] = list(measure_filters(stream, live, arguments.checks))
    progress("hnswlib")
    seconds = _HNSWLIB_SECONDS / 50 if arguments.quick else _HNSWLIB_SECONDS
    results["hnswlib"] = [hnswlib_rate(stream, recipe, seconds) for recipe in _HNSWLIB_RECIPES]
    command.publish(arguments.output, "live", results, sections(results))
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
