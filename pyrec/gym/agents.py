"""Agents: a floor, an oracle and pyrec."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.gym.spaces import SlateSpace
from pyrec.recommender import Recommender
from pyrec.sim.news_policies import NewsPolicy

__all__ = ["Agent", "GreedyAgent", "RandomAgent", "RecommenderAgent"]

_PLACES_FOR_A_FAVOURITE = 5
_MOST_HELD_BACK = 60


class Agent(ABC):
    """What `run_episode` calls. Only `act` must be written."""

    def start(self, user_id: Any) -> None:  # noqa: B027 (optional)
        """An episode begins or, on the news site, another reader's turn."""

    def see(self, info: dict[str, Any]) -> None:  # noqa: B027 (optional)
        """On the news site, before each slate: who waits, the time and what is published."""

    @abstractmethod
    def act(self, observation: NDArray[np.float32]) -> ArrayLike:
        """The next slate."""

    def learn(self, slate: Any, reward: float, info: dict[str, Any]) -> None:  # noqa: B027 (optional)
        """The step's outcome."""


class RandomAgent(Agent):
    """Shows slates drawn uniformly."""

    def __init__(self, action_space: SlateSpace, seed: int | None = 0) -> None:
        self._slates = _own_copy(action_space, seed)

    def see(self, info: dict[str, Any]) -> None:
        if info["published"] != self._slates.n_items:
            self._slates = SlateSpace(info["published"], self._slates.slate_size, self._slates.np_random)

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
    Given vectors, it also spreads out favourites, one to five places: side by side, one is clicked and the reader tires
    of the rest. A favourite was clicked in an earlier episode, and not yet in this one. A given `Recommender`'s slates
    are left as they are.
    """

    def __init__(self, action_space: SlateSpace, recommender: Recommender | ArrayLike, seed: int | None = 0) -> None:
        self._slates = _own_copy(action_space, seed)
        self._spreads = not isinstance(recommender, Recommender)
        self._clicked: defaultdict[Any, set[int]] = defaultdict(set)
        self._favourites: set[int] = set()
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
        self._user, self._favourites = user_id, set(self._clicked.get(user_id, ()))

    def act(self, observation: NDArray[np.float32]) -> list[int]:
        if self._user is None:
            raise RuntimeError("the agent has no user yet: call start(user_id) after each reset")
        size = self._slates.slate_size
        favourites = self._favourites
        k = size + min(len(favourites), _MOST_HELD_BACK)
        ranked = [self._item_of[item_id] for item_id in self.recommender.recommend(self._user, k=k)]
        held_back = set([item for item in ranked if item in favourites][-(-size // _PLACES_FOR_A_FAVOURITE) :])
        slate = sorted(ranked, key=held_back.__contains__)[:size]
        if len(slate) < size:  # the recommender bars the rest, but the environment takes only full slates
            slate = list(dict.fromkeys(slate + self._slates.sample().tolist()))[:size]
        return slate

    def learn(self, slate: Any, reward: float, info: dict[str, Any]) -> None:
        clicked = self._ids[info["clicked_item_id"]] if info["is_click"] else None
        self.recommender.update(self._user, [self._ids[item] for item in slate], clicked)
        if self._spreads and info["is_click"]:
            self._clicked[self._user].add(info["clicked_item_id"])
            self._favourites.discard(info["clicked_item_id"])


class SiteAgent(Agent):
    """Plays one of `pyrec.sim`'s news policies on the news site, for one episode."""

    def __init__(self, action_space: SlateSpace, policy: NewsPolicy) -> None:
        self._size, self._policy = action_space.slate_size, policy

    def see(self, info: dict[str, Any]) -> None:
        self._reader, self._now = info["user_id"], info["now"]
        self._known = {"context": info["context"]} if info["context"] else {}
        if info["new_articles"].ids:
            self._policy.publish(info["new_articles"])

    def act(self, observation: NDArray[np.float32]) -> list[int]:
        slate = self._policy.recommend(self._reader, self._size, self._now, **self._known)
        return list(dict.fromkeys([*slate, *range(self._size)]))[: self._size]  # the environment takes only full slates

    def learn(self, slate: Any, reward: float, info: dict[str, Any]) -> None:
        clicked = info["clicked_item_id"] if info["is_click"] else None
        self._policy.update(self._reader, slate, clicked, self._now, **self._known)


def _own_copy(action_space: SlateSpace, seed: int | None) -> SlateSpace:
    if not isinstance(action_space, SlateSpace):
        raise TypeError(f"action_space must be a SlateSpace, such as env.action_space, not {type(action_space)}")
    # A stream apart: the environment may have been given the same seed.
    return SlateSpace(action_space.n_items, action_space.slate_size, np.random.default_rng(seed).spawn(1)[0])
