"""The time of a slate and an update for pyrec and for vector search libraries, each tuned to the same recall."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, progress
from bench.helpers.measure import Record, WrongResult
from bench.helpers.peers import PEERS
from bench.helpers.workload import FEWEST_ITEMS, STEPS
from bench.speed import footprint, pyrec_runs, tables, turns, verdict
from bench.speed.peer_runs import PeerRuns
from bench.speed.store import Store
from bench.speed.study import Study
from pyrec import Recommender
from pyrec.base.extras import require

_EFFORTS, _QUICK_EFFORTS = (0.5, 0.7, 1.4, 2, 4, 8), (0.5, 4)
_QUICK_SECONDS_SCALE = 0.02


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors` (default: generated)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: all")
    add("--efforts", nargs="*", type=float, metavar="X", help="pyrec's, beside its default")
    add("--items", type=count_from(FEWEST_ITEMS), metavar="N", help="use only the first N vectors, or generate N")
    add("--users", type=count_from(10), metavar="N", help="default: 2,000")
    add("--checks", type=count_from(40), metavar="N", help="steps on which recall is measured (default: 2,000)")
    add("--build-threads", type=count_from(1), default=machine.cores(), metavar="N", help="default: all cores")
    command.add_cache_options(parser, "the peers' indexes and tuned settings")
    command.add_common_options(parser)
    return parser


def _measure_pyrec(arguments: argparse.Namespace, study: Study, scratch: Path) -> tuple[Recommender, Record]:
    progress("building pyrec")
    vectors_file, model_file = scratch / "vectors.npy", scratch / "model.pyrec"
    np.save(vectors_file, study.vectors)
    threads = arguments.build_threads
    built = machine.in_fresh_process(
        footprint.build_pyrec, vectors_file, model_file, threads, PYREC_THREADS=str(threads)
    )
    loaded = machine.in_fresh_process(footprint.load, None, model_file, *study.vectors.shape)
    rec = Recommender.load(model_file)
    efforts = list(pyrec_runs.efforts(rec, study, arguments.efforts))
    progress("pyrec's SIMD levels and batch calls")
    return rec, {
        "pyrec": efforts,
        "exact_recall": pyrec_runs.exact_recall(rec, study.usual),
        "levels": pyrec_runs.levels(model_file, study.usual),
        "batches": pyrec_runs.batches(rec, study.usual.histories),
        "footprints": [{"system": "pyrec", "setting": ""} | built | loaded],
    }


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(2000, 40), checks=(2000, 80))
    if arguments.efforts is None:
        arguments.efforts = _QUICK_EFFORTS if arguments.quick else _EFFORTS
    for effort in arguments.efforts:
        Recommender([[1.0]]).effort = effort  # refuse a bad one before the long work
    peers = [peer for key, peer in PEERS.items() if key in arguments.peers]
    for module in ("matplotlib", "threadpoolctl", *(peer.module for peer in peers)):
        require(module, "bench")
    from bench.speed.plot import write_plot

    results: Record = {"machine": machine.describe(["hnswlib", *(peer.package for peer in peers)])}
    study = Study.draw(
        command.catalogue(arguments), arguments.users, arguments.history, arguments.checks, arguments.seed
    )
    results["workload"] = {
        "source": command.source(arguments),
        "items": len(study.vectors),
        "dimension": study.vectors.shape[1],
        "steps": STEPS,
    } | {name: getattr(arguments, name) for name in ("users", "history", "checks", "seed", "quick")}
    peers = [peer for peer in peers if peer.least_dimension <= study.vectors.shape[1]]
    with command.open_cache(arguments) as cache, tempfile.TemporaryDirectory() as scratch:
        store = Store(cache, study.vectors, arguments.build_threads)
        runs = PeerRuns(store, study, _QUICK_SECONDS_SCALE if arguments.quick else 1)
        for peer in peers:
            runs.plan(peer)
            store.unload()
        if arguments.prepare:
            return
        rec, figures = _measure_pyrec(arguments, study, Path(scratch))
        results |= figures
        results["peers"] = [row for peer in peers for row in runs.rows(peer)]
        progress("timing pyrec and the tuned peers in turns")
        rivals = [entrant for peer in peers for entrant in turns.peer_entrants(runs, peer, results["peers"])]
        turns.retime(turns.own_entrants(rec, results["pyrec"]), rivals, study.usual)
        store.unload()
        progress("loading the peers' indexes")
        results["footprints"] += [row for peer in peers for row in runs.footprints(peer)]
    results["ratios"] = verdict.ratios(results)
    command.publish(arguments.output, "speed", results, tables.sections(results))
    write_plot(arguments.output / "speed.png", results)
    if faults := list(verdict.faults(results, check_recall=arguments.quick)):
        raise WrongResult("Wrong results: " + "; ".join(faults))


if __name__ == "__main__":
    command.run(_parser(), _measure)
