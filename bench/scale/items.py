"""The time of a step on a generated catalogue and on a tenth of it, at the same recall."""

import argparse
import math
from functools import cache, partial
from unittest import mock

import _pyrec
import numpy as np

from bench.helpers import command, machine, measure, workload
from bench.helpers.cache import Cache, code_of
from bench.helpers.command import mean_median_p99, progress, table
from bench.helpers.measure import Record, WrongResult, pyrec_recall, time_at, time_workload, variant
from bench.helpers.workload import (
    STEPS,
    Integers,
    Vectors,
    Workload,
    draw_histories,
)
from pyrec import Recommender, sim
from pyrec.core import hnsw
from pyrec.sim import generate_catalogue

EFFORTS = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16)


class _Catalogue:
    """A model, a workload and recalls. The histories and hnswlib's graph outlast changes to the engine."""

    def __init__(self, n_items: int, arguments: argparse.Namespace, kept: Cache) -> None:
        self.kept = kept
        shape = n_items, arguments.dimension, arguments.seed

        @cache
        def vectors() -> Vectors:
            progress(f"generating {n_items:,} items")
            return generate_catalogue(*shape)

        def histories() -> Integers:
            return draw_histories(vectors(), arguments.users, arguments.history, np.random.default_rng(arguments.seed))

        def draft(rows: Vectors) -> np.ndarray:
            return kept.array("links", (items_key, code_of(hnsw)), lambda: hnsw.bottom_layer(rows))

        items_key = shape, code_of(sim.catalogue)
        users_key = items_key, arguments.users, arguments.history, code_of(workload)
        model_key = items_key, code_of(hnsw, _pyrec)
        rng = np.random.default_rng([arguments.seed, 1])
        self.workload = Workload.draw(kept.array("histories", users_key, histories), STEPS, rng)
        self.checked = self.workload.sample(arguments.checks)
        self._recall_key = model_key, users_key, arguments.checks, code_of(measure)
        if not (model := kept.path("model.pyrec", model_key)).exists():
            with mock.patch("pyrec.recommender.bottom_layer", draft):
                Recommender(vectors()).save(model)
            progress(f"built {n_items:,} items")
        vectors.cache_clear()
        self.rec = Recommender.load(model)

    def recall(self, effort: float) -> float:
        compute = partial(pyrec_recall, self.rec, self.workload, self.checked, effort=effort)
        return self.kept.record("recall", (self._recall_key, effort), compute)


def _one_catalogue(n_items: int, arguments: argparse.Namespace, kept: Cache) -> Record:
    catalogue, target = _Catalogue(n_items, arguments, kept), arguments.recall
    points: list[Record] = []
    at = min(range(len(EFFORTS)), key=lambda i: abs(math.log(EFFORTS[i] / catalogue.rec.effort)))
    # Walk from the default effort until the recall is bracketed.
    while 0 <= at < len(EFFORTS) and len({point["recall"] >= target for point in points}) < 2:
        recall = catalogue.recall(EFFORTS[at])
        points.append({"effort": EFFORTS[at], "recall": recall})
        progress(f"effort {EFFORTS[at]:g}: recall {recall:.3f}")
        at += -1 if recall >= target else 1
    points.sort(key=lambda point: point["effort"])
    if arguments.prepare:
        return {}
    for point in points:
        point |= time_workload(partial(variant, catalogue.rec, effort=point["effort"]), catalogue.workload).summary()
    curve = [(point["recall"], point["step"]["mean"]) for point in points]
    return {"items": n_items, "points": points, "step_at_recall": time_at(curve, target)}


def measure_items(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, items=(2_000_000, 8000), dimension=(384, 64), users=(2000, 60), checks=(600, 120))
    if not 0 < arguments.recall <= 1:
        raise ValueError(f"--recall must be above 0 and at most 1, not {arguments.recall}")
    if (needed := 2 * 4 * arguments.items * arguments.dimension) > machine.available_bytes():
        raise ValueError(f"{arguments.items:,} items need about {needed / 1e9:.0f} GB, which is more than is available")
    results: Record = {"machine": machine.describe()}
    results |= {name: getattr(arguments, name) for name in ("dimension", "users", "history", "checks", "recall")}
    with command.open_cache(arguments) as kept:
        runs = [_one_catalogue(n_items, arguments, kept) for n_items in (arguments.items // 10, arguments.items)]
    if arguments.prepare:
        return
    small, large = results["runs"] = runs
    rows = [
        [f"{run['items']:,}", f"{point['effort']:g}", f"{point['recall']:.3f}", mean_median_p99(point["step"])]
        for run in results["runs"]
        for point in run["points"]
    ]
    notes = [_conclusion(run, arguments.recall) for run in results["runs"]]
    reached = small["step_at_recall"] and large["step_at_recall"]
    results["ratio"] = large["step_at_recall"] / small["step_at_recall"] if reached else None
    if reached:
        notes.append(f"Ten times the catalogue takes {results['ratio']:.2f} times as long.")
    title = f"Generated items of {arguments.dimension} dimensions"
    text = table(title, ["Items", "Effort", "Recall", "Step, µs: mean / median / p99"], rows, *notes)
    command.publish(arguments.output, "scale-items", results, [text])
    if arguments.quick and not reached:
        raise WrongResult(f"no effort reaches recall {arguments.recall}")


def _conclusion(run: Record, recall: float) -> str:
    start = f"{run['items']:,} items:"
    if run["step_at_recall"] is None:
        return f"{start} no effort reaches recall {recall:.2f}."
    how = "the least effort is already above it" if run["points"][0]["recall"] >= recall else "interpolated"
    return f"{start} {run['step_at_recall']:.1f} µs at recall {recall:.2f} ({how})."
