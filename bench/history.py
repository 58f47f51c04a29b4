"""Rank from a history with no training: `add_user` and `score` against the mean of the history.

python -m bench.history [--news FILE.npz] [--movielens FOLDER] [--mind FOLDER] [--quick]

--news       holds `vectors` and each one's `category`
--movielens  holds MovieLens' ratings.csv.gz and movies.csv.gz
--mind       holds a log of shown slates: vectors.npy, articles.parquet (item_id), users.parquet (user_id, history)
             and events.parquet (user_id, slate, clicked)
With none of them, the vectors are generated.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.helpers.logs import generated_catalogue, read_movielens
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
Slate = tuple[np.ndarray, np.ndarray]  # the items shown, and whether each was clicked
Reader = tuple[np.ndarray, list[Slate]]  # a history, and the slates that came after it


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


def compare_in_catalogues(studies: list[tuple[np.ndarray, Iterator[Scenario]]]) -> bool:
    """Prints a table of the scenarios, and says whether pyrec leads overall by both measures."""
    print(f"{'':26}{'AUC':^27}{f'held out in top {K}':^27}{'add_user':>10}")
    print(f"{'topics, history':26}{'    pyrec     mean  centred' * 2}{'µs':>10}")
    overall = np.mean([figures for study in studies for figures in compare(*study)], axis=0)
    print(line("all", overall))
    return bool((overall[:, 0] > overall[:, 1:].max(axis=1)).all())


def read_slates(folder: Path) -> tuple[np.ndarray, list[Reader]]:
    """A slate leaves out the reader's history, and counts if it still has a clicked item and an ignored one."""
    articles, users, events = (pd.read_parquet(folder / f"{name}.parquet") for name in ("articles", "users", "events"))
    row = {item: index for index, item in enumerate(articles["item_id"])}

    def rows(items: Iterable[object]) -> np.ndarray:
        return np.array([row[item] for item in items if item in row], dtype=np.int64)

    readers: dict[object, Reader] = {
        user: (rows(history), []) for user, history in zip(users["user_id"], users["history"], strict=True)
    }
    for user, slate, clicks in zip(events["user_id"], events["slate"], events["clicked"], strict=True):
        history, slates = readers[user]
        shown = np.setdiff1d(rows(slate), history)
        clicked = np.isin(shown, rows(clicks))
        if len(history) and clicked.any() and not clicked.all():
            slates.append((shown, clicked))
    return np.load(folder / "vectors.npy"), list(readers.values())


def slate_aucs(vectors: np.ndarray, readers: list[Reader]) -> tuple[np.ndarray, float]:
    """Each slate's AUC for pyrec, the raw mean and the centred one; and the median seconds of `add_user`."""
    recommender, spaces = Recommender(vectors), [directions(vectors, centred=c) for c in (False, True)]
    aucs, seconds = [], []
    for user, (history, slates) in enumerate(readers):
        start = time.thread_time()
        recommender.add_user(user, history)
        seconds.append(time.thread_time() - start)
        for shown, clicked in slates:
            scores = [recommender.score(user, shown), *(rows[shown] @ rows[history].mean(axis=0) for rows in spaces)]
            aucs.append([(np.sign(own[clicked, None] - own[~clicked]).mean() + 1) / 2 for own in scores])
    return np.array(aucs), float(np.median(seconds))


def compare_in_slates(vectors: np.ndarray, readers: list[Reader]) -> bool:
    """Prints a line for each half of the readers, and says whether pyrec leads in the held-out one."""
    print(f"{'AUC in the slate':26}    pyrec     mean  centred     lead    error{'µs':>10}")
    for name, half in (("even readers, for tuning", readers[::2]), ("odd readers, held out", readers[1::2])):
        aucs, seconds = slate_aucs(vectors, half)
        leads = aucs[:, 0] - aucs[:, 1 + aucs[:, 1:].mean(axis=0).argmax()]
        figures = np.array([*aucs.mean(axis=0), leads.mean(), leads.std() / np.sqrt(len(leads))])
        print(f"{line(name, figures)}{seconds * 1e6:10.0f}", flush=True)
    return bool(leads.mean() > 0)


def line(name: str, figures: np.ndarray) -> str:
    return f"{name:26}" + "".join(f"{figure:9.4f}" for figure in figures.ravel())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--news", type=Path, metavar="FILE.npz")
    parser.add_argument("--movielens", type=Path, metavar="FOLDER")
    parser.add_argument("--mind", type=Path, metavar="FOLDER")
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
        log = read_slates(arguments.mind) if arguments.mind else None
    except (ValueError, OSError, KeyError, ImportError) as error:
        sys.exit(str(error))
    if not studies and not log:
        print("Generated vectors.")
        vectors, categories = generated_catalogue(n_items)
        studies.append((vectors, news_scenarios(vectors, categories, n_users)))

    ahead = [compare_in_catalogues(studies)] if studies else []
    ahead += [compare_in_slates(*log)] if log else []
    if not all(ahead):
        sys.exit("pyrec is not ahead of the mean of the history")


if __name__ == "__main__":
    main()
