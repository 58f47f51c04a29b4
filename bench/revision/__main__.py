"""Checks whether another revision gives the same slates as this checkout, and times a step of each in turns."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from bench.helpers import command, machine
from bench.helpers.workload import STEPS, Workload, draw_histories

# Vectors of up to 128 dimensions take another path through the search.
RUNS = [(width, repeat) for width in (None, 64) for repeat in ("never", "learn")]


class Worker(subprocess.Popen[str]):
    def __init__(self, folder: Path, job: Path) -> None:
        path = os.pathsep.join([str(folder.resolve()), *filter(None, [os.environ.get("PYTHONPATH")])])
        script = Path(__file__).with_name("worker.py")
        pipe = subprocess.PIPE
        super().__init__(
            [sys.executable, script, job], stdin=pipe, stdout=pipe, text=True, env=os.environ | {"PYTHONPATH": path}
        )

    def ask(self, *words: object) -> Any:
        print(json.dumps(words), file=self.stdin, flush=True)
        if not (self.stdout and (line := self.stdout.readline())):
            raise ValueError("a revision stopped with the error above")
        return json.loads(line)


def measure(arguments: argparse.Namespace) -> None:
    if not (arguments.other / "pyrec").is_dir():
        raise ValueError(
            f"{arguments.other} holds no pyrec; fill it with: pip install --no-deps --target FOLDER CHECKOUT"
        )
    command.fill_sizes(arguments, calls=(100_000, 400), users=(2000, 20), turns=(15, 1))
    vectors, rng = command.catalogue(arguments), np.random.default_rng(arguments.seed)
    workload = Workload.draw(draw_histories(vectors, arguments.users, arguments.history, rng), STEPS, rng)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        job = Path(scratch, "job.npz")
        np.savez(job, vectors=vectors, histories=workload.histories, users=workload.users, positions=workload.positions)
        workers = [stack.enter_context(Worker(folder, job)) for folder in (Path(__file__).parents[2], arguments.other)]
        same = []
        for run in RUNS if arguments.calls else ():
            ours, theirs = (worker.ask("calls", *run, arguments.calls // len(RUNS)) for worker in workers)
            same += [one == other for one, other in zip(ours, theirs, strict=False)]
        times = np.array([[worker.ask("time") for worker in workers] for _ in range(arguments.turns + 1)])[1:]
    (this, other), ratio = np.median(times, axis=0), float(np.median(times[:, 0] / times[:, 1]))
    results = {"machine": machine.describe(), "results": len(same), "same": sum(same), "times": times.tolist()}
    header = ["Results alike", "Step here, µs", "Step there, µs", "Median ratio"]
    row = [f"{sum(same):,} of {len(same):,}", command.number(this), command.number(other), f"{ratio:.3f}"]
    command.publish(arguments.output, "revision", results, [command.table("Beside another revision", header, [row])])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.revision", description=__doc__)
    parser.add_argument("other", type=Path, help="a folder from: pip install --no-deps --target FOLDER CHECKOUT")
    parser.add_argument("vectors", type=Path, nargs="?", help="a .npy or .npz file; by default, generated ones")
    for name, least in ("items", 500), ("calls", 0), ("users", 1), ("turns", 1):
        parser.add_argument(f"--{name}", type=command.count_from(least), metavar="N")
    command.add_common_options(parser)
    command.run(parser, measure)
