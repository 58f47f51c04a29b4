"""A scan of the whole catalogue."""

import numpy as np

from bench.peers.base import Peer
from bench.workload import SLATE


class Exact(Peer):
    name, module, package = "exact NumPy", "numpy", "numpy"

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        scores = self.vectors @ state.query[0]
        scores[list(state.seen)] = -np.inf
        best = np.argpartition(scores, -SLATE)[-SLATE:]
        return best[np.argsort(-scores[best])].tolist()
