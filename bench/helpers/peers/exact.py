"""A scan of the whole catalogue, or of a copy of the items that pass a filter, which is made for free."""

import numpy as np

from bench.helpers.peers.base import Peer, Setting
from bench.helpers.workload import SLATE


class Exact(Peer):
    name, module, package = "exact NumPy", "numpy", "numpy"

    def configure(self, setting: Setting) -> None:
        allowed = self.rules.allowed
        self.items = np.arange(len(self.vectors)) if allowed is None else np.flatnonzero(allowed)
        self.rows = self.vectors if allowed is None else self.vectors[allowed]
        self.places = {item: place for place, item in enumerate(self.items.tolist())}

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        scores = self.rows @ state.query[0]
        scores[[self.places[item] for item in state.seen if item in self.places]] = -np.inf
        best = np.argpartition(scores, -SLATE)[-SLATE:]
        return self.items[[place for place in best[np.argsort(-scores[best])] if scores[place] > -np.inf]].tolist()
