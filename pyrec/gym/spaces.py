"""The action space: slates of different items."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from pyrec.gym.checks import MAX_ITEMS, MAX_SLATE, as_count, as_slate

__all__ = ["SlateSpace"]

_MAX_BATCH_ITEMS = 100_000_000


class SlateSpace(MultiDiscrete):
    """Every ordered choice of `slate_size` different items from `0..n_items-1`."""

    def __init__(self, n_items: int, slate_size: int, seed: int | np.random.Generator | None = None) -> None:
        self.n_items = as_count(n_items, "the number of items", 1, MAX_ITEMS)
        self.slate_size = as_count(slate_size, "slate_size", 1, min(self.n_items, MAX_SLATE))
        super().__init__([self.n_items] * self.slate_size, seed=seed)

    def sample(self, mask: Any = None, probability: Any = None) -> NDArray[np.int64]:
        """A slate, each with the same chance."""
        _refuse_weights(mask, probability)
        return _draw(self, 1, self.np_random)[0]

    def sample_batch(self, n: int) -> NDArray[np.int64]:
        """`n` independent slates, one to a row."""
        return _draw(self, as_count(n, "n", 0, _MAX_BATCH_ITEMS // self.slate_size), self.np_random)

    def contains(self, x: Any) -> bool:
        try:
            as_slate(x, self.n_items, self.slate_size)
        except ValueError:
            return False
        return True

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, SlateSpace) and super().__eq__(other)

    def __repr__(self) -> str:
        return f"SlateSpace({self.n_items}, {self.slate_size})"


class _SlateBatch(MultiDiscrete):
    """A vector environment's actions. Gymnasium's own batch would be a Box, whose samples repeat items."""

    def __init__(self, single: SlateSpace, n: int) -> None:
        self._single = single
        super().__init__(np.tile(single.nvec, (n, 1)), seed=deepcopy(single.np_random))

    def sample(self, mask: Any = None, probability: Any = None) -> NDArray[np.int64]:
        _refuse_weights(mask, probability)
        return _draw(self._single, self.shape[0], self.np_random)

    def contains(self, x: Any) -> bool:
        return super().contains(x) and all(slate in self._single for slate in x)


@batch_space.register(SlateSpace)
def _batch_slates(space: SlateSpace, n: int = 1) -> _SlateBatch:
    return _SlateBatch(space, n)


def _draw(space: SlateSpace, n: int, rng: np.random.Generator) -> NDArray[np.int64]:
    slates = np.empty((n, space.slate_size), np.int64)
    for slate in slates:
        slate[:] = rng.choice(space.n_items, space.slate_size, replace=False)
    return slates


def _refuse_weights(mask: object, probability: object) -> None:
    if mask is not None or probability is not None:
        raise ValueError("slates are sampled uniformly: mask and probability are not supported")
