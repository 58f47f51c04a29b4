"""`pyrec label` beside logistic regression on the vectors alone, when few categories are known.

python -m bench.label VECTORS.npz [--articles ARTICLES]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bench import command, machine
from bench.measure import Record, WrongResult
from bench.workload import Vectors, read_vectors
from pyrec.graph.catalogue import classify_vectors
from pyrec.tables import read_table

STRENGTHS = (0.3, 1, 3, 10, 30, 100)  # scikit-learn's C


def logistic_regression(vectors: Vectors, labels: np.ndarray, unknown: Vectors, strength: float) -> np.ndarray:
    wanted = np.eye(labels.max() + 1, dtype=np.float32)[labels]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(-1, wanted.shape[1])
        logs = log_softmax(vectors @ table[1:].astype(np.float32) + table[0], axis=1)
        errors = (np.exp(logs) - wanted).astype(np.float32)
        gradient = np.vstack([errors.sum(axis=0), vectors.T @ errors + table[1:] / strength])
        return np.square(table[1:]).sum() / (2 * strength) - (wanted * logs).sum(), gradient.ravel()

    start = np.zeros((vectors.shape[1] + 1) * wanted.shape[1])
    table = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x.reshape(-1, wanted.shape[1])
    return (unknown @ table[1:].astype(np.float32) + table[0]).argmax(axis=1)


def catalogue(arguments: argparse.Namespace) -> tuple[Vectors, np.ndarray]:
    if arguments.quick:
        random = np.random.default_rng(0)
        labels = random.integers(4, size=1500)
        return (random.normal(size=(4, 16))[labels] + random.normal(size=(1500, 16))).astype(np.float32), labels
    if arguments.vectors is None:
        raise ValueError("name a file of vectors, or give --quick")
    if arguments.articles:
        table = read_table(arguments.articles)
        categories = table.frame[table.column("category")].to_numpy()
    else:
        with np.load(arguments.vectors) as arrays:
            if "category" not in arrays:
                raise ValueError(f"{arguments.vectors} has no array named category; give --articles")
            categories = arrays["category"]
    return read_vectors(arguments.vectors), np.unique(categories, return_inverse=True)[1]


def compare(vectors: Vectors, labels: np.ndarray, budget: float, seed: int) -> Record:
    known = np.random.default_rng(seed).permutation(len(labels)) < 0.05 * len(labels)
    started = time.monotonic()
    model = classify_vectors(vectors, np.where(known, labels, -1), budget, seed)
    seconds = time.monotonic() - started
    truth = labels[~known]
    baselines = [logistic_regression(vectors[known], labels[known], vectors[~known], c) for c in STRENGTHS]
    return {
        "pyrec": 100 * np.mean(model.probabilities.argmax(axis=1) == truth),
        "confidence": 100 * float(model.probabilities.max(axis=1).mean()),
        "default": 100 * np.mean(baselines[STRENGTHS.index(1)] == truth),
        "best": 100 * max(np.mean(predicted == truth) for predicted in baselines),
        "seconds": seconds,
        "report": str(model.report),
    }


def measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, seeds=(3, 1))
    described = machine.describe(["scipy"])
    vectors, labels = catalogue(arguments)
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    runs = [compare(vectors, labels, arguments.time_budget, seed) for seed in range(arguments.seeds)]
    if arguments.quick and runs[0]["pyrec"] < runs[0]["default"] - 5:
        raise WrongResult("far worse than logistic regression")
    columns = {
        "pyrec": "pyrec, %",
        "confidence": "Mean confidence, %",
        "default": "Logistic, C=1",
        "best": "Logistic, best C in hindsight",
        "seconds": "pyrec, s",
    }
    rows = [[str(seed), *(f"{run[key]:.1f}" for key in columns)] for seed, run in enumerate(runs)]
    title = f"Accuracy with 5% of {len(labels):,} {'generated ' * arguments.quick}categories known"
    section = command.table(title, ["Seed", *columns.values()], rows)
    command.publish(arguments.output, "label", {"machine": described, "results": runs}, [section])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, metavar="VECTORS.npz", help="arrays named vectors and category")
    add("--articles", type=Path, help="a table with a category for each vector, in place of the array")
    add("--time-budget", type=float, default=60, metavar="S")
    add("--seeds", type=command.count_from(1), metavar="N", help="default: 3")
    command.add_output_options(parser)
    command.run(parser, measure)


if __name__ == "__main__":
    main()
