"""Set pyrec beside "most read" and co-reading on prepared news logs, and in the simulated news world."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, number, progress, table
from bench.helpers.measure import Record, time_workload
from bench.helpers.terms import add_ablations_option, chosen_ablations
from bench.helpers.workload import FEWEST_ITEMS, STEPS, Workload, draw_histories
from bench.news import runs
from bench.news.logs import read_prepared, simulated_log
from pyrec import Recommender
from pyrec.sim import NewsWorld


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.news", description=__doc__)
    add = parser.add_argument
    add("logs", nargs="*", type=Path, metavar="FOLDER", help="prepared logs (default: a simulated one)")
    add("--refits", type=count_from(0), metavar="N", help="in a log (default: 8)")
    add_ablations_option(parser)
    add("--worlds", type=count_from(0), metavar="N", help="seeds of the simulated world (default: 3)")
    add("--vectors", type=Path, metavar="FILE", help="for the plain step, as in bench.speed (default: generated)")
    add("--items", type=count_from(FEWEST_ITEMS), metavar="N", help="for the plain step, as in bench.speed")
    command.add_common_options(parser)
    return parser


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, refits=(8, 1), worlds=(3, 1))
    world = NewsWorld(hours=2) if arguments.quick else NewsWorld()
    results: Record = {"machine": machine.describe(), "logs": []}
    logs = [(folder.resolve().name, read_prepared(folder)) for folder in arguments.logs]

    progress("building the plain benchmark's catalogue")
    vectors, rng = command.catalogue(arguments), np.random.default_rng(arguments.seed)
    histories = draw_histories(vectors, 40 if arguments.quick else 2000, arguments.history, rng)
    plain, workload = Recommender(vectors), Workload.draw(histories, STEPS, rng)
    results["plain"] = {"source": command.source(arguments), "items": len(vectors)}
    for name, log in logs or [("simulated", simulated_log(world, arguments.seed))]:
        progress(name)
        methods = runs.log_figures(log, arguments.refits, chosen_ablations(arguments))
        # Back to back, since a machine's speed drifts.
        steps = {"step": runs.step_time(log), "plain_step": float(time_workload(plain.copy, workload).step.mean())}
        results["logs"].append({"name": name, "events": len(log.events), "methods": methods} | steps)
    if seeds := range(arguments.seed, arguments.seed + arguments.worlds):
        results["world"] = runs.world_figures(world, seeds, chosen_ablations(arguments))
    command.publish(arguments.output, "news", results, _sections(results))


def _sections(results: Record) -> Iterator[str]:
    logs = results["logs"]
    columns = {
        f"{log['name']}: {title}": [row[figure] for row in log["methods"].values()]
        for log in logs
        for title, figure in ((f"hit@{runs.K}", "hit_rate"), ("AUC", "auc"))
    }
    cells = {title: [f"{value:.3f}" for value in values] for title, values in columns.items() if None not in values}
    yield table(
        "The second half of each log", ["Method", *cells], zip(logs[0]["methods"], *cells.values(), strict=True)
    )

    def times(log: Record) -> list[str]:
        whole = next(row["seconds"] for row in log["methods"].values() if "seconds" in row)
        figures = log["step"], log["plain_step"], log["step"] / log["plain_step"], whole
        return [log["name"], f"{log['events']:,}", *map(number, figures)]

    yield table(
        "Time",
        ["Log", "Events", "Step, µs", "Plain step, µs", "Ratio", "pyrec's first row, s"],
        map(times, logs),
        "The plain step is bench.speed's, on {items:,} vectors ({source}).".format(**results["plain"]),
    )
    if world := results.get("world"):
        most_read = np.mean(world["Most read, at its best"])
        rows = [
            [
                name,
                f"{np.mean(rates):.3f}",
                f"{min(rates):.3f} to {max(rates):.3f}",
                f"{np.mean(rates) / most_read:.2f}",
            ]
            for name, rates in world.items()
        ]
        yield table("The simulated news world", ["Policy", "Click rate", "Over the seeds", "Against most read"], rows)


if __name__ == "__main__":
    command.run(_parser(), _measure)
