"""pyrec's side: the time of a step, and recall against its own scores and against float32 vectors."""

from collections import defaultdict
from functools import partial

import numpy as np

from bench.helpers.measure import Record, WrongResult, fifth_best, replay, share_found, time_once, variant
from bench.helpers.workload import SLATE, Vectors
from bench.sessions.cases import PAGE_DEPTHS, Case
from pyrec import Recommender
from pyrec.base.vectors import unit_rows

_CONTENDERS = 60  # of the best by 8-bit codes: rounding moves no item further


class Served:
    """A recommender as the case calls it."""

    def __init__(self, rec: Recommender, case: Case) -> None:
        self.rec, self.pages = rec, defaultdict[int, list[int]](list)
        self.add_user = rec.add_user
        self.recommend = self._next_page if case.paged else partial(rec.recommend, **case.options)
        self.update = self._note_page if case.paged else rec.update

    def _next_page(self, user: int) -> list[int]:
        return self.rec.recommend(user, exclude=self.pages[user])

    def _note_page(self, user: int, slate: list[int], clicked: int | None) -> None:
        self.pages[user] += slate


def float_scores(rec: Recommender, user: int, items: list[int], vectors: Vectors) -> Vectors:
    """The items' scores, with the taste worked out from their float32 vectors in place of their codes."""
    queries, biases, sharpness, centre = rec._tastes(user)
    rows = vectors[items] - centre
    tastes = (sharpness * unit_rows(rows) @ queries.T + biases).max(axis=1)
    return rec.score(user, items) + tastes - np.array([rec.explain(user, item)["taste"] for item in items], np.float32)


def recalls(rec: Recommender, case: Case, n_checks: int, vectors: Vectors | None) -> Record:
    """Of greedy slates. With `vectors`, against them too."""
    served, workload = Served(variant(rec, exploration=0.0), case), case.workload
    checked = sampled = workload.sample(n_checks, case.counted(workload))
    if case.paged and vectors is not None:
        checked = sampled | workload.sample(n_checks, np.isin(workload.turns * SLATE, PAGE_DEPTHS))
    items = np.arange(rec.n_items) if case.allowed is None else np.flatnonzero(case.allowed)
    shares, float_shares = [], []
    for user, slate in replay(served, workload, checked):
        scores = served.rec.score(user, None if case.allowed is None else items)
        scores[served.pages[user]] = -np.inf
        places = np.searchsorted(items, slate)
        if items[places % len(items)].tolist() != slate or np.isneginf(scores[places]).any():
            raise WrongResult(f"{case.name}: user {user} got {slate}, which breaks the filter")
        shares.append(share_found(scores[places], fifth_best(scores)))
        if vectors is not None:
            best = np.argsort(scores)[-_CONTENDERS:]
            exact = float_scores(served.rec, user, slate + items[best[scores[best] > -np.inf]].tolist(), vectors)
            float_shares.append(share_found(exact[: len(slate)], fifth_best(exact[len(slate) :])))
    usual, depths = sampled[checked], workload.turns[checked] * SLATE
    figures: Record = {"recall": float(np.mean(shares, where=usual))}
    if vectors is not None:
        figures["float_recall"] = float(np.mean(float_shares, where=usual))
        if case.paged:
            figures["pages"] = {depth: float(np.mean(shares, where=depths == depth)) for depth in PAGE_DEPTHS}
    return figures


def step_time(rec: Recommender, case: Case) -> Record:
    return case.times(time_once(Served(rec.copy(), case), case.workload))
