"""How much a study runs, and what that costs in environment steps."""

import math
import operator
from dataclasses import dataclass

from pyrec.report.ablations import ABLATIONS, REPORTED
from pyrec.report.baselines import BASELINES
from pyrec.sim.patience import HORIZON

CONTEST_STEPS_PER_SECOND = 530
_SHORTEST_SESSION = 5  # five misses end a session
_INNER_POINTS = 3


@dataclass(frozen=True)
class Plan:
    steps: int = 128_000  # of pyrec's training
    rival_steps: int = 128_000  # the most for a baseline or an ablation
    horizon: int = 200  # a comparison follows a session this far
    episodes: int = 1  # of the contest's own test; a comparison takes one
    ablations: tuple[str, ...] = REPORTED
    seed: int = 0
    progress: bool = False

    def __post_init__(self) -> None:
        for name, least in (("steps", 0), ("rival_steps", 0), ("horizon", 1), ("episodes", 1), ("seed", 0)):
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, operator.index(value))
            except TypeError:
                raise TypeError(f"{name} must be an integer, not {value!r}") from None
            if value < least:
                raise ValueError(f"{name} must be at least {least}, got {value}")
        for name in self.ablations:
            if name not in ABLATIONS:
                raise ValueError(f"there is no ablation {name!r}; choose from {', '.join(ABLATIONS)}")

    @property
    def compared_at(self) -> int:
        """The training steps at which pyrec is set beside the others."""
        return min(self.steps, self.rival_steps)

    @property
    def milestones(self) -> list[int]:
        """Where pyrec is tested before its training ends. They double as refits do, so most need no extra refit."""
        doublings = [1000 << power for power in range(self.steps.bit_length()) if 1500 << power <= self.steps]
        return sorted({0, self.compared_at, *doublings[-_INNER_POINTS:]} - {self.steps})

    def cost(self, n_users: int, *, of_file: bool = False) -> str:
        """What a report with this plan spends. With a model file, the end of the curve needs a test of its own."""
        learners = sum(baseline.learns for baseline in BASELINES.values()) if self.compared_at else 0
        training = self.steps + (learners + len(self.ablations)) * self.compared_at
        tests = len(self.milestones) + len(BASELINES) + learners + len(self.ablations) + of_file
        # Turns are random, so some users run past the horizon before the last one reaches it.
        longest = min(self.horizon + 4 * math.isqrt(self.horizon), HORIZON)
        least = (tests + self.episodes) * n_users * _SHORTEST_SESSION
        most = (tests * longest + self.episodes * HORIZON) * n_users
        return (
            f"Training takes {training:,} environment steps: {contest_time(training)} at the contest's "
            f"{CONTEST_STEPS_PER_SECOND} steps a second. The {tests + self.episodes} test episodes add from "
            f"{least:,} steps ({contest_time(least)}) if nobody clicks, to about {most:,} ({contest_time(most)}) "
            "if nobody ever leaves."
        )


def contest_time(steps: float) -> str:
    """How long the contest's environment takes over so many steps."""
    seconds = steps / CONTEST_STEPS_PER_SECOND
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
