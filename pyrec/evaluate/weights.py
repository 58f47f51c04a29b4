"""Find a policy's picks in the logged slates, and weigh each so that it stands for the times it was not shown."""

from typing import NamedTuple

import numpy as np

from pyrec.evaluate.slates import EMPTY, Floats, Indices, Slates


class Matches(NamedTuple):
    """For each of a policy's picks."""

    weights: Floats  # 0 if it was not shown; their mean is 1 if it could have been
    places: Indices  # where it was shown


def match(slates: Slates, picks: Indices) -> Matches:
    found = Matches(np.zeros(picks.shape), np.indices(picks.shape)[1])
    if not slates.conditional:
        return found._replace(weights=((picks == slates.items) & (picks != EMPTY)) / slates.chances)
    worth = _draw_weights(slates)
    for place in range(picks.shape[1]):
        rows, wanted = np.nonzero((picks == slates.items[:, [place]]) & (picks != EMPTY))
        found.weights[rows, wanted], found.places[rows, wanted] = worth[rows, place], place
    return found


def _draw_weights(slates: Slates) -> Floats:
    """Fix a place s. An item weighs 1 if drawn before s, 1 / chance if drawn at s, and otherwise 0.

    That has mean 1 for every s, though only the chances of what was drawn are known. This is its average over s, which
    lets every showing count. A place that is always pinned takes no part, since nothing else can be drawn there.
    """
    shares = ((slates.chances < 1).mean(axis=0) + 1e-12) * slates.shown
    shares /= shares.sum(axis=1, keepdims=True)
    later = shares[:, ::-1].cumsum(axis=1)[:, ::-1] - shares
    return shares / slates.chances + later
