"""The action space: slates of different items."""

import reprlib
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from pyrec.gym.checks import MAX_ITEMS, MAX_SLATE, as_count, as_list, as_slate, is_integer

__all__ = ["SlateSpace"]

_MAX_BATCH_ITEMS = 100_000_000


class SlateSpace(MultiDiscrete):
    """Every ordered choice of `slate_size` different items from `0..n_items-1`.

    It also takes gym-recsys's `nvec`, the number of items once for each position: `SlateSpace((5, 5))`.
    """

    def __init__(
        self,
        n_items: ArrayLike | None = None,
        slate_size: int | None = None,
        seed: int | np.random.Generator | None = None,
        *,
        nvec: ArrayLike | None = None,
    ) -> None:
        if nvec is not None and (n_items is not None or slate_size is not None):
            raise ValueError("give either nvec, or n_items and slate_size")
        if slate_size is None and not is_integer(n_items):
            n_items, slate_size = _sizes_in(n_items if nvec is None else nvec)
        self.n_items = as_count(n_items, "the number of items", 1, MAX_ITEMS)
        self.slate_size = as_count(slate_size, "slate_size", 1, min(self.n_items, MAX_SLATE))
        super().__init__([self.n_items] * self.slate_size, seed=seed)

    def sample(self, mask: Any = None, probability: Any = None) -> NDArray[np.int64]:
        """A slate, each with the same chance."""
        _refuse_weights(mask, probability)
        return _draw(self, 1, self.np_random)[0]

    def sample_batch(self, n: int | None = None, *, batch_size: int | None = None) -> NDArray[np.int64]:
        """`n` independent slates, one to a row. `batch_size` is gym-recsys's name for `n`."""
        if (n is None) == (batch_size is None):
            raise TypeError("sample_batch takes either n or batch_size")
        name, count = ("n", n) if batch_size is None else ("batch_size", batch_size)
        return _draw(self, as_count(count, name, 0, _MAX_BATCH_ITEMS // self.slate_size), self.np_random)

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


def _sizes_in(nvec: Any) -> tuple[int, int]:
    counts = [as_count(count, "the number of items", 1, MAX_ITEMS) for count in as_list(nvec, "nvec", MAX_SLATE)]
    if len(set(counts)) > 1:
        raise ValueError(
            f"nvec must repeat the number of items for each position, as in (5, 5), not {reprlib.repr(nvec)}"
        )
    return counts[0], len(counts)


def _draw(space: SlateSpace, n: int, rng: np.random.Generator) -> NDArray[np.int64]:
    slates = np.empty((n, space.slate_size), np.int64)
    for slate in slates:
        slate[:] = rng.choice(space.n_items, space.slate_size, replace=False)
    return slates


def _refuse_weights(mask: object, probability: object) -> None:
    if mask is not None or probability is not None:
        raise ValueError("slates are sampled uniformly: mask and probability are not supported")
