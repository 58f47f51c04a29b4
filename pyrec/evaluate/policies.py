"""The policies that are judged: pyrec, most read, and a user's own."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.base.plugins import import_named
from pyrec.recommender import Recommender

Clicked = Id | list[Id] | None


class Articles(NamedTuple):
    ids: list[Id]
    vectors: NDArray[np.float32]  # with no columns if there are no articles
    tags: list[Any] | None
    times: list[float | None] | None


class Shadow:
    """A recommender with default settings that learns from the log. It also keeps the most read list."""

    def __init__(self, slate_size: int, seed: int) -> None:
        self._slate_size, self._seed = slate_size, seed
        self._model: Recommender | None = None

    def publish(self, articles: Articles) -> None:
        ids, rows, tags, times = articles
        vectors = rows if rows.shape[1] else None
        if self._model is None:
            self._model = Recommender(vectors, ids, self._slate_size, seed=self._seed, tags=tags, times=times)
        else:
            self._model.add_items(ids, vectors, tags=tags, times=times)

    def recommend(self, user: Id, k: int, now: float | None) -> list[Id]:
        return [] if self._model is None else self._model.recommend(user, k, now=now)

    def most_read(self, user: Id, k: int, now: float | None) -> list[Id]:
        return [] if self._model is None else self._model.trending(k, now=now, user=user)

    def score(self, user: Id, items: list[Id], now: float | None) -> list[float]:
        return [] if self._model is None else self._model.score(user, items, now=now).tolist()

    def update(self, user: Id, slate: list[Id], clicked: Clicked, now: float | None) -> None:
        if self._model is not None:
            self._model.update(user, slate, clicked, now=now)


class Policy:
    """An object with `recommend`, and perhaps `update` and `publish`; or a function that stands for `recommend`."""

    def __init__(self, name: str, policy: Any) -> None:
        if isinstance(policy, type):
            policy = policy()
        elif isinstance(policy, Recommender):
            policy = policy.copy()
        recommend = getattr(policy, "recommend", policy)
        if not callable(recommend):
            raise TypeError(f"the policy {name!r} needs a method recommend(user, k, now), or to be such a function")
        self.name, self._recommend = name, _with_now(recommend)
        self.update = _with_now(getattr(policy, "update", _ignore))
        self.publish = getattr(policy, "publish", _ignore)

    def recommend(self, user: Id, k: int, now: float | None) -> list[Id]:
        answer = self._recommend(user, k, now=now)
        if isinstance(answer, str) or not isinstance(answer, Iterable):
            raise TypeError(f"the policy {self.name!r} returned {answer!r}, not a list of ids")
        slate = list(answer)[:k]
        if not all(isinstance(item, int | str | np.integer) for item in slate) or len(set(slate)) < len(slate):
            raise ValueError(f"the policy {self.name!r} returned {slate!r}, not a list of different ids")
        return slate


def import_policy(name: str) -> Any:
    return import_named(name, "a policy")


def _with_now(method: Callable[..., Any]) -> Callable[..., Any]:
    """A policy that has no use for the time need not take it."""
    if isinstance(getattr(method, "__self__", None), Recommender):
        return method
    parameters = inspect.signature(method).parameters.values()
    if any(parameter.name == "now" or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return method
    return lambda *arguments, now: method(*arguments)


def _ignore(*arguments: Any) -> None:
    pass
