"""Train a policy for a number of steps, episode after episode."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from time import monotonic

from tqdm.auto import tqdm

from pyrec.base.ids import Id
from pyrec.contest.episode import STEPS_BETWEEN_REPORTS, Episode, Tally
from pyrec.contest.protocols import Environment, Policy

FIRST_REFIT_STEPS = 64_000
CHECKPOINT_SECONDS = 120.0
CURVE_POINTS = 200
EPISODE_STEPS_A_USER = 100


@dataclass(frozen=True)
class CurvePoint:
    """The stretch of training since the previous point."""

    total_steps: int
    click_rate: float
    session_length: float  # mean of the sessions that ended in the stretch; NaN if none did


@dataclass
class TrainingResult:
    steps_before: int
    tally: Tally = field(default_factory=Tally)
    episodes: int = 0
    users: set[Id] = field(default_factory=set)
    curve: list[CurvePoint] = field(default_factory=list)
    interrupted: bool = False
    refitted_at: int = 0  # the total of steps at this run's last refit

    @property
    def total_steps(self) -> int:
        return self.steps_before + self.tally.steps


def train(
    policy: Policy,
    environment: Environment,
    steps: int,
    *,
    steps_before: int = 0,
    refit: Callable[[], object] | None = None,
    checkpoint: Callable[[TrainingResult], object] | None = None,
    milestones: Collection[int] = (),
    at_milestone: Callable[[TrainingResult], object] = lambda _: None,
    stop: Callable[[], bool] = lambda: False,
    progress: bool = False,
) -> TrainingResult:
    """Play `steps` steps, or fewer if `stop()` turns true.

    `refit` is called each time the total of steps doubles from 64,000 on, and at the end unless training was stopped.
    `checkpoint` is called every two minutes with the result so far. So is `at_milestone`, after any refit, at each
    total of steps in `milestones` that is short of the end; the episode then goes on.
    """
    if steps < 0:
        raise ValueError(f"steps must not be negative, got {steps}")
    result = TrainingResult(steps_before)
    tally, last_step = result.tally, steps_before + steps
    curve = _Curve(result, stretch=-(-steps // CURVE_POINTS))
    episode: Episode | None = None
    saved_at = monotonic()

    with tqdm(total=steps, desc="Training", unit="step", unit_scale=True, disable=not progress) as bar:

        def refit_now() -> None:
            if refit is not None and not stop():
                bar.set_postfix_str("refitting")
                refit()
                result.refitted_at = result.total_steps
                bar.set_postfix_str("")

        while tally.steps < steps and not stop():
            if result.total_steps in milestones:
                result.users.update(episode.steps_of if episode else ())
                at_milestone(result)
            if episode is None or episode.over or _has_run_its_course(episode):
                result.users.update(episode.steps_of if episode else ())
                episode = Episode(policy, environment, tally)
                result.episodes += 1
            refit_at = _next_refit(result.total_steps)
            pause_at = min(last_step, refit_at, curve.due_at, result.total_steps + STEPS_BETWEEN_REPORTS)
            pause_at = min([pause_at, *(total for total in milestones if total > result.total_steps)])
            bar.update(episode.play(pause_at - result.total_steps, stop))
            if result.total_steps == curve.due_at:
                curve.add_point()
                bar.set_postfix_str(f"clicks {result.curve[-1].click_rate:.1%}", refresh=False)
            if result.total_steps == refit_at < last_step:
                refit_now()
            if checkpoint is not None and monotonic() - saved_at >= CHECKPOINT_SECONDS:
                result.users.update(episode.steps_of)
                checkpoint(result)
                saved_at = monotonic()

        result.users.update(episode.steps_of if episode else ())
        result.interrupted = stop()
        curve.add_point()
        if tally.steps:
            refit_now()
    return result


def _has_run_its_course(episode: Episode) -> bool:
    """Whether the users who stay are taking the steps that those who left early need more."""
    met, left = len(episode.steps_of), len(episode.left)
    # With one user active, others may still be waiting for their turn.
    return 0 < left < met - 1 and sum(episode.steps_of.values()) >= EPISODE_STEPS_A_USER * met


def _next_refit(total_steps: int) -> int:
    return FIRST_REFIT_STEPS << (total_steps // FIRST_REFIT_STEPS).bit_length()


class _Curve:
    """Adds a point to the result's curve for each stretch of steps."""

    def __init__(self, result: TrainingResult, stretch: int) -> None:
        self._result, self._stretch = result, stretch
        self._previous = (0, 0, 0, 0)
        self.due_at = result.total_steps + stretch

    def add_point(self) -> None:
        tally = self._result.tally
        totals = (tally.steps, tally.clicks, tally.sessions, tally.session_steps)
        steps, clicks, sessions, session_steps = (now - then for now, then in zip(totals, self._previous, strict=True))
        if steps:
            length = session_steps / sessions if sessions else math.nan
            self._result.curve.append(CurvePoint(self._result.total_steps, clicks / steps, length))
        self._previous = totals
        self.due_at = self._result.total_steps + self._stretch
