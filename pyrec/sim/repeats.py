"""Repeat rules: the utility that an item loses, given the steps since the reader clicked it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

RepeatRule = Callable[[int], float]


@dataclass(frozen=True)
class NeverAgain:
    """A clicked item is dead for the rest of the visit."""

    def __call__(self, steps_ago: int) -> float:
        return math.inf


@dataclass(frozen=True)
class AgainAfter:
    """A clicked item is dead for `steps`, and then as good as new."""

    steps: int

    def __call__(self, steps_ago: int) -> float:
        return math.inf if steps_ago < self.steps else 0.0


@dataclass(frozen=True)
class GradualRecovery:
    """A clicked item loses `penalty`, and the loss halves every `half_life` steps."""

    penalty: float
    half_life: float

    def __call__(self, steps_ago: int) -> float:
        return self.penalty * 0.5 ** (steps_ago / self.half_life)
