"""What the peers share: one lean NumPy user model, on top of each library's search."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from bench.helpers.measure import Record
from bench.helpers.workload import SLATE, Mask, Vectors
from pyrec.base.extras import require

SUM, PUSH = "sum of clicks", "pushed from misses"


def _weights(passed_over: float, clicked: float) -> dict[tuple[int, int], Vectors]:
    """What each item of a slate adds to the user's vector, by the slate's length and the position of the click."""
    return {
        (length, position): np.where(np.arange(length) == position, clicked, passed_over).astype(np.float32)
        for length in range(SLATE + 1)
        for position in range(-1, length)
    }


# Rocchio's update: a clicked item joins the user's vector as one more item of history, and the others push a little.
# The second has pyrec's weights, for a slate whose items each had one chance in ten.
_WEIGHTS = {SUM: _weights(-0.02, 1), PUSH: _weights(-0.09, 0.96)}

OVERFETCH, FILTER = "ask for more", "filter"


@dataclass(frozen=True)
class Setting:
    recipe: Record  # how the index is built
    options: Record  # how it is searched
    breadth: int  # ef or nprobe


@dataclass(frozen=True)
class Rules:
    """What a workload asks of a peer, beside the search."""

    query: str = SUM
    allowed: Mask | None = None
    paged: bool = False  # every item shown is barred, and nothing is learned


PLAIN = Rules()


@dataclass(slots=True)
class User:
    query: Vectors  # one row; never normalised, as its length changes no ranking
    seen: set[int]
    handle: Any = None  # whatever the library can prepare once for a user


class Peer:
    name: ClassVar[str]
    module: ClassVar[str]
    package: ClassVar[str]
    breadth_name: ClassVar[str] = "ef"
    usual_breadth: ClassVar[int] = 32
    least_dimension: ClassVar[int] = 1

    def __init__(self, index: Any, vectors: Vectors, setting: Setting, rules: Rules = PLAIN) -> None:
        self.index, self.vectors, self.rules = index, vectors, rules
        self.weights = _WEIGHTS[rules.query]
        self.passes = None if rules.allowed is None else rules.allowed.tobytes()
        self.filters = setting.options.get("clicked") == FILTER
        self.users: dict[int, User] = {}
        self.configure(setting)

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def library(cls) -> ModuleType:
        return require(cls.module, "bench")

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        """The indexes to choose from."""
        raise NotImplementedError

    @classmethod
    def options(cls) -> list[Record]:
        """The ways of searching to choose from, the likeliest first."""
        return [{"clicked": OVERFETCH}, {"clicked": FILTER}]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        raise NotImplementedError

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        raise NotImplementedError

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        raise NotImplementedError

    def configure(self, setting: Setting) -> None:
        """Set the index's search parameters, which every user of that index shares."""

    def recommend(self, user: int) -> list[int]:
        raise NotImplementedError

    def n_wanted(self, state: User, breadth: int) -> int:
        """For a library with no filter: results enough to leave a slate. Under a filter that is all that it finds."""
        return min(max(SLATE + len(state.seen), breadth if self.passes else 0), len(self.vectors))

    def first_allowed(self, state: User, found: list[int]) -> list[int]:
        seen, passes = state.seen, self.passes
        if passes:
            return list(islice((item for item in found if passes[item] and item not in seen and item >= 0), SLATE))
        return [item for item in found if item not in seen and item >= 0][:SLATE]  # -1 pads a short result

    def add_user(self, user: int, history: list[int]) -> None:
        self.restore_user(user, self.vectors.take(history, 0).sum(0, keepdims=True), set(history))

    def restore_user(self, user: int, query: Vectors, seen: set[int]) -> None:
        self.users[user] = User(query, seen)

    def update(self, user: int, slate: list[int], clicked: int | None) -> None:
        state, position = self.users[user], -1
        if self.rules.paged:
            for item in slate:
                self.bar(state, item)
            return
        if clicked is not None:
            position = slate.index(clicked)
            self.bar(state, clicked)
        row = state.query[0]
        row += self.weights[len(slate), position].dot(self.vectors.take(slate, 0))

    def bar(self, state: User, item: int) -> None:
        state.seen.add(item)
