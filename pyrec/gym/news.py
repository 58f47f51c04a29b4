"""A ready-made environment: pyrec.sim's readers over any item vectors."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.core.arguments import as_vectors
from pyrec.gym import checks
from pyrec.gym.env import Info, Observation, RecSysEnv
from pyrec.gym.trace import SKIP
from pyrec.sim import Logit, Population, World, generate_catalogue, items
from pyrec.sim.reader import Reader
from pyrec.sim.worlds import find_world

__all__ = ["NewsEnv"]

MAX_READERS = 1_000_000
_GENERATED_SHAPE = (2000, 64)
_LOWEST_SCORE = -30.0  # stands for a reader's -inf, so that scores can be averaged
_GROUPS = 8
_POLLED_READERS = 20


class NewsEnv(RecSysEnv):
    """An item's score is its utility to a simulated reader, and a skip scores 0.

    The observation is the mean unit vector of the reader's `histories` entry and of `hist_seq`.
    `population_seed` decides who the readers are; the seed of `reset` decides their turns and clicks.
    """

    def __init__(
        self,
        vectors: ArrayLike | None = None,
        item_category: Sequence[checks.Category] | None = None,
        item_popularity: ArrayLike | None = None,
        *,
        n_users: int = 10,
        world: str | World = "loyal",
        random_click_rate: float = 0.3,
        hist_seq_len: int = 10,
        slate_size: int = 5,
        population_seed: int = 0,
        render_mode: str | None = None,
    ) -> None:
        n_users = checks.as_count(n_users, "n_users", 1, MAX_READERS)
        seed = checks.as_count(population_seed, "population_seed", 0, 2**63 - 1)
        rows = generate_catalogue(*_GENERATED_SHAPE) if vectors is None else directions(vectors)
        if item_category is not None and len(checks.as_categories(item_category)) != len(rows):
            raise ValueError(f"item_category has {len(item_category)} entries for {len(rows)} vectors")
        # At the worlds' own rate nearly every item scores below a skip, so a click would lower the reward.
        world = replace(find_world(world), choice=Logit(), random_click_rate=random_click_rate)
        self._population = Population(rows, world=world, n_users=n_users, seed=seed)
        self._reader: Reader
        self.vectors = rows
        self.histories: dict[Any, list[Any]] = self._population.histories
        super().__init__(
            self._population.user_ids,
            _group(self.vectors) if item_category is None else item_category,
            self._poll_readers() if item_popularity is None else item_popularity,
            hist_seq_len,
            slate_size,
            self._mean_of_clicks,
            self._utilities,
            render_mode,
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        started = super().reset(seed=seed, options=options)
        self._reader = self._population.reader(self.user_id, random.Random(int(self.np_random.integers(2**63))))
        return started

    def oracle_scores(self) -> NDArray[np.float64]:
        """Every item's true score now. For oracles: a policy must not look at it."""
        self._started()
        return np.maximum(self._reader.all_utilities(), _LOWEST_SCORE, dtype=np.float64)

    def _after_choice(self, slate: list[int], clicked_position: int | None) -> None:
        self._reader.experience(slate, clicked_position)

    def _mean_of_clicks(self, user_id: int, hist_seq: list[int]) -> Observation:
        return self.vectors[self.histories[user_id] + [item for item in hist_seq if item != SKIP]].mean(axis=0)

    def _utilities(self, user_id: int, hist_seq: list[int], action: list[int]) -> list[float]:
        return [*(max(utility, _LOWEST_SCORE) for utility in self._reader.utilities(action[:-1])), 0.0]

    def _poll_readers(self) -> NDArray[np.float64]:
        """The clicks that each item would get if it were shown alone to the first readers."""
        clicks = np.zeros(len(self.vectors))
        for user in self._population.user_ids[:_POLLED_READERS]:
            utilities = self._population.reader(user, random.Random(0)).all_utilities()
            clicks += (1 + np.tanh(utilities / 2)) / 2  # the logistic function, with no overflow
        return clicks


def directions(vectors: ArrayLike) -> NDArray[np.float32]:
    rows = items.as_vectors(as_vectors(vectors))
    # Scaled first, so that no square overflows or vanishes.
    return items.unit_rows(rows / np.abs(rows).max(axis=1, keepdims=True, initial=np.finfo(np.float32).tiny))


def _group(vectors: NDArray[np.float32]) -> list[str]:
    """Stand-in categories: each item goes with the nearest of a few evenly spaced ones."""
    leaders = vectors[:: -(-len(vectors) // _GROUPS)] - vectors.mean(axis=0)
    nearness = vectors @ leaders.T
    names = [f"group {number + 1}" for number in range(len(leaders))]
    return [names[group] for group in (nearness - nearness.mean(axis=0)).argmax(axis=1)]
