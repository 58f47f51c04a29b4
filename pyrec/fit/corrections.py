"""Item corrections from co-clicks: an item moves toward the tastes that clicked it and away from the others."""

from collections.abc import Callable

import numpy as np

from pyrec.fit.examples import Examples, Floats, Indices
from pyrec.fit.likelihood import dot, kernel, segment_fit, utility
from pyrec.fit.state import Fit, is_better

EPOCHS = 8
SLATE_RATES = (0.016, 0.064)
BARE_RATES = (0.064, 0.25)  # random rivals are easier to tell from a click than a slate's are


def learn_corrections(fit: Fit, tastes_of: Callable[[Floats], Floats], vectors: Floats) -> Floats:
    """Corrects unit ``vectors`` by Adagrad, with longer steps while they pay and only while they pay."""
    rng = np.random.default_rng(0)
    utilities = np.empty_like(fit.cosines)
    squares = np.ones(len(vectors), np.float32)

    def descend(segments: Indices, tastes: Floats, rate: float) -> Floats:
        moved = vectors.copy()
        _descend(
            fit.examples, rng.permutation(segments), tastes, moved, squares, fit.appeal, fit.sharpness, rate,
            utilities, fit.slopes, fit.curvatures,
        )  # fmt: skip
        return moved

    rates = BARE_RATES if fit.examples.mostly_bare else SLATE_RATES
    tastes = tastes_of(vectors)
    fit.compare(fit.all, tastes, vectors)
    best_fit, best_rate = (first_fit := fit.evaluate(fit.held_out)), 0.0
    for epoch in range(EPOCHS):
        rate = rates[min(epoch, len(rates) - 1)]
        before = fit.cosines.copy(), fit.appeal.copy(), fit.sharpness
        moved = descend(fit.training, tastes, rate)
        moved_tastes = tastes_of(moved)
        fit.compare(fit.all, moved_tastes, moved)
        fit.step_sharpness(fit.held_out)
        new_fit = fit.evaluate(fit.held_out)
        if not is_better(new_fit, best_fit):
            fit.cosines, fit.appeal, fit.sharpness = before
            break
        stalled = (new_fit - best_fit).sum() < 0.1 * (new_fit - first_fit).sum()
        vectors, tastes, best_fit, best_rate = moved, moved_tastes, new_fit, rate
        if stalled:
            break
    return descend(fit.held_out, tastes, best_rate) if best_rate else vectors


@kernel
def _descend(
    examples: Examples, segments: Indices, tastes: Floats, vectors: Floats, squares: Floats, appeal: Floats,
    sharpness: float, rate: float, utilities: Floats, slopes: Floats, curvatures: Floats,
) -> None:  # fmt: skip
    for segment in segments:
        taste, pairs = tastes[segment], range(examples.starts[segment], examples.starts[segment + 1])
        for pair in pairs:
            utilities[pair] = utility(
                sharpness, dot(taste, vectors[examples.slots[pair]]), appeal[examples.slots[pair]]
            )
        segment_fit(examples, segment, utilities, slopes, curvatures)
        for pair in pairs:
            slot, vector = examples.slots[pair], vectors[examples.slots[pair]]
            squares[slot] += slopes[pair] ** 2
            step = np.float32(rate * slopes[pair] / np.sqrt(squares[slot]))
            cosine = (utilities[pair] - appeal[slot]) / sharpness
            shrink = np.float32(1 / np.sqrt(1 + 2 * step * cosine + step * step))
            for i in range(len(vector)):
                vector[i] = shrink * (vector[i] + step * taste[i])
