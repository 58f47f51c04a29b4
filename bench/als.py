"""Set pyrec beside implicit's ALS on one split by time.

python -m bench.als [--movielens FOLDER] [--quick]

FOLDER holds MovieLens' ratings.csv.gz and movies.csv.gz. Without it, the log is simulated.

What users share is learned from the first 80% of the clicks, and then frozen. Every user who clicks after that is
tested. A method knows their earlier clicks and the first half of their later ones, so that newcomers count too, and
offers ten items once. The second half is held out. ALS is tuned by splitting the first 80% in the same way.
"""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from bench.helpers.logs import generated_log, read_movielens
from pyrec import Recommender
from pyrec.base.extras import require
from pyrec.replay.mean import best_items

K = 10
TRAINING_SHARE = 0.8
MOST_HELD_OUT = 20  # of a user's clicks, the next ones
# Factors, regularisation, the confidence in a click, and the half-life of that confidence in the user's clicks.
GRID = list(product((16, 64), (3.0, 30.0, 100.0), (3.0, 15.0), (np.inf, 10)))
QUICK_GRID = list(product((16,), (3.0, 30.0), (3.0,), (np.inf, 10)))

Offer = Callable[["Case"], list[int]]


class Case(NamedTuple):
    user: int
    earlier: np.ndarray  # in the training part
    later: np.ndarray
    held_out: np.ndarray


class Split(NamedTuple):
    users: np.ndarray  # of the training clicks
    items: np.ndarray
    cases: list[Case]


def split_by_time(users: np.ndarray, items: np.ndarray) -> Split:
    cut = int(TRAINING_SHARE * len(users))
    cases = []
    for user in np.unique(users[cut:]).tolist():
        own = items[cut:][users[cut:] == user]
        earlier, half = items[:cut][users[:cut] == user], len(own) // 2
        if len(earlier) + half:
            cases.append(Case(user, earlier, own[:half], own[half : half + MOST_HELD_OUT]))
    return Split(users[:cut], items[:cut], cases)


def train_pyrec(split: Split, vectors: np.ndarray) -> Offer:
    recommender = Recommender(vectors)
    recommender.exploration = 0
    recommender.click_many(split.users, split.items)
    recommender.refit()

    def offer(case: Case) -> list[int]:
        for item in case.later.tolist():
            recommender.click(case.user, item)
        return recommender.recommend(case.user, K)

    return offer


def train_als(split: Split, n_items: int, factors: int, regularization: float, alpha: float, half_life: float) -> Offer:
    als = require("implicit.cpu.als", "bench")
    model = als.AlternatingLeastSquares(factors, regularization, num_threads=1, random_state=0)
    confidences = np.full(len(split.users), alpha, np.float32)
    model.fit(csr_matrix((confidences, (split.users, split.items)), (split.users.max() + 1, n_items)), False)

    def offer(case: Case) -> list[int]:
        known = np.concatenate([case.earlier, case.later])
        weights = alpha * 0.5 ** (np.arange(len(known))[::-1] / half_life) + 1e-6
        row = csr_matrix((weights.astype(np.float32), (np.zeros_like(known), known)), (1, n_items))
        return model.recommend(0, row, N=K, recalculate_user=True)[0].tolist()

    return offer


def train_popularity(split: Split, n_items: int) -> Offer:
    counts = np.bincount(split.items, minlength=n_items).astype(np.float32)

    def offer(case: Case) -> list[int]:
        scores = counts.copy()
        scores[case.earlier] = scores[case.later] = -np.inf
        return best_items(scores, K)

    return offer


def judge(offer: Offer, cases: list[Case]) -> tuple[np.ndarray, np.ndarray, int]:
    """Each user's precision and NDCG, and the number of items ever offered."""
    discounts = 1 / np.log2(np.arange(K) + 2)
    offers = [offer(case) for case in cases]
    hits = [np.isin(items, case.held_out) for items, case in zip(offers, cases, strict=True)]
    gains = np.array([discounts[: len(own)] @ own for own in hits])
    ideals = [discounts[: len(case.held_out)].sum() for case in cases]
    return np.array([own.sum() / K for own in hits]), gains / ideals, len(set().union(*offers))


def compare(vectors: np.ndarray, users: np.ndarray, items: np.ndarray, grid: list) -> None:
    n_items, split = len(vectors), split_by_time(users, items)
    validation = split_by_time(split.users, split.items)
    best = max(grid, key=lambda choice: judge(train_als(validation, n_items, *choice), validation.cases)[1].mean())
    newcomers = sum(not len(case.earlier) for case in split.cases)
    print(f"{len(split.users):,} training clicks; {len(split.cases)} users tested, {newcomers} of them new")
    print("ALS: {} factors, regularisation {}, confidence {}, half-life {}".format(*best), f"(best of {len(grid)})")
    print(f"{'':12}{f'precision@{K}':>14}{f'NDCG@{K}':>10}{'± error':>9}{'coverage':>10}{'CPU s':>8}")
    methods: dict[str, Callable[[], Offer]] = {
        "pyrec": lambda: train_pyrec(split, vectors),
        "ALS": lambda: train_als(split, n_items, *best),
        "popularity": lambda: train_popularity(split, n_items),
    }
    for name, train in methods.items():
        start = time.process_time()
        offer = train()
        seconds = time.process_time() - start
        precision, ndcg, offered = judge(offer, split.cases)
        error, coverage = ndcg.std() / np.sqrt(len(ndcg)), offered / n_items
        print(f"{name:12}{precision.mean():14.4f}{ndcg.mean():10.4f}{error:9.4f}{coverage:10.4f}{seconds:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--movielens", type=Path, metavar="FOLDER")
    parser.add_argument("--quick", action="store_true", help="the first 20,000 clicks, and less tuning")
    arguments = parser.parse_args()
    try:
        if arguments.movielens:
            vectors, users, items = read_movielens(arguments.movielens)
        else:
            print("Simulated clicks.")
            vectors, users, items = generated_log(2000, 400 if arguments.quick else 1500, 50)
        end = 20_000 if arguments.quick else None
        with require("threadpoolctl", "bench").threadpool_limits(1, "blas"):  # as implicit asks
            compare(vectors, users[:end], items[:end], QUICK_GRID if arguments.quick else GRID)
    except (ValueError, OSError, ImportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
