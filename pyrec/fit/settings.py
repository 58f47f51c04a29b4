"""Choosing among the click model's assumptions, by how well each would have predicted the logged slates."""

import _pyrec
import numpy as np
from numpy.typing import NDArray

from pyrec.fit.verdict import CLEAR, is_better

MOST_EVENTS = 1_000_000  # past this, a sample of the users answers

# Each row is a question, with its possible answers.
QUESTIONS: tuple[tuple[dict[str, float], ...], ...] = (
    # Do unlike clicks come from different tastes, or from one broad taste?
    ({"split": 1.5, "blend": 0.2}, {"split": 0.25, "blend": 0.7}),
    # Does what a long visit does to a taste last until the next visit?
    ({"drift_resets": 0}, {"drift_resets": 1}),
)


def choose_settings(engine: _pyrec.Engine) -> dict[str, float]:
    """The settings to change. The present answer stands unless another is clearly better."""
    chosen: dict[str, float] = {}
    best = _likelihoods(engine, chosen)
    if not best.any():
        return chosen
    for answers in QUESTIONS:
        for answer in answers:
            if all(abs(engine._setting(name) - value) < 1e-6 for name, value in answer.items()):
                continue
            trial = _likelihoods(engine, chosen | answer)
            n = min(len(trial), len(best))  # users may join meanwhile
            if is_better((trial[:n] - best[:n])[best[:n] != 0], CLEAR):
                chosen, best = chosen | answer, trial
    return chosen


def _likelihoods(engine: _pyrec.Engine, trial: dict[str, float]) -> NDArray[np.float64]:
    """For each user, at the taste's best weight: at a fixed one, an answer could win just by flattening the scores."""
    table = engine._likelihoods(MOST_EVENTS, trial)
    return table[:, table.sum(axis=0).argmax()]
