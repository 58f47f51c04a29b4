"""Score a trained policy over test episodes."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from pyrec.base.ids import Id
from pyrec.contest.episode import STEPS_BETWEEN_REPORTS, Episode, Tally
from pyrec.contest.protocols import Environment, Policy


@dataclass(frozen=True)
class EvaluationResult:
    """The tables have a row an episode and a column a user, in the order of `users`."""

    users: list[Id]
    known: NDArray[np.bool_]
    scores: NDArray[np.float64]  # as the environment reports them
    session_lengths: NDArray[np.int64]  # as played
    tally: Tally

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    def mean_session_length(self, *, known: bool) -> float:
        """For the users met in training, or for the others. NaN if there are none."""
        lengths = self.session_lengths[:, self.known == known]
        return float(lengths.mean()) if lengths.size else math.nan


def evaluate(
    policy: Policy,
    environment: Environment,
    episodes: int = 5,
    *,
    known_users: Collection[Id] = (),
    progress: bool = False,
) -> EvaluationResult:
    """Play each episode on a copy of `policy`, so that nothing learned in one outlives it."""
    if episodes < 1:
        raise ValueError(f"episodes must be at least 1, got {episodes}")
    tally = Tally()
    users: list[Id] = []
    scores, lengths = [], []
    for number in range(1, episodes + 1):
        steps_of = _play_out(policy.copy(), environment, tally, f"Test {number}/{episodes}", progress)
        met = sorted(steps_of, key=lambda user: (isinstance(user, str), user))
        if users and met != users:
            raise ValueError(f"test episode {number} had other users than episode 1")
        users = met
        scores.append(_read_scores(environment, users))
        lengths.append([steps_of[user] for user in users])
    trained_on = set(known_users)
    known = np.array([user in trained_on for user in users])
    return EvaluationResult(users, known, np.array(scores), np.array(lengths), tally)


def _play_out(policy: Policy, environment: Environment, tally: Tally, title: str, progress: bool) -> dict[Id, int]:
    episode = Episode(policy, environment, tally)
    left_before, steps_before = tally.sessions, tally.steps
    # The five methods do not tell how many users there are, so the total grows as they appear.
    with tqdm(desc=title, unit="user", miniters=0, disable=not progress) as bar:
        while not episode.over:
            episode.play(STEPS_BETWEEN_REPORTS)
            if progress:
                bar.total = len(episode.steps_of)
                bar.set_postfix_str(f"{tally.steps - steps_before:,} steps", refresh=False)
                bar.update(tally.sessions - left_before - bar.n)
    return episode.steps_of


def _read_scores(environment: Environment, users: list[Id]) -> NDArray[np.float64]:
    scores = np.array(environment.get_score(), dtype=np.float64)
    if scores.shape != (len(users),):
        raise ValueError(f"get_score() gave scores of shape {scores.shape} for {len(users)} users")
    for user, score in zip(users, scores, strict=True):
        if not math.isfinite(score):
            raise ValueError(f"get_score() gave {score} for user {user}")
    return scores
