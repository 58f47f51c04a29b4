"""Choosing among the click model's assumptions, by how well each would have predicted the logged slates."""

import _pyrec

from pyrec.fit.examples import Events
from pyrec.fit.state import is_better

MOST_EVENTS = 1_500_000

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
    best = Events(*engine._evidence(MOST_EVENTS, chosen))
    if not best.log_likelihoods.any():
        return chosen
    for answers in QUESTIONS:
        for answer in answers:
            if all(abs(engine._setting(name) - value) < 1e-6 for name, value in answer.items()):
                continue
            trial = Events(*engine._evidence(MOST_EVENTS, chosen | answer))
            n = min(len(trial.log_likelihoods), len(best.log_likelihoods))  # users may join meanwhile
            if is_better(trial.log_likelihoods[:n], best.log_likelihoods[:n]):
                chosen, best = chosen | answer, trial
    return chosen
