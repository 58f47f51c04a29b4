"""Accuracy, time and memory of `pyrec graph`, each run in a process of its own.

python -m bench.graph FOLDER...    data set folders, or .npz files of graphs
python -m bench.graph --generated  200,000 nodes and 10 million edges
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from bench.helpers import command, machine
from bench.helpers.graph_data import generated, stored, write_folder
from bench.helpers.measure import Record, WrongResult

OPTIONAL = {"lightgbm": "lightgbm", "sklearn": "scikit-learn"}  # the module and the package of each optional learner


def run_once(folder: Path, budget: float, seed: int, scratch: Path) -> Record:
    output = scratch / "predictions"
    options = ["--output", str(output), "--time-budget", str(budget), "--seed", str(seed)]
    started = time.monotonic()
    with (scratch / "report").open("w") as report:
        process = subprocess.Popen([sys.executable, "-m", "pyrec.run", "graph", str(folder), *options], stdout=report)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise WrongResult(f"pyrec graph failed on {folder}")
    answers = pd.read_csv(folder / "test_label.tsv", sep="\t", index_col=0).iloc[:, 0]
    ids = [int(word) for word in (folder / "train.data/test_node_id.txt").read_text().split() if word.isdigit()]
    return {
        "accuracy": 100 * float(np.mean(pd.read_csv(output)["label"].to_numpy() == answers.loc[ids].to_numpy())),
        "commonest": 100 * float(answers.value_counts(normalize=True).max()),
        "seconds": seconds,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss / 1024,
        "report": (scratch / "report").read_text(),
    }


def write_generated(n_nodes: int, n_edges: int, folder: Path) -> None:
    write_folder(generated(n_nodes, n_edges), folder)


def write_stored(path: Path, folder: Path) -> None:
    write_folder(stored(path), folder)


def folders(arguments: argparse.Namespace, scratch: Path) -> dict[str, Path]:
    """Written by other processes, since a child's peak memory starts from its parent's."""
    found = {}
    for number, path in enumerate(arguments.graphs):
        name = str(path) if path.stem in found else path.stem
        found[name] = path if path.is_dir() else scratch / str(number)
        if not path.is_dir():
            machine.in_fresh_process(write_stored, path, found[name])
    if arguments.generated or arguments.quick:
        n_nodes, n_edges = (500, 10_000) if arguments.quick else (arguments.nodes, arguments.edges)
        machine.in_fresh_process(write_generated, n_nodes, n_edges, scratch / "generated")
        found[f"generated, {n_nodes:,} nodes, {n_edges:,} edges"] = scratch / "generated"
    if not found:
        raise ValueError("name some graphs, or give --generated or --quick")
    return found


def measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, seeds=(1 if arguments.generated else 3, 1))
    described = machine.describe(["scipy", *(name for module, name in OPTIONAL.items() if find_spec(module))])
    records, rows = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in folders(arguments, Path(scratch)).items():
            for budget in arguments.budgets or [200 if arguments.generated else 10 if arguments.quick else 20]:
                command.progress(f"{name}, {budget:g} s")
                runs = [run_once(folder, budget, seed, Path(scratch)) for seed in range(arguments.seeds)]
                records.append({"graph": name, "budget": budget, "runs": runs})
                scores = [run["accuracy"] for run in runs]
                if arguments.quick and min(scores) <= runs[0]["commonest"]:
                    raise WrongResult(f"{name}: no better than guessing the commonest class")
                accuracy = [f"{np.mean(scores):.1f}", f"{min(scores):.1f} to {max(scores):.1f}"]
                cost = [f"{max(run['seconds'] for run in runs):.1f}", f"{max(run['megabytes'] for run in runs):,.0f}"]
                cost.insert(1, f"{np.mean([run['cpu_seconds'] for run in runs]):.1f}")
                rows.append([name, f"{budget:g}", *accuracy, *cost])
    header = ["Graph", "Budget, s", "Test accuracy, %", f"Range, {arguments.seeds} seed(s)"]
    header += ["Longest, s", "Mean CPU, s", "Peak, MB"]
    section = command.table("Node classification", header, rows, "Times are of the whole process.")
    command.publish(arguments.output, "graph", {"machine": described, "results": records}, [section])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("graphs", nargs="*", type=Path, metavar="FOLDER")
    add("--generated", action="store_true")
    add("--nodes", type=command.count_from(100), default=200_000, metavar="N")
    add("--edges", type=command.count_from(0), default=10_000_000, metavar="N")
    add("--budgets", nargs="+", type=float, metavar="S", help="default: 20, or 200 with --generated")
    add("--seeds", type=command.count_from(1), metavar="N", help="default: 3, or 1 with --generated")
    command.add_output_options(parser)
    command.run(parser, measure)


if __name__ == "__main__":
    main()
