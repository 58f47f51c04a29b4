"""Patience: when a reader leaves."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

HORIZON = 2000


class Patience(Protocol):
    @property
    def full(self) -> float:
        """The level at the start of a visit. The reader leaves at 0 or less."""

    def after(self, level: float, clicked: bool) -> float:
        """The level after one slate."""


@dataclass(frozen=True)
class MissBudget:
    """A miss costs 1 and a click gives back `refund`, up to `full`.

    The defaults are the contest's: five misses end a visit, and a click buys its own step and half of another.
    """

    full: float = 5.0
    refund: float = 0.5

    def __post_init__(self) -> None:
        if not (self.full > 0 and self.refund >= 0):
            raise ValueError(f"full must be positive and refund not negative, got {self.full} and {self.refund}")

    def after(self, level: float, clicked: bool) -> float:
        return min(level + self.refund, self.full) if clicked else level - 1


def expected_steps(patience: Patience, click_rate: float) -> float:
    """The mean length of a visit in which every slate is clicked with the same chance."""
    chance_of_level = {patience.full: 1.0}
    steps = 0.0
    for _ in range(HORIZON):
        steps += sum(chance_of_level.values())
        following: defaultdict[float, float] = defaultdict(float)
        for level, chance in chance_of_level.items():
            following[round(patience.after(level, True), 3)] += chance * click_rate
            following[round(patience.after(level, False), 3)] += chance * (1 - click_rate)
        chance_of_level = {level: chance for level, chance in following.items() if level > 0 and chance > 1e-12}
        if not chance_of_level:
            break
    return steps


def click_rate_for(patience: Patience, steps: float) -> float:
    """The click rate at which visits last `steps` on average."""
    low, high = 0.0, 1.0
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if expected_steps(patience, middle) < steps else (low, middle)
    return high
