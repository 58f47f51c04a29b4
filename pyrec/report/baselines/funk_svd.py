"""Matrix factorisation by stochastic gradient descent, after Simon Funk."""

import numpy as np

from pyrec.base.ids import Id
from pyrec.base.vectors import best_first
from pyrec.contest.dataset import Vectors
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.report.baselines.article_index import ArticleIndex
from pyrec.report.baselines.policy import Baseline

FACTORS = 16
RATE = 0.1
DECAY = 0.01
_HISTORY_EPOCHS = 10
_RANKED = 40


class FunkSVD(Baseline):
    """Fits `user . item + bias` to 1 for a click and 0 for an item shown and ignored. It never reads the text.

    Only an item that someone has clicked has factors: nothing sets the others apart.
    """

    name = "FunkSVD"

    def __init__(self, catalogue: ArticleIndex, seed: int) -> None:
        super().__init__(catalogue, seed)
        self._rng = np.random.default_rng(seed)
        self._users: dict[Id, Vectors] = {}
        # The last column is the bias, which meets a constant 1 in each user.
        self._items = np.zeros((len(catalogue.ids), FACTORS + 1), np.float32)
        self._rows: list[int] = []
        self._place_of: dict[int, int] = {}
        self._rankings: dict[Id, list[int]] = {}
        for _ in range(_HISTORY_EPOCHS):
            for user, history in catalogue.histories.items():
                # A history has no ignored items, so random ones stand in.
                others = self.random.sample(self._rows, min(len(self._rows), 2 * len(history)))
                self._descend(user, history, [row for row in others if row not in history])

    def start_session(self, user: Id) -> None:
        super().start_session(user)
        self._rankings[user] = []

    def propose(self, user: Id) -> list[int]:
        rows = self.unseen(user, self._rankings[user])
        if len(rows) < SLATE_SIZE:
            scores = self._items[: len(self._rows)] @ self._factors(user)
            places = best_first(scores, len(self.seen[user]) + _RANKED)
            self._rankings[user] = [self._rows[place] for place in places.tolist()]
            rows = self.unseen(user, self._rankings[user])
        return rows

    def learn(self, user: Id, rows: list[int], clicked: int | None) -> None:
        ignored = [row for row in rows if row != clicked and row in self._place_of]
        self._descend(user, [] if clicked is None else [clicked], ignored)
        if clicked is not None:
            self._rankings[user] = []

    def _descend(self, user: Id, clicked: list[int], ignored: list[int]) -> None:
        places = [self._place(row) for row in clicked + ignored]
        factors, items = self._factors(user), self._items[places]
        errors = -(items @ factors)
        errors[: len(clicked)] += 1
        self._items[places] = (1 - RATE * DECAY) * items + RATE * errors[:, None] * factors
        # A long history must not take a longer step than a slate does.
        rate = RATE * min(1, 2 * SLATE_SIZE / max(len(places), 1))
        factors[:-1] += rate * (errors @ items - DECAY * factors)[:-1]

    def _factors(self, user: Id) -> Vectors:
        if user not in self._users:
            self._users[user] = np.append(self._rng.normal(0, 0.1, FACTORS), 1).astype(np.float32)
        return self._users[user]

    def _place(self, row: int) -> int:
        if row not in self._place_of:
            self._items[len(self._rows), :-1] = self._rng.normal(0, 0.1, FACTORS)
            self._place_of[row] = len(self._rows)
            self._rows.append(row)
        return self._place_of[row]
