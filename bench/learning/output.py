"""The benchmark's results as text, JSON and a plot."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

from bench.learning.runs import Run
from pyrec.base.files import replacing
from pyrec.report import plots, tables
from pyrec.report.results import GROUPS, PYREC, Estimate


def summary(name: str, run: Run) -> str:
    results = run.results
    parts = [f"## {name}: {run.description}", tables.lengths_table(results)]
    if results.ablations:
        parts.append(tables.ablations_table(results))
    return "\n\n".join([*parts, f"{results.steps_spent:,} environment steps, {run.cpu_seconds:.0f} s of CPU.\n"])


def write_json(path: Path, runs: Mapping[str, Run]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({name: _record(run) for name, run in runs.items()}, indent=1) + "\n")


def write_plot(path: Path, runs: Mapping[str, Run]) -> None:
    figure = Figure((plots.SIZE[0] + 1, plots.SIZE[1] * len(runs)), layout="constrained")
    for row, (name, run) in zip(figure.subfigures(len(runs), squeeze=False).flat, runs.items(), strict=True):
        plots.draw_learning_curves(row, run.results, name)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=110)


def _record(run: Run) -> dict[str, object]:
    results, whole = run.results, run.results.compared(PYREC)
    return {
        "description": run.description,
        "plan": asdict(results.plan),
        "environment_steps": results.steps_spent,
        "cpu_seconds": run.cpu_seconds,
        "policies": {
            policy: [
                {"training_steps": steps, "share_cut": results.share_cut(lengths)}
                | {group: _numbers(results.mean(lengths, group)) for group in GROUPS}
                for steps, lengths in sorted(curve.items())
            ]
            for policy, curve in results.curves.items()
        },
        "ablations": {
            name: {
                group: _numbers(results.mean(lengths, group))
                | {"change": _numbers(results.gain(lengths, whole, group))}
                for group in GROUPS
            }
            for name, lengths in results.ablations.items()
        },
    }


def _numbers(estimate: Estimate) -> dict[str, object]:
    return {key: None if math.isnan(value) else value for key, value in asdict(estimate).items()}
