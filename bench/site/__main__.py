"""Around the feed: related items and search beside hnswlib, editors' controls, diversity and copies."""

import argparse
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, progress
from bench.helpers.measure import Record
from bench.helpers.workload import FEWEST_ITEMS, STEPS, Workload, draw_histories
from bench.site import controls, copies, lookups, sampling, variety
from pyrec import Recommender
from pyrec.sim.news_world import NewsWorld

_STUDIES = ("lookups", "controls", "sampling", "variety")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.site", description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors` (default: generated)")
    add("--articles", type=Path, metavar="FILE", help="the vectors' texts, as .jsonl.gz, for the study of copies")
    add("--studies", nargs="+", choices=_STUDIES, default=_STUDIES)
    add("--items", type=count_from(2 * FEWEST_ITEMS), metavar="N", help="the first N vectors, or generate N")
    add("--users", type=count_from(10), metavar="N", help="default: 200")
    add("--queries", type=count_from(10), metavar="N", help="default: 500")
    command.add_common_options(parser)
    return parser


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(200, 10), queries=(500, 30))
    rng, everything = np.random.default_rng(arguments.seed), command.catalogue(arguments)
    n_queries = min(arguments.queries, len(everything) // 2)
    unseen, vectors = np.split(rng.permutation(everything), [n_queries])
    tags = controls.draw_tags(vectors, rng)
    progress(f"building on {len(vectors):,} items")
    rec = Recommender(vectors, tags=tags)
    results: Record = {"machine": machine.describe(["hnswlib"]), "source": command.source(arguments)}
    sections = [f"{len(vectors):,} items of dimension {vectors.shape[1]}: {results['source']}"]
    if "lookups" in arguments.studies:
        progress("similar and search")
        indexes = lookups.build_peers(vectors, machine.cores())
        results["lookups"] = lookups.measure_lookups(rec, indexes, vectors, unseen, arguments.seed)
        sections.append(lookups.lookups_table(results["lookups"]))
    workload = Workload.draw(draw_histories(vectors, arguments.users, arguments.history, rng), STEPS, rng)
    if "controls" in arguments.studies:
        progress("controls")
        hiding = Recommender(vectors, tags=tags, hide_copies=True)
        results["controls"] = controls.measure_controls(rec, hiding, tags, workload)
        sections.append(controls.controls_table(results["controls"]))
    if "sampling" in arguments.studies:
        progress("sample")
        world, seeds = NewsWorld(hours=1 if arguments.quick else 24), range(arguments.seed, arguments.seed + 3)
        results["sampling"] = sampling.measure_sampling(rec, workload, world, seeds)
        sections.append(sampling.sampling_table(results["sampling"]))
    if "variety" in arguments.studies:
        progress("diversity")
        results["variety"] = variety.measure_variety(rec, vectors, arguments.users, arguments.seed)
        sections.append(variety.variety_table(results["variety"]))
    if arguments.articles:
        progress("copies")
        words = copies.read_words(arguments.articles)
        results["copies"] = copies.measure_copies(Recommender(everything, hide_copies=True), everything, words)
        sections.append(copies.copies_table(results["copies"]))
    command.publish(arguments.output, "site", results, sections)


if __name__ == "__main__":
    command.run(_parser(), _measure)
