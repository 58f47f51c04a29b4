"""The session lengths that a study has measured, and their statistics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.report.plan import Plan

PYREC = "pyrec"
HANDED_IN = "The model handed in"

Group = Literal["known", "new", "all"]
GROUPS: tuple[Group, ...] = ("known", "new")
Lengths = Mapping[Id, Sequence[int]]  # a length for each test episode, cut at the horizon


@dataclass(frozen=True)
class Estimate:
    """A mean over users and its standard error. Either is NaN with too few users."""

    mean: float
    error: float

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        count = len(values)
        error = float(values.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan
        return cls(float(values.mean()) if count else math.nan, error)

    @property
    def sign(self) -> int:
        """1 or -1 if the mean is more than two standard errors from zero, or else 0."""
        return int(math.copysign(1, self.mean)) if abs(self.mean) > 2 * self.error else 0

    def __format__(self, sign: str) -> str:
        if math.isnan(self.mean):
            return "no users"
        places = 2 if self.error < 0.1 else 1
        return f"{self.mean:{sign}.{places}f}" + ("" if math.isnan(self.error) else f" ± {self.error:.{places}f}")


@dataclass
class Results:
    plan: Plan
    simulated: bool
    curves: dict[str, dict[int, Lengths]] = field(default_factory=dict)  # by policy, then by training steps
    ablations: dict[str, Lengths] = field(default_factory=dict)
    known_users: set[Id] = field(default_factory=set)  # whom the training environment has brought
    steps_spent: int = 0

    def compared(self, policy: str) -> Lengths:
        """The policy's test after the training that all are given, or without any if it learns nothing."""
        curve = self.curves[policy]
        return curve[self.plan.compared_at if len(curve) > 1 else min(curve)]

    def users(self, lengths: Lengths, group: Group) -> list[Id]:
        return [user for user in lengths if group == "all" or (user in self.known_users) == (group == "known")]

    def sessions(self, lengths: Lengths, group: Group = "all") -> NDArray[np.int64]:
        return np.array([length for user in self.users(lengths, group) for length in lengths[user]], np.int64)

    def mean(self, lengths: Lengths, group: Group = "all") -> Estimate:
        return Estimate.of(np.array([np.mean(lengths[user]) for user in self.users(lengths, group)]))

    def gain(self, lengths: Lengths, over: Lengths, group: Group = "all") -> Estimate:
        """Paired by user, since users differ far more than policies do."""
        users = [user for user in self.users(lengths, group) if user in over]
        return Estimate.of(np.array([np.mean(lengths[user]) - np.mean(over[user]) for user in users]))

    def share_cut(self, lengths: Lengths) -> float:
        """The share of sessions that reached the horizon."""
        return float(np.mean(self.sessions(lengths) >= self.plan.horizon))
