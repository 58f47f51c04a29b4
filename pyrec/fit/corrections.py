"""Item corrections from co-clicks: an item moves toward the tastes that clicked it and away from the others."""

import numpy as np

from pyrec.fit.examples import Examples
from pyrec.fit.likelihood import as_query, dot, kernel, segment_fit, utility
from pyrec.fit.state import Fit
from pyrec.fit.vectors import UNIT, Directions, Floats, Indices, Vectors, coarsen, restore
from pyrec.fit.verdict import PROMISING, is_better

EPOCHS = 8
RATES = (0.016, 0.064)
WORTH_ANOTHER_EPOCH = 0.1  # the share of all the gain that the last epoch must have brought
LEAST_STEP = 2e-4  # of a unit vector: rounding would undo a shorter one


def learn_corrections(fit: Fit) -> bool:
    """Moves the vectors by Adagrad, with longer steps while they pay and only while they pay. Tells if any did."""
    rng = np.random.default_rng(0)
    squares, before = np.ones(len(fit.vectors), np.float32), np.empty(fit.vectors.shape, np.int8)
    best_fit = first_fit = fit.judge()
    for epoch in range(EPOCHS):
        coarsen(fit.vectors, before)
        _descend(
            fit.examples, rng.permutation(fit.training), fit.tastes, fit.vectors, squares, fit.appeal, fit.sharpness,
            RATES[min(epoch, len(RATES) - 1)], fit.cosines, fit.slopes, fit.curvatures,
        )  # fmt: skip
        # Slates move the vectors too little for the training tastes to be worth summing again.
        fit.follow_vectors(len(fit.training))
        new_fit = fit.judge()
        if not is_better(new_fit - best_fit, PROMISING):
            restore(before, fit.vectors)
            fit.follow_vectors(len(fit.training))
            return epoch > 0
        if (new_fit - best_fit).sum() < WORTH_ANOTHER_EPOCH * (new_fit - first_fit).sum():
            break
        best_fit = new_fit
    return True


@kernel
def _descend(
    examples: Examples, segments: Indices, tastes: Directions, vectors: Vectors, squares: Floats, appeal: Floats,
    sharpness: float, rate: float, utilities: Floats, slopes: Floats, curvatures: Floats,
) -> None:  # fmt: skip
    taste = np.empty(vectors.shape[1], np.float32)
    for segment in segments:
        as_query(tastes[segment], taste)
        pairs = range(examples.starts[segment], examples.starts[segment + 1])
        for pair in pairs:
            utilities[pair] = utility(
                sharpness, dot(taste, vectors[examples.slots[pair]]), appeal[examples.slots[pair]]
            )
        segment_fit(examples, segment, utilities, slopes, curvatures)
        for pair in pairs:
            slot, vector = examples.slots[pair], vectors[examples.slots[pair]]
            squares[slot] += slopes[pair] ** 2
            step = np.float32(rate * slopes[pair] / np.sqrt(squares[slot]))
            if abs(step) < LEAST_STEP:
                continue
            cosine = (utilities[pair] - appeal[slot]) / sharpness
            shrink = np.float32(1 / np.sqrt(1 + 2 * step * cosine + step * step))
            pull = shrink * step * np.float32(UNIT * UNIT)
            for i in range(len(vector)):
                vector[i] = min(max(np.rint(shrink * vector[i] + pull * taste[i]), np.float32(-UNIT)), np.float32(UNIT))
