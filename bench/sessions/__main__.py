"""Recall and the time of a step in each kind of session, for pyrec and for its peers at the same recall."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, progress
from bench.helpers.measure import Record, WrongResult, variant
from bench.helpers.peers import PEERS, PUSH, SUM
from bench.helpers.workload import Vectors
from bench.sessions import own, refit, report
from bench.sessions.cases import TITLES, Case, draw_cases, item_tags
from bench.sessions.rivals import Rival
from bench.speed import footprint
from bench.speed.store import Store
from pyrec import Recommender
from pyrec.base.extras import require

_FEWEST_ITEMS = 4000  # so that a rare tag outlasts a session
_ROUNDS = 3
_LEAST_RECALL = 0.85  # of a quick run, whose few checks are good to about 0.03


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.sessions", description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors`, oldest first (default: generated)")
    add("--sessions", nargs="*", choices=TITLES, default=list(TITLES), help="beside `easy` (default: all)")
    add("--peers", nargs="*", choices=PEERS, help="default: all")
    add("--efforts", nargs="*", type=float, metavar="X", help="pyrec's, beside its default (default: 0.5 and 2)")
    add("--items", type=count_from(_FEWEST_ITEMS), metavar="N", help="use only the first N vectors, or generate N")
    add("--users", type=count_from(10), metavar="N", help="default: 1,000")
    add("--checks", type=count_from(40), metavar="N", help="steps on which recall is measured (default: 1,000)")
    add("--refit-steps", type=count_from(10), metavar="N", help="for each of the users, before it (default: 500)")
    add("--cache", type=Path, metavar="DIR", help="keeps the peers' indexes, and shares them with bench.speed")
    add("--seed", type=count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    parser.set_defaults(prepare=False)
    return parser


def _refitted(rec: Recommender, vectors: Vectors, case: Case, steps: int) -> tuple[Recommender, Record]:
    progress("teaching and refitting")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pyrec")
        rec.save(path)
        before = machine.in_fresh_process(footprint.load, None, path, *vectors.shape)["bytes_an_item"]
        refit.teach(taught := rec.copy(), vectors, case.workload.histories, steps)
        taught.save(path)
        figures = machine.in_fresh_process(refit.refit_file, path)
        after = machine.in_fresh_process(footprint.load, None, path, *vectors.shape)["bytes_an_item"]
        return Recommender.load(path), figures | {"bytes_before": before, "bytes_after": after}


def _one_case(rec: Recommender, case: Case, store: Store, arguments: argparse.Namespace) -> Record:
    progress(f"{case.name}: pyrec")
    # A refit moves the items, so the float32 vectors are no longer the truth.
    default = own.recalls(rec, case, arguments.checks, None if case.name == "refitted" else store.vectors)
    points = [default]
    for effort in arguments.efforts:
        keener = variant(rec, effort=effort)
        points.append(own.recalls(keener, case, arguments.checks // 2, None) | own.step_time(keener, case))
    passes = [own.step_time(rec, case)]
    peers: Record = {}
    for query in (SUM,) if case.paged else (SUM, PUSH):
        for peer in (PEERS[name] for name in arguments.peers if case.name != "refitted"):
            progress(f"{case.name}: {peer.name}, {query}")
            rival = Rival(store, peer, case, query, arguments.checks // 4, 0.02 if arguments.quick else 1)
            peers.setdefault(query, {})[peer.name] = rival.curve(default["recall"])
        passes.append(own.step_time(rec, case))  # between the peers, since a machine's speed drifts
    passes += [own.step_time(rec, case) for _ in range(_ROUNDS - len(passes))]
    default |= {key: float(np.median([each[key] for each in passes])) for key in passes[0]}
    return {"default": default, "pyrec": points, "peers": peers}


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(1000, 30), checks=(1000, 120), refit_steps=(500, 60))
    if arguments.quick:
        arguments.items = arguments.items or _FEWEST_ITEMS
    if arguments.efforts is None:
        arguments.efforts = [2] if arguments.quick else [0.5, 2]
    if arguments.peers is None:
        arguments.peers = ["symqg", "numpy"] if arguments.quick else list(PEERS)
    for effort in arguments.efforts:
        Recommender([[1.0]]).effort = effort  # refuse a bad one before the long work
    peers = [PEERS[name] for name in arguments.peers]
    for module in ("matplotlib", "threadpoolctl", *(peer.module for peer in peers)):
        require(module, "bench")
    vectors = command.catalogue(arguments)
    if len(vectors) < _FEWEST_ITEMS:
        raise ValueError(f"{arguments.vectors} has {len(vectors):,} rows, and this needs {_FEWEST_ITEMS:,}")
    arguments.peers = [name for name in arguments.peers if PEERS[name].least_dimension <= vectors.shape[1]]
    results: Record = {
        "machine": machine.describe([peer.package for peer in peers]),
        "items": len(vectors),
        "cases": {},
    }
    progress("building pyrec")
    rec = Recommender(vectors, tags=item_tags(len(vectors)), times=np.arange(len(vectors)))
    with command.open_cache(arguments) as cache:
        store = Store(cache, vectors, machine.cores())
        for name, case in draw_cases(vectors, arguments.users, arguments.seed).items():
            if name not in ("easy", *arguments.sessions):
                continue
            if name == "refitted":
                taught = draw_cases(vectors, max(arguments.users, 300), arguments.seed + 1)["easy"]
                rec, results["refit"] = _refitted(rec, vectors, taught, arguments.refit_steps)
            results["cases"][name] = _one_case(rec, case, store, arguments)
    command.publish(arguments.output, "sessions", results, report.sections(results))
    report.write_plot(arguments.output / "sessions.png", results)
    low = [name for name, case in results["cases"].items() if case["default"]["recall"] < _LEAST_RECALL]
    if arguments.quick and low:
        raise WrongResult(f"recall is under {_LEAST_RECALL} in: {', '.join(low)}")


if __name__ == "__main__":
    command.run(_parser(), _measure)
