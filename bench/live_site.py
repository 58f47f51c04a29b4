"""The time and the recall of a step on a simulated live site, beside a plain step on the same articles."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, number, progress
from bench.helpers.measure import Record, WrongResult, one_thread, spread, time_workload
from bench.helpers.workload import FEWEST_ITEMS, STEPS, Integers, Vectors, Workload, draw_histories
from pyrec import Recommender

K, SECTIONS, MOST_OF_A_SECTION = 10, 16, 3
VIEWS_FOR_AN_ARTICLE, SECONDS_FOR_A_VIEW = 200, 3
_START, _HALF_LIFE = 1.7e9, 6 * 3600
_CLICK_CHANCE, _ATTENTION = 0.02, 0.8  # of a usual new article in the first place; of each place, over the one above
_CHECKS, _LEAST_RECALL = 200, 0.85


class Site:
    """The last articles are published during the run, and the earlier ones are its archive."""

    def __init__(self, vectors: Vectors, n_views: int, n_regulars: int, rng: np.random.Generator) -> None:
        self.vectors, self.n_old = vectors, len(vectors) - -(-n_views // VIEWS_FOR_AN_ARTICLE)
        centred = vectors - vectors.mean(axis=0)
        self.sections = (centred @ centred[rng.integers(len(vectors), size=SECTIONS)].T).argmax(axis=1).astype(str)
        self.times = _START + (np.arange(len(vectors)) - self.n_old) * VIEWS_FOR_AN_ARTICLE * SECONDS_FOR_A_VIEW
        self.quality = rng.lognormal(size=len(vectors))
        self.histories: Integers = draw_histories(vectors[: self.n_old], n_regulars, "near", rng)
        # Half of the views are by regulars, and the rest by readers who come once.
        is_regular = rng.random(n_views) < 0.5
        self.readers = np.where(is_regular, rng.integers(n_regulars, size=n_views), n_regulars + np.arange(n_views))
        self.draws = rng.random((n_views, K))

    def archive(self) -> Recommender:
        old = slice(self.n_old)
        return Recommender(self.vectors[old], tags=self.sections[old].tolist(), times=self.times[old], hide_copies=True)

    def play(self, rec: Recommender, look: Callable[[int, int, float, list[int]], object] | None = None) -> list[float]:
        """The microseconds of each step. It calls look(view, reader, now, slate) before each update."""
        for user, history in enumerate(self.histories.tolist()):
            rec.add_user(user, history)
        spent: list[float] = []
        clock, attention = time.perf_counter_ns, _ATTENTION ** np.arange(K)
        for view, reader in enumerate(self.readers.tolist()):
            now = _START + view * SECONDS_FOR_A_VIEW
            if view % VIEWS_FOR_AN_ARTICLE == 0:
                item = self.n_old + view // VIEWS_FOR_AN_ARTICLE
                rec.add_items([item], self.vectors[[item]], tags=[str(self.sections[item])], times=[now])
            asked = clock()
            slate = rec.recommend(reader, K, now=now, max_per_tag=MOST_OF_A_SECTION)
            served = clock()
            if look:
                look(view, reader, now, slate)
            youth = 0.03 + 0.5 ** ((now - self.times[slate]) / _HALF_LIFE)
            hits = np.flatnonzero(
                self.draws[view, : len(slate)] < _CLICK_CHANCE * attention[: len(slate)] * youth * self.quality[slate]
            )
            clicked = slate[hits[0]] if len(hits) else None
            answered = clock()
            rec.update(reader, slate, clicked, now)
            spent.append((served - asked + clock() - answered) / 1e3)
        return spent


def _time(site: Site, archive: Recommender) -> Record:
    """Of the second half, when the model has settled."""
    with one_thread():
        spent = site.play(archive.copy())
    return spread(np.array(spent[len(spent) // 2 :]))


def _recall(site: Site, archive: Recommender) -> float:
    """The share of the exact slate that a greedy one holds, in the second half."""
    rec, shares, n_views = archive.copy(), [], len(site.readers)
    rec.exploration = 0

    def check(view: int, reader: int, now: float, slate: list[int]) -> None:
        if view >= n_views // 2 and view % max(n_views // (2 * _CHECKS), 1) == 0:
            exact = rec.recommend(reader, K, exact=True, now=now, max_per_tag=MOST_OF_A_SECTION)
            shares.append(len(set(slate) & set(exact)) / K)

    site.play(rec, check)
    return float(np.mean(shares))


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, views=(80_000, 2000), users=(2000, 40))
    vectors, rng = command.catalogue(arguments), np.random.default_rng(arguments.seed)
    if len(vectors) < FEWEST_ITEMS + arguments.views // VIEWS_FOR_AN_ARTICLE:
        raise ValueError(f"{len(vectors):,} vectors are too few for {arguments.views:,} views")
    results: Record = {"machine": machine.describe(), "items": len(vectors)}
    site = Site(vectors, arguments.views, arguments.users, rng)
    progress("building the archive")
    archive = site.archive()
    progress("timing")
    live = sorted((_time(site, archive) for _ in range(3)), key=lambda times: times["mean"])[1]
    plain = spread(time_workload(archive.copy, Workload.draw(site.histories, STEPS, rng)).step)
    results |= {"live": live, "plain": plain, "recall": _recall(site, archive)}
    rows = [[name, *map(number, results[name].values())] for name in ("live", "plain")]
    note = f"The live step takes {live['mean'] / plain['mean']:.2f} plain ones. Its recall is {results['recall']:.3f}."
    table = command.table(f"A step on {len(vectors):,} items, in µs", ["Step", "Mean", "Median", "p99"], rows, note)
    command.publish(arguments.output, "live_site", results, [table])
    if arguments.quick and results["recall"] < _LEAST_RECALL:
        raise WrongResult(f"recall is under {_LEAST_RECALL}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.live_site", description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors`, oldest first (default: generated)")
    add("--items", type=count_from(FEWEST_ITEMS), metavar="N", help="use only the first N vectors, or generate N")
    add("--views", type=count_from(100), metavar="N", help="default: 80,000")
    add("--users", type=count_from(10), metavar="N", help="the regulars (default: 2,000)")
    add("--seed", type=count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    command.run(parser, _measure)
