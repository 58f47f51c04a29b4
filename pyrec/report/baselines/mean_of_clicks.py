"""The unseen articles nearest the mean of a user's clicks."""

from dataclasses import dataclass

import numpy as np

from pyrec.contest.dataset import Vectors
from pyrec.contest.protocols import SLATE_SIZE, UserId
from pyrec.report.baselines.catalogue import Catalogue, Rows
from pyrec.report.baselines.policy import Baseline

_POOL = 200
_STILL_COSINE = 0.95


@dataclass
class _Pool:
    """The best rows of one search. They are ranked again at each step until the mean has moved or half are used."""

    query: Vectors
    rows: Rows


class MeanOfClicks(Baseline):
    """The mean takes in the history and every visit."""

    name = "Mean of clicks"

    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        super().__init__(catalogue, seed)
        self._sums = {user: catalogue.vectors[rows].sum(axis=0) for user, rows in catalogue.histories.items()}
        self._pools: dict[UserId, _Pool] = {}

    def start_session(self, user: UserId) -> None:
        super().start_session(user)
        self._pools.pop(user, None)

    def propose(self, user: UserId) -> list[int]:
        total = self._sums.get(user)
        if total is None or not total.any():
            return []
        query, pool = total / np.linalg.norm(total), self._pools.get(user)
        if pool is None or len(pool.rows) < _POOL // 2 or pool.query @ query < _STILL_COSINE:
            nearest = self.catalogue.nearest(query, len(self.seen[user]) + _POOL)
            pool = self._pools[user] = _Pool(query, np.array(self.unseen(user, nearest.tolist(), _POOL), np.intp))
        pool.rows = pool.rows[np.argsort(-(self.catalogue.vectors[pool.rows] @ query))]
        return pool.rows[:SLATE_SIZE].tolist()

    def learn(self, user: UserId, rows: list[int], clicked: int | None) -> None:
        if pool := self._pools.get(user):
            pool.rows = pool.rows[SLATE_SIZE:] if clicked is None else pool.rows[pool.rows != clicked]
        if clicked is not None:
            self._sums[user] = self._sums.get(user, 0) + self.catalogue.vectors[clicked]
