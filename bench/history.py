"""Rank from a history with no training: `add_user` and `score` against the mean of the history.

python -m bench.history [--news FILE.npz] [--movielens FOLDER] [--quick]

FILE.npz holds `vectors` and each one's `category`. FOLDER holds MovieLens' ratings.csv.gz and movies.csv.gz.
Without either, the vectors are generated.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.logs import generated_catalogue, read_movielens
from pyrec import Recommender
from pyrec.replay.mean import best_items, directions

LENGTHS = (3, 30, 300)
HELD_OUT = 20
K = 10
MOST_ITEMS = 30_000
NEIGHBOURHOOD = 400  # the articles nearest to a random one
STORY = 60  # the same, but only this many more than the history has
MIXED_TOPICS = 4

Case = tuple[np.ndarray, np.ndarray]  # a history, and the items held out
Scenario = tuple[str, int, list[Case]]


def reader(topics: list[np.ndarray], length: int, rng: np.random.Generator) -> Case:
    """A simulated reader, who draws from a few topics in unequal shares."""
    sizes = [len(items) for items in topics]
    chances = np.repeat(rng.dirichlet([2] * len(topics)) / sizes, sizes)
    items, places = np.unique(np.concatenate(topics), return_inverse=True)
    drawn = rng.permutation(rng.choice(items, length + HELD_OUT, replace=False, p=np.bincount(places, chances)))
    return drawn[:length], drawn[length:]


def news_scenarios(vectors: np.ndarray, categories: np.ndarray, n_users: int) -> Iterator[Scenario]:
    rng, rows = np.random.default_rng(0), directions(vectors, centred=False)
    sections = [np.flatnonzero(categories == category) for category in np.unique(categories)]
    sections = [items for items in sections if len(items) >= NEIGHBOURHOOD]

    def topic(kind: str, length: int) -> np.ndarray:
        if kind == "section":
            return sections[rng.integers(len(sections))]
        size = NEIGHBOURHOOD if kind == "neighbourhood" else STORY + length
        return np.argpartition(rows @ rng.choice(rows), -size)[-size:]

    for kind in ["story", "neighbourhood"] + ["section"] * bool(sections):
        for n_topics in (1, MIXED_TOPICS):
            for length in LENGTHS:
                cases = [reader([topic(kind, length) for _ in range(n_topics)], length, rng) for _ in range(n_users)]
                yield f"{kind} x{n_topics}", length, cases


def movie_scenarios(users: np.ndarray, items: np.ndarray, n_users: int) -> Iterator[Scenario]:
    """A user's first ratings are the history, and the next are held out."""
    rated = [items[users == user] for user in np.unique(users)]
    for length in LENGTHS:
        cases = [(own[:length], own[length : length + HELD_OUT]) for own in rated if len(own) >= length + HELD_OUT]
        if cases:
            yield "MovieLens users", length, cases[:n_users]


def judge(scores: np.ndarray, case: Case) -> tuple[float, float]:
    """The AUC of the held-out items against the rest of the catalogue, and their share of the top K."""
    history, held_out = case
    scores[history] = -np.inf
    others = np.sort(np.delete(scores, np.concatenate(case)))
    auc = np.mean([others.searchsorted(scores[held_out], side) for side in ("left", "right")]) / len(others)
    return float(auc), np.isin(best_items(scores, K), held_out).mean()


def compare(vectors: np.ndarray, scenarios: Iterator[Scenario]) -> Iterator[np.ndarray]:
    """Prints a line a scenario, and yields its AUCs and hit rates for pyrec, the raw mean and the centred one."""
    recommender = Recommender(vectors)
    seconds: list[float] = []

    def pyrec_scores(history: np.ndarray) -> np.ndarray:
        start = time.thread_time()
        recommender.add_user(0, history)
        seconds.append(time.thread_time() - start)
        scores = recommender.score(0)
        recommender.remove_user(0)
        return scores

    def mean_scores(rows: np.ndarray, history: np.ndarray) -> np.ndarray:
        return rows @ rows[history].mean(axis=0)

    methods: list[Callable[[np.ndarray], np.ndarray]] = [pyrec_scores]
    methods += [partial(mean_scores, directions(vectors, centred=c)) for c in (False, True)]
    for name, length, cases in scenarios:
        seconds.clear()
        figures = np.array([np.mean([judge(method(case[0]), case) for case in cases], axis=0) for method in methods]).T
        print(f"{line(f'{name}, {length}', figures)}{np.median(seconds) * 1e6:10.0f}", flush=True)
        yield figures


def line(name: str, figures: np.ndarray) -> str:
    return f"{name:26}" + "".join(f"{figure:9.4f}" for figure in figures.ravel())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--news", type=Path, metavar="FILE.npz")
    parser.add_argument("--movielens", type=Path, metavar="FOLDER")
    parser.add_argument("--quick", action="store_true", help="fewer articles and users")
    arguments = parser.parse_args()
    n_items, n_users = (6000, 30) if arguments.quick else (MOST_ITEMS, 200)
    studies = []
    try:
        if arguments.news:
            with np.load(arguments.news) as file:
                kept = np.random.default_rng(0).permutation(len(file["category"]))[:n_items]
                vectors, categories = file["vectors"][kept].astype(np.float32), file["category"][kept]
            studies.append((vectors, news_scenarios(vectors, categories, n_users)))
        if arguments.movielens:
            vectors, users, items = read_movielens(arguments.movielens)
            studies.append((vectors, movie_scenarios(users, items, 5 * n_users)))
    except (ValueError, OSError, KeyError) as error:
        sys.exit(str(error))
    if not studies:
        print("Generated vectors.")
        vectors, categories = generated_catalogue(n_items)
        studies.append((vectors, news_scenarios(vectors, categories, n_users)))

    print(f"{'':26}{'AUC':^27}{f'held out in top {K}':^27}{'add_user':>10}")
    print(f"{'topics, history':26}{'    pyrec     mean  centred' * 2}{'µs':>10}")
    overall = np.mean([figures for study in studies for figures in compare(*study)], axis=0)
    print(line("all", overall))
    if (overall[:, 0] <= overall[:, 1:].max(axis=1)).any():
        sys.exit("pyrec is not ahead of the mean of the history")


if __name__ == "__main__":
    main()
