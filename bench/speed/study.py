"""The workloads of one run, and the phases of a session that are reported apart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.helpers.measure import Record, Timing
from bench.helpers.workload import STEPS, Mask, Vectors, Workload, draw_histories

TARGETS = (0.90, 0.95)
LONG_STEPS = 100
PHASES = {
    "first": "First slate",
    "after_click": "Slates after a click",
    "long": f"Steps {LONG_STEPS // 2 + 1} to {LONG_STEPS} of long sessions",
}


@dataclass(frozen=True)
class Study:
    vectors: Vectors
    usual: Workload
    long: Workload
    n_checks: int

    @classmethod
    def draw(cls, vectors: Vectors, n_users: int, history: str, n_checks: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        histories = draw_histories(vectors, n_users, history, rng)
        return cls(vectors, Workload.draw(histories, STEPS, rng), Workload.draw(histories, LONG_STEPS, rng), n_checks)

    def phase_recalls(self, recall: Callable[[Workload, Mask], float], n_checks: int) -> Record:
        workloads = {"first": self.usual, "after_click": self.usual, "long": self.long}
        return {phase: recall(each, each.sample(n_checks, _steps(phase, each))) for phase, each in workloads.items()}


def _steps(phase: str, workload: Workload) -> Mask:
    masks = {
        "first": workload.turns == 0,
        "after_click": workload.after_click,
        "long": workload.turns >= LONG_STEPS // 2,
    }
    return masks[phase]


def phase_figures(usual: Timing, long: Timing, recalls: Record) -> Record:
    timings = {"first": usual, "after_click": usual, "long": long}
    return {
        phase: timing.of(_steps(phase, timing.workload))
        | {"recall": recalls[phase], "users_timed": len(timing.add_user)}
        for phase, timing in timings.items()
    }
