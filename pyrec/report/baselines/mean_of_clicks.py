"""The mean of clicks as a policy. `pyrec.replay.mean` scores a whole log at once, and cannot choose slates."""

from dataclasses import dataclass

import numpy as np

from pyrec.base.ids import Id
from pyrec.base.vectors import unit_rows
from pyrec.contest.dataset import Vectors
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.report.baselines.article_index import ArticleIndex, Rows
from pyrec.report.baselines.policy import Baseline

_POOL = 200
_STILL_COSINE = 0.95


@dataclass
class _Pool:
    """The best rows of one search. They are ranked again at each step until the mean has moved or half are used."""

    query: Vectors
    rows: Rows


class MeanOfClicksPolicy(Baseline):
    """The mean takes in the history and every visit."""

    name = "Mean of clicks"

    def __init__(self, catalogue: ArticleIndex, seed: int) -> None:
        super().__init__(catalogue, seed)
        self._sums = {user: catalogue.vectors[rows].sum(axis=0) for user, rows in catalogue.histories.items()}
        self._pools: dict[Id, _Pool] = {}

    def start_session(self, user: Id) -> None:
        super().start_session(user)
        self._pools.pop(user, None)

    def propose(self, user: Id) -> list[int]:
        total = self._sums.get(user)
        if total is None or not total.any():
            return []
        query, pool = unit_rows(total), self._pools.get(user)
        if pool is None or len(pool.rows) < _POOL // 2 or pool.query @ query < _STILL_COSINE:
            nearest = self.catalogue.nearest(query, len(self.seen[user]) + _POOL)
            pool = self._pools[user] = _Pool(query, np.array(self.unseen(user, nearest.tolist(), _POOL), np.intp))
        pool.rows = pool.rows[np.argsort(-(self.catalogue.vectors[pool.rows] @ query))]
        return pool.rows[:SLATE_SIZE].tolist()

    def learn(self, user: Id, rows: list[int], clicked: int | None) -> None:
        if pool := self._pools.get(user):
            pool.rows = pool.rows[SLATE_SIZE:] if clicked is None else pool.rows[pool.rows != clicked]
        if clicked is not None:
            self._sums[user] = self._sums.get(user, 0) + self.catalogue.vectors[clicked]
