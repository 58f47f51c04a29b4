"""Choice models: how a reader turns the utilities of a slate into at most one click."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

_SURE = 50.0  # past this utility a click is certain, and exp() must not overflow


class ChoiceModel(Protocol):
    def probabilities(self, utilities: Sequence[float]) -> list[float]:
        """The chance of a click on each slot; what is left is no click. A utility of -inf is never clicked."""


@dataclass(frozen=True)
class Logit:
    """Multinomial logit: P(i) = exp(u_i) / (1 + sum_j exp(u_j)), after slot i loses i * position_bias."""

    position_bias: float = 0.0

    def probabilities(self, utilities: Sequence[float]) -> list[float]:
        shift = max([0.0, *utilities])
        odds = [math.exp(utility - self.position_bias * slot - shift) for slot, utility in enumerate(utilities)]
        total = math.exp(-shift) + sum(odds)
        return [value / total for value in odds]


@dataclass(frozen=True)
class Cascade:
    """Read from the top: click with chance sigmoid(u_i), or else read on with chance `persistence`."""

    persistence: float = 0.9

    def __post_init__(self) -> None:
        if not 0 <= self.persistence <= 1:
            raise ValueError(f"persistence must be between 0 and 1, got {self.persistence}")

    def probabilities(self, utilities: Sequence[float]) -> list[float]:
        chances, reached = [], 1.0
        for utility in utilities:
            odds = math.exp(min(utility, _SURE))
            chances.append(reached * odds / (1 + odds))
            reached *= self.persistence / (1 + odds)
        return chances


@dataclass(frozen=True)
class Threshold:
    """Each item passes on its own if u_i plus normal noise is positive, after slot i loses i * position_bias.

    There is a click if any passes, shared among the slots in proportion to their chances of passing.
    """

    noise: float = 1.5
    position_bias: float = 0.0

    def __post_init__(self) -> None:
        if not self.noise > 0:
            raise ValueError(f"noise must be positive, got {self.noise}")

    def probabilities(self, utilities: Sequence[float]) -> list[float]:
        scale = self.noise * math.sqrt(2)
        passes = [math.erfc((self.position_bias * slot - value) / scale) / 2 for slot, value in enumerate(utilities)]
        any_passes = 1 - math.prod([1 - chance for chance in passes])
        share = any_passes / sum(passes) if any_passes else 0.0
        return [share * chance for chance in passes]


@dataclass(frozen=True)
class Fold:
    """Nobody looks past the first `places` slots. Among those, `choice` decides."""

    places: int
    choice: ChoiceModel = Logit()

    def __post_init__(self) -> None:
        if self.places < 1:
            raise ValueError(f"places must be at least 1, got {self.places}")

    def probabilities(self, utilities: Sequence[float]) -> list[float]:
        return self.choice.probabilities(utilities[: self.places]) + [0.0] * (len(utilities) - self.places)
