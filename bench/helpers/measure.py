"""The two passes over a workload: a timed one, and an untimed one that checks the slates."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bench.helpers.workload import SLATE, Mask, Workload
from pyrec import Recommender
from pyrec.base.extras import require

Record = dict[str, Any]
Microseconds = NDArray[np.float64]

TIE = 1e-6  # real catalogues hold duplicates, and either twin is a right answer
_REPEATS, _REPEAT_SECONDS = 3, 2.0


class WrongResult(Exception):
    """A system gave an answer that no setting excuses."""


class System(Protocol):
    def add_user(self, user: int, history: list[int], /) -> object: ...
    def recommend(self, user: int, /) -> list[int]: ...
    def update(self, user: int, slate: list[int], clicked: int | None, /) -> object: ...


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, and keep Python's garbage collector out of the times."""
    with require("threadpoolctl", "bench").threadpool_limits(1):
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()


def spread(times: Microseconds) -> Record:
    return {"mean": float(times.mean()), "median": float(np.median(times)), "p99": float(np.percentile(times, 99))}


@dataclass(frozen=True)
class Timing:
    workload: Workload
    add_user: Microseconds
    slate: Microseconds
    update: Microseconds

    @property
    def step(self) -> Microseconds:
        return self.slate + self.update

    def of(self, steps: Mask | slice = slice(None)) -> Record:
        return {name: spread(getattr(self, name)[steps]) for name in ("slate", "update", "step")}

    def summary(self) -> Record:
        return self.of() | {
            "users_timed": len(self.add_user),
            "add_user": spread(self.add_user),
            "step_with_add_user": float((self.step.sum() + self.add_user.sum()) / len(self.step)),
            "steps_per_second": float(1e6 / self.step.mean()),
        }


def time_steps(system: System, users: list[int], positions: list[int]) -> tuple[Microseconds, Microseconds]:
    """The time of each slate and of each update."""
    recommend, update, clock = system.recommend, system.update, time.perf_counter_ns
    slate_times, update_times = [], []
    for user, position in zip(users, positions, strict=True):
        asked = clock()
        slate = recommend(user)
        served = clock()
        clicked = slate[position] if 0 <= position < len(slate) else None
        answered = clock()
        update(user, slate, clicked)
        updated = clock()
        slate_times.append(served - asked)
        update_times.append(updated - answered)
    return np.array(slate_times) / 1e3, np.array(update_times) / 1e3


def time_once(system: System, workload: Workload) -> Timing:
    add_times = []
    with one_thread():
        for user, history in enumerate(workload.histories.tolist()):
            start = time.perf_counter_ns()
            system.add_user(user, history)
            add_times.append(time.perf_counter_ns() - start)
        slate, update = time_steps(system, workload.users.tolist(), workload.positions.tolist())
    return Timing(workload, np.array(add_times) / 1e3, slate, update)


def time_workload(make: Callable[[], System], workload: Workload) -> Timing:
    """A short pass is at the mercy of one hiccup, so it is made three times and the middle one counts."""
    runs = [time_once(make(), workload)]
    if runs[0].step.sum() < 1e6 * _REPEAT_SECONDS:
        runs += [time_once(make(), workload) for _ in range(_REPEATS - 1)]
    return sorted(runs, key=lambda run: run.step.mean())[len(runs) // 2]


def replay(system: System, workload: Workload, checked: Mask) -> Iterator[tuple[int, list[int]]]:
    """Run the workload, and yield the user and slate of each checked step before its update."""
    seen = [set(history) for history in workload.histories.tolist()]
    for user, history in enumerate(workload.histories.tolist()):
        system.add_user(user, history)
    for user, position, check in zip(workload.users.tolist(), workload.positions.tolist(), checked, strict=True):
        slate = system.recommend(user)
        if len(slate) > SLATE or len(set(slate) - seen[user]) < len(slate):
            raise WrongResult(f"{system!r} gave user {user} the slate {slate}: too long, or with a repeat")
        if check:
            yield user, slate
        clicked = slate[position] if 0 <= position < len(slate) else None
        system.update(user, slate, clicked)
        if clicked is not None:
            seen[user].add(clicked)


def time_at(curve: Iterable[tuple[float, float]], recall: float) -> float | None:
    """The least time at which (recall, time) points reach `recall`. It interpolates, and never extrapolates."""
    below = None
    for reached, spent in sorted(curve, key=lambda point: point[1]):
        if reached >= recall:
            share = (recall - below[0]) / (reached - below[0]) if below else 1
            return float((below[1] if below else 1) ** (1 - share) * spent**share)
        below = max(below or (reached, spent), (reached, spent))
    return None


def fifth_best(scores: NDArray[np.float32]) -> float:
    return float(np.partition(scores, -SLATE)[-SLATE])


def share_found(served_scores: NDArray[np.float32], bar: float) -> float:
    """Recall: the share of the best five that were served, given the score of the fifth best."""
    return min(int((served_scores >= bar - TIE).sum()), SLATE) / SLATE


def slate_recall(rec: Recommender, user: int, slate: list[int]) -> float:
    return share_found(rec.score(user, slate), fifth_best(rec.score(user)))


def variant(rec: Recommender, **settings: float) -> Recommender:
    twin = rec.copy()
    for name, value in settings.items():
        setattr(twin, name, value)
    return twin


def pyrec_recall(rec: Recommender, workload: Workload, checked: Mask, **settings: float) -> float:
    """The recall of greedy slates against `score` over the whole catalogue. `rec` is left as it was."""
    greedy = variant(rec, **settings | {"exploration": 0.0})
    return float(np.mean([slate_recall(greedy, user, slate) for user, slate in replay(greedy, workload, checked)]))
