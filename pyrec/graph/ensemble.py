"""Weigh candidates by their out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pyrec.graph.arrays import Floats, Integers, one_hot, softmax

_POWERS = (0.35, 0.5, 0.7, 0.85, 1.0, 1.2, 1.5, 2.0, 3.0)
_BAGS = 24
_PICKS = 12
_GROUPS = 5
_CALIBRATION_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Prediction:
    held_out: Floats  # for each labelled node, by models that never saw its label
    test: Floats

    def accuracy(self, labels: Integers) -> float:
        return float(np.mean(self.held_out.argmax(axis=1) == labels))


def calibrated(prediction: Prediction, labels: Integers) -> Prediction:
    """Sharpened or softened to the lowest Brier score."""
    stride = 1 + prediction.held_out.size // _CALIBRATION_CELLS
    sample = prediction.held_out[::stride]
    wanted = one_hot(labels[::stride], sample.shape[1])
    power = min(_POWERS, key=lambda power: float(np.square(_raised(sample, power) - wanted).sum()))
    return Prediction(_raised(prediction.held_out, power), _raised(prediction.test, power))


def _raised(probabilities: Floats, power: float) -> Floats:
    return softmax(power * np.log(probabilities + 1e-4))


def blend(members: list[Prediction], labels: Integers) -> tuple[Prediction, NDArray[np.float64]]:
    """The mixture and its weights. Each held-out row is mixed with weights that were chosen without it."""
    wanted = one_hot(labels, members[0].held_out.shape[1])
    groups = [slice(start, None, _GROUPS) for start in range(_GROUPS)]
    products = []
    for rows in groups:
        errors = np.array([(member.held_out[rows] - wanted[rows]).ravel() for member in members])
        products.append((errors @ errors.T).astype(np.float64))
    total = np.sum(products, axis=0)
    held_out, test = np.zeros_like(wanted), np.zeros_like(members[0].test)
    for rows, own in zip(groups, products, strict=True):
        for member, weight in zip(members, _weights(total - own).tolist(), strict=True):
            held_out[rows] += weight * member.held_out[rows]
    weights = _weights(total)
    for member, weight in zip(members, weights.tolist(), strict=True):
        if weight:
            test += weight * member.test
    return Prediction(held_out, test), weights


def _weights(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """Greedy selection with replacement, by Brier score, from random subsets of the members.

    `products` holds the inner products of the members' errors. The subsets keep one lucky member from taking all;
    each has one of the best two, so that it is never all weak.
    """
    size, bags = len(products), np.arange(_BAGS)
    barred = np.random.default_rng(0).random((_BAGS, size)) < 0.4
    leaders = np.argsort(products.diagonal())[: 2 if size > 6 else 1]
    barred[bags, leaders[bags % len(leaders)]] = False
    counts = np.zeros((_BAGS, size))
    for _ in range(_PICKS):
        costs = np.where(barred, np.inf, 2 * counts @ products + products.diagonal())
        counts[bags, costs.argmin(axis=1)] += 1
    return counts.sum(axis=0) / counts.sum()
