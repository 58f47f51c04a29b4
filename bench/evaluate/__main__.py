"""Check `pyrec evaluate` against an oracle's click rates in the simulated news world."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from bench.evaluate.runs import Run, logged_run
from bench.helpers import command, machine
from bench.helpers.command import count_from, progress, table
from bench.helpers.measure import Record, WrongResult
from pyrec.evaluate import evaluate
from pyrec.sim import Cascade, NewsWorld, Threshold

WORLDS = {
    "usual": NewsWorld(),
    "rare-clicks": NewsWorld(bar=6),
    "cascade": NewsWorld(choice=Cascade(0.7), bar=4.5),
    "threshold": NewsWorld(choice=Threshold(position_bias=0.3), quality=1.5, sharpness=1),
}
ESTIMATORS = {"ips": "IPS", "snips": "Self-normalised", "dr": "Doubly robust"}
APART = 1.2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.evaluate", description=__doc__)
    add = parser.add_argument
    add("--world", choices=WORLDS, default="usual")
    add("--runs", type=count_from(0), metavar="N", help="for coverage (default: 100)")
    add("--hours", type=count_from(1), metavar="N", help="of each of those runs (default: 3)")
    add("--long-runs", type=count_from(0), metavar="N", help="for ranking (default: 3)")
    add("--long-hours", type=count_from(1), metavar="N", help="default: 96, for about 100,000 slates")
    add("--exploration", type=float, metavar="X", help="of the logging policy (default: pyrec's)")
    add("--seed", type=count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    return parser


def _figures(run: Run) -> Record:
    policies = {
        name: {"oracle": run.oracle_rates[name], "told": estimate.can_tell, "support": estimate.support}
        | {field: getattr(estimate, field) for field in ESTIMATORS}
        for name, estimate in run.estimates().items()
    }
    return {"slates": len(run.records), "policies": policies}


def _check_shortcut(run: Run) -> None:
    """The runs keep the policies' picks as they go. The public function must find the same from the log alone."""
    public, short = evaluate(run.records, **run.articles).estimates, run.estimates()
    for name in public:
        if not np.allclose(public[name].dr, short[name].dr, rtol=0.01):
            raise WrongResult(f"evaluate gives {public[name].dr} for {name}, and the benchmark {short[name].dr}")


def _rows(runs: list[Record]) -> Iterator[list[str]]:
    for name in runs[0]["policies"]:
        found = [run["policies"][name] for run in runs]
        truth, (value, low, high) = np.mean([each["oracle"] for each in found]), np.mean([e["dr"] for e in found], 0)
        told = [each for each in found if each["told"]]
        covered = [sum(each[field][1] <= each["oracle"] <= each[field][2] for each in told) for field in ESTIMATORS]
        support = np.mean([each["support"] for each in found])
        figures = (f"{figure:.3f}" for figure in (truth, value, high - low))
        yield [name, *figures, f"{support:.0%}", str(len(told)), *map(str, covered)]


def _ranking(runs: list[Record]) -> str:
    pairs = [
        (better, worse)
        for run in runs
        for better, worse in permutations(run["policies"].values(), 2)
        if better["oracle"] >= APART * worse["oracle"]
    ]
    right = (f"{title} {sum(a[field][0] > b[field][0] for a, b in pairs)}" for field, title in ESTIMATORS.items())
    return f"Ranked rightly, of {len(pairs)} pairs at least {APART - 1:.0%} apart, told or not: {', '.join(right)}."


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, runs=(100, 2), hours=(3, 1), long_runs=(3, 1), long_hours=(96, 2))
    world, sections = WORLDS[arguments.world], []
    results: Record = {"machine": machine.describe(), "world": arguments.world}
    _check_shortcut(logged_run(replace(world, hours=1), arguments.seed, arguments.exploration))
    header = [
        "Policy",
        "Oracle",
        "Doubly robust",
        "Width",
        "Support",
        "Told",
        *(f"{e} covers" for e in ESTIMATORS.values()),
    ]
    sizes = {"short": (arguments.runs, arguments.hours), "long": (arguments.long_runs, arguments.long_hours)}
    for name, (count, hours) in sizes.items():
        if count:
            progress(f"{count} runs of {hours} hours")
            seeds, site = range(arguments.seed, arguments.seed + count), replace(world, hours=hours)
            runs = results[name] = [_figures(logged_run(site, seed, arguments.exploration)) for seed in seeds]
            title = f"{count} simulated runs of {np.mean([run['slates'] for run in runs]):,.0f} slates"
            note = "Coverage is among the runs told: those with no verdict of 'cannot tell'."
            sections.append(table(title, header, _rows(runs), note, _ranking(runs)))
    command.publish(arguments.output, "evaluate", results, sections)


if __name__ == "__main__":
    command.run(_parser(), _measure)
