"""The loop that sets a policy before an environment."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter_ns

from pyrec.base.ids import Id
from pyrec.contest.latency import Latency
from pyrec.contest.protocols import NO_CLICK, Environment, Policy

STEPS_BETWEEN_REPORTS = 256


@dataclass
class Tally:
    """Running totals. A session counts once its user has left."""

    steps: int = 0
    clicks: int = 0
    sessions: int = 0
    session_steps: int = 0
    slate_latency: Latency = field(default_factory=Latency)
    update_latency: Latency = field(default_factory=Latency)

    @property
    def click_rate(self) -> float:
        return self.clicks / self.steps if self.steps else math.nan


class Episode:
    """Resets the environment, and then plays it in as many stretches as the caller likes."""

    def __init__(self, policy: Policy, environment: Environment, tally: Tally) -> None:
        self._policy, self._environment, self._tally = policy, environment, tally
        self.steps_of: dict[Id, int] = {}
        self.left: set[Id] = set()
        environment.reset()
        self.over = not environment.has_next_state()
        if self.over:
            raise ValueError("the environment has no active user after reset()")

    def play(self, most_steps: int, stop: Callable[[], bool] = lambda: False) -> int:
        """Play until the episode is over, `most_steps` are done or `stop()` is true. Return the steps played."""
        policy, environment, tally, steps_of = self._policy, self._environment, self._tally, self.steps_of
        slate_times: list[int] = []
        update_times: list[int] = []
        while not self.over and len(slate_times) < most_steps and not stop():
            user = environment.get_state()
            if user not in steps_of:
                steps_of[user] = 0
                policy.start_session(user)

            started = perf_counter_ns()
            slate = policy.recommend(user)
            slate_times.append(perf_counter_ns() - started)
            # A copy, so that the environment cannot change what the policy learns from.
            clicked, stays = environment.get_response(list(slate))
            started = perf_counter_ns()
            policy.update(user, slate, clicked)
            update_times.append(perf_counter_ns() - started)

            steps_of[user] += 1
            if clicked != NO_CLICK:
                tally.clicks += 1
            if not stays:
                self.left.add(user)
                tally.sessions += 1
                tally.session_steps += steps_of[user]
            self.over = not environment.has_next_state()
        tally.steps += len(slate_times)
        tally.slate_latency.add(slate_times)
        tally.update_latency.add(update_times)
        return len(slate_times)
