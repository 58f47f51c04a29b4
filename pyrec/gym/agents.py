"""Agents: a floor, an oracle and pyrec."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.gym.spaces import SlateSpace
from pyrec.recommender import Recommender

__all__ = ["Agent", "GreedyAgent", "RandomAgent", "RecommenderAgent"]


class Agent(ABC):
    """What `run_episode` calls. Only `act` must be written."""

    def start(self, user_id: Any) -> None:  # noqa: B027 (optional)
        """An episode begins."""

    @abstractmethod
    def act(self, observation: NDArray[np.float32]) -> ArrayLike:
        """The next slate."""

    def learn(self, slate: Any, reward: float, info: dict[str, Any]) -> None:  # noqa: B027 (optional)
        """The step's outcome."""


class RandomAgent(Agent):
    """Shows slates drawn uniformly."""

    def __init__(self, action_space: SlateSpace, seed: int | None = 0) -> None:
        self._slates = _own_copy(action_space, seed)

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.int64]:
        return self._slates.sample()


class GreedyAgent(Agent):
    """An oracle: shows the items with the highest true scores, best first.

    `scores(user_id, hist_seq)` may give every item's score in one call, in place of the environment's `oracle_scores`.
    """

    def __init__(self, env: gymnasium.Env, scores: Callable[[Any, list[int]], ArrayLike] | None = None) -> None:
        self._env: Any = env.unwrapped
        self._scores = scores

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.intp]:
        env, n_items = self._env, self._env.action_space.n_items
        scores = np.asarray(self._scores(env.user_id, env.hist_seq) if self._scores else env.oracle_scores(), float)
        if scores.shape != (n_items,) or np.isnan(scores).any():
            raise ValueError(f"scores must return {n_items} numbers without NaN; it returned the shape {scores.shape}")
        best = np.argpartition(-scores, env.slate_size - 1)[: env.slate_size]
        return best[np.lexsort((best, -scores[best]))]


class RecommenderAgent(Agent):
    """Serves a `Recommender`'s slates, and teaches it who clicked what. It sees no score, reward or observation.

    `recommender` is a vector for each item, or a `Recommender` whose `item_ids` are in the environment's order.
    """

    def __init__(self, action_space: SlateSpace, recommender: Recommender | ArrayLike, seed: int | None = 0) -> None:
        self._slates = _own_copy(action_space, seed)
        if not isinstance(recommender, Recommender):
            recommender = Recommender(recommender, slate_size=action_space.slate_size, repeat="learn", seed=seed)
        if recommender.n_items != action_space.n_items:
            raise ValueError(
                f"the recommender has {recommender.n_items} items, and the environment {action_space.n_items}"
            )
        self.recommender = recommender
        self._ids = recommender.item_ids
        self._item_of = {item_id: item for item, item_id in enumerate(self._ids)}
        self._user: Any = None

    def start(self, user_id: Any) -> None:
        self.recommender.start_session(user_id)
        self._user = user_id

    def act(self, observation: NDArray[np.float32]) -> list[int]:
        if self._user is None:
            raise RuntimeError("the agent has no user yet: call start(user_id) after each reset")
        size = self._slates.slate_size
        slate = [self._item_of[item_id] for item_id in self.recommender.recommend(self._user, k=size)]
        if len(slate) < size:  # the recommender bars the rest, but the environment takes only full slates
            slate = list(dict.fromkeys(slate + self._slates.sample().tolist()))[:size]
        return slate

    def learn(self, slate: Any, reward: float, info: dict[str, Any]) -> None:
        clicked = self._ids[info["clicked_item_id"]] if info["is_click"] else None
        self.recommender.update(self._user, [self._ids[item] for item in slate], clicked)


def _own_copy(action_space: SlateSpace, seed: int | None) -> SlateSpace:
    if not isinstance(action_space, SlateSpace):
        raise TypeError(f"action_space must be a SlateSpace, such as env.action_space, not {type(action_space)}")
    # A stream apart: the environment may have been given the same seed.
    return SlateSpace(action_space.n_items, action_space.slate_size, np.random.default_rng(seed).spawn(1)[0])
