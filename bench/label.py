"""`pyrec label` beside plain baselines: from names, as clusters, and from few labels.

python -m bench.label VECTORS.npz [--articles ARTICLES]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import log_softmax

from bench.helpers import command, machine
from bench.helpers.measure import Record, WrongResult
from bench.helpers.workload import Vectors, unit_vectors
from pyrec.base.vectors import unit_rows
from pyrec.commands.options import names as name_list
from pyrec.label.examples import classify_space
from pyrec.label.names import name_vectors
from pyrec.label.prototypes import Space, from_names
from pyrec.label.subjects import find_subjects
from pyrec.tables import read_table
from pyrec.text.embedding import cached_vectors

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


def catalogue(arguments: argparse.Namespace) -> tuple[Vectors, np.ndarray, list[str]]:
    """Vectors, their classes, and the classes' names, which generated ones lack."""
    random = np.random.default_rng(0)
    if arguments.quick:
        labels = random.integers(4, size=1500)
        return (random.normal(size=(4, 16))[labels] + random.normal(size=(1500, 16))).astype(np.float32), labels, []
    if arguments.vectors is None:
        raise ValueError("name a file of vectors, or give --quick")
    if arguments.articles:
        table = read_table(arguments.articles)
        categories = table.frame[table.column("category")].to_numpy()
    else:
        with np.load(arguments.vectors) as arrays:
            if "category" not in arrays or "category_names" not in arrays:
                raise ValueError(f"{arguments.vectors} lacks the arrays category and category_names; give --articles")
            categories = arrays["category_names"][arrays["category"]]
    if unknown := set(arguments.only or ()) - set(categories):
        raise ValueError(f"no article has the category {min(unknown)}")
    rows = np.flatnonzero(np.isin(categories, arguments.only or np.unique(categories)))
    rows = np.sort(random.permutation(rows)[: arguments.items])
    names, labels = np.unique(categories[rows], return_inverse=True)
    return unit_vectors(arguments.vectors)[rows], labels, names.tolist()


