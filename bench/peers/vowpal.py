"""Vowpal Wabbit, as the nearest whole system."""

import numpy as np

from bench.peers.base import Setting
from bench.peers.hnswlib import Hnswlib
from bench.workload import SLATE


class VowpalWabbit(Hnswlib):
    """A contextual bandit that ranks hnswlib's ten best by cosine, item and user-item features."""

    name, module, package = "Vowpal Wabbit + hnswlib", "vowpalwabbit", "vowpalwabbit"
    _CANDIDATES = 10

    def configure(self, setting: Setting) -> None:
        super().configure(setting)
        self.model = self.library().Workspace("--cb_adf -q ui --quiet")

    def candidates(self, user: int) -> list[int]:
        state = self.users[user]
        items, distances = self.index.knn_query(state.query, self._CANDIDATES + len(state.seen), 1)
        cosines = (1 - distances[0]) / np.linalg.norm(state.query)
        unseen = [pair for pair in zip(items[0].tolist(), cosines.tolist(), strict=True) if pair[0] not in state.seen]
        state.handle = {item: f"|u {user} |i {item} |s c:{cosine:.3f}" for item, cosine in unseen[: self._CANDIDATES]}
        return list(state.handle)

    def recommend(self, user: int) -> list[int]:
        items = self.candidates(user)
        costs = self.model.predict(list(self.users[user].handle.values()))
        return [items[i] for i in sorted(range(len(items)), key=costs.__getitem__)[:SLATE]]

    def update(self, user: int, slate: list[int], clicked: int | None) -> None:
        features = self.users[user].handle
        # A bandit learns from one action: the click, or else the first item.
        action, label = (slate[0], "0:0:0.2 ") if clicked is None else (clicked, "0:-1:0.2 ")
        self.model.learn([label + features[item] if item == action else features[item] for item in slate])
        super().update(user, slate, clicked)
