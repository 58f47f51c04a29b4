"""Estimate what more work on a candidate could gain."""

import numpy as np

from pyrec.graph.arrays import Floats, Integers, one_hot
from pyrec.graph.ensemble import Prediction, calibrated

_LEAST_ROWS = 40
_LEAST_SHARE = 0.25
_LEAST_GAIN = 0.003  # of the ensemble's Brier score


def may_improve(ensemble: Floats, newcomer: Floats, labels: Integers) -> bool:
    """Whether mixing in `newcomer` could pay, given a standard error's benefit of the doubt. All rows are held out."""
    if len(labels) < _LEAST_ROWS:
        return True
    errors = one_hot(labels, ensemble.shape[1]) - ensemble
    change = calibrated(Prediction(newcomer, newcomer[:0]), labels).held_out - ensemble
    # With a share s for the newcomer, the Brier score falls by 2 s slope - s^2 distance.
    slopes = (errors * change).sum(axis=1)
    slope = slopes.mean() + slopes.std() / np.sqrt(len(labels))
    distance = np.square(change).sum(axis=1).mean() + 1e-12
    share = min(slope / distance, 1)
    gain = 2 * share * slope - share**2 * distance
    return bool(share > _LEAST_SHARE and gain > _LEAST_GAIN * np.square(errors).sum(axis=1).mean())


def regret(rough: Floats, better: Floats) -> float:
    """The accuracy lost by answering from `rough`, if `better` holds the true probabilities."""
    return float(np.mean(better.max(axis=1) - better[np.arange(len(better)), rough.argmax(axis=1)]))