def without_labels(space: Space, labels: np.ndarray, names: list[str], draws: int) -> Iterator[Record]:
    n_classes = labels.max() + 1
    if names:
        anchors, anything = name_vectors(names)
        bare = space.vectors @ cached_vectors(names, progress=False).T
        yield result("Names", [from_names(space, anchors).argmax(axis=1) == labels], [bare.argmax(axis=1) == labels])
        ours, theirs = [], []
        for draw in range(draws):
            named = np.random.default_rng(draw).permutation(n_classes)[: (n_classes + 1) // 2]
            truth = np.where(np.isin(labels, named), labels, -1)
            ours.append(np.append(named, -1)[from_names(space, anchors[named], anything).argmax(axis=1)] == truth)
            theirs.append(named[bare[:, named].argmax(axis=1)] == truth)
        yield result("Half the names, with --other", ours, theirs)
    matches = []
    for draw in range(draws):
        subjects = find_subjects(space, n_classes, draw).argmax(axis=1)
        overlaps = np.zeros((n_classes, n_classes))
        np.add.at(overlaps, (subjects, labels), 1)
        matches.append(linear_sum_assignment(overlaps, maximize=True)[1][subjects] == labels)
    yield result(
        "Clusters, matched to the categories", matches, [labels == np.bincount(labels).argmax()], "one cluster"
    )


def with_labels(space: Space, labels: np.ndarray, task: str, draws: list[np.ndarray], budget: float) -> Record:
    """Each draw has the rows whose labels are known."""
    ours, centroid, logistic = [], [], []
    for seed, rows in enumerate(draws):
        known = np.isin(np.arange(len(labels)), rows)
        classes, given = np.unique(labels[known], return_inverse=True)
        shown = np.full(len(labels), -1)
        shown[known] = given
        examples, unknown, truth = space.vectors[known], space.vectors[~known], labels[~known]
        ours.append(classes[classify_space(space, shown, budget, seed)[0].argmax(axis=1)] == truth)
        centres = np.eye(len(classes))[given].T @ examples
        centroid.append(classes[(unknown @ unit_rows(centres).T).argmax(axis=1)] == truth)
        logistic.append(
            max((classes[logistic_regression(examples, given, unknown, c)] == truth for c in STRENGTHS), key=np.mean)
        )
    return result(task, ours, centroid, "nearest centroid") | {"logistic": 100 * float(np.mean(logistic))}


def result(task: str, ours: list[np.ndarray], theirs: list[np.ndarray], baseline: str = "nearest name") -> Record:
    """From which articles each draw got right."""
    scores, baselines = (100 * np.mean(hits, axis=1) for hits in (ours, theirs))
    return {
        "task": task,
        "pyrec": scores.mean(),
        "baseline": baseline,
        "theirs": baselines.mean(),
        "won": f"{np.sum(scores > baselines)} of {len(scores)}",
    }


def draw_rows(labels: np.ndarray, counts: list[int], seed: int) -> np.ndarray:
    """`counts` of the classes' rows, dealt to the classes at random."""
    random = np.random.default_rng(seed)
    dealt = enumerate(random.permutation(counts))
    return np.concatenate([random.permutation(np.flatnonzero(labels == label))[:count] for label, count in dealt])


def measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, seeds=(3, 1), draws=(10, 2), time_budget=(60, 3))
    described = machine.describe(["scipy", "scikit-learn"])
    vectors, labels, names = catalogue(arguments)
    n, n_classes, seeds = len(labels), labels.max() + 1, range(arguments.seeds)
    space = Space.of(vectors, n_classes)
    tasks = {
        f"{count} of each labelled": [draw_rows(labels, [count] * n_classes, draw) for draw in range(arguments.draws)]
        for count in (1, 2, 5)
    }
    if not arguments.quick:
        uneven = [1] + [30] * (n_classes - 1)
        tasks["1 of one, 30 of the others"] = [draw_rows(labels, uneven, seed) for seed in seeds]
    tasks["5% labelled"] = [np.random.default_rng(seed).permutation(n)[: n // 20] for seed in seeds]
    runs = list(without_labels(space, labels, names, arguments.draws))
    runs += [with_labels(space, labels, task, draws, arguments.time_budget) for task, draws in tasks.items()]
    if arguments.quick and any(run["pyrec"] < max(run["theirs"], run.get("logistic", 0)) - 5 for run in runs):
        raise WrongResult("far worse than a baseline")
    header = ["Given", "pyrec", "Baseline", "Draws won", "Logistic, best C in hindsight"]
    rows = [
        [
            run["task"],
            f"{run['pyrec']:.1f}",
            f"{run['theirs']:.1f} ({run['baseline']})",
            run["won"],
            f"{run['logistic']:.1f}" if "logistic" in run else "",
        ]
        for run in runs
    ]
    title = f"Accuracy in % on {n:,} {'generated ' * arguments.quick}articles of {n_classes} categories"
    command.publish(
        arguments.output, "label", {"machine": described, "results": runs}, [command.table(title, header, rows)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("vectors", nargs="?", type=Path, metavar="VECTORS.npz", help="arrays: vectors, category, category_names")
    add("--articles", type=Path, help="a table with a category for each vector, in place of the array")
    add("--time-budget", type=float, metavar="S", help="default: 60")
    add("--seeds", type=command.count_from(1), metavar="N", help="draws that use the time budget (default: 3)")
    add("--draws", type=command.count_from(1), metavar="N", help="of the other tasks (default: 10)")
    add("--only", type=name_list, metavar="A,B,C", help="keep these categories")
    add("--items", type=command.count_from(100), metavar="N", help="a random sample of the articles")
    command.add_output_options(parser)
    command.run(parser, measure)


if __name__ == "__main__":
    main()
