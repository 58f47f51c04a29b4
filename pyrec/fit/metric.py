"""A learned metric: the matrix ``L`` under which ``cos(L context, L item)`` best predicts clicks."""

import numpy as np

from pyrec.fit.examples import Examples, Floats, Indices
from pyrec.fit.likelihood import dot, kernel, segment_fit, utility
from pyrec.fit.state import Fit, is_better, lengths, unit

EPOCHS = 6
BATCHES = 32
RATE = 0.003
WORTH_ANOTHER_EPOCH = 0.2  # the share of all the gain that the last epoch must have brought


def learn_metric(fit: Fit, contexts: Floats, vectors: Floats, metric: Floats) -> Floats:
    """Improves ``metric`` with Adam, for as long as the held-out users are predicted better."""
    rng = np.random.default_rng(0)
    met = np.unique(fit.examples.slots)
    scales = np.ones(len(vectors), np.float32)
    utilities = np.empty_like(fit.cosines)

    def measure(candidate: Floats) -> Floats:
        for chunk in np.array_split(met, 1 + len(met) // 8192):
            scales[chunk] = 1 / lengths(vectors[chunk] @ candidate.T)
        fit.compare(fit.held_out, unit(contexts[fit.held_out] @ candidate.T) @ candidate, vectors)
        fit.cosines *= scales[fit.examples.slots]
        return fit.evaluate(fit.held_out)

    best, best_fit = metric, (first_fit := measure(metric))
    mean, square, step = np.zeros_like(metric), np.zeros_like(metric), 0
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(fit.training), BATCHES):
            tastes = contexts[batch] @ metric.T
            length = lengths(tastes)[:, None]
            tastes /= length
            pulls = _pulls(
                fit.examples, batch, tastes @ metric, vectors, scales * np.float32(fit.sharpness), fit.appeal,
                utilities, fit.slopes, fit.curvatures,
            )  # fmt: skip
            turns = pulls @ metric.T
            turns -= tastes * np.einsum("ij,ij->i", turns, tastes)[:, None]
            gradient = tastes.T @ pulls + (turns / length).T @ contexts[batch]
            gradient += gradient.T
            step += 1
            mean += (gradient - mean) / min(step, 5)
            square += (gradient**2 - square) / min(step, 50)
            metric = metric + np.float32(RATE) * mean / (np.sqrt(square.mean()) + np.float32(1e-8))
        metric *= np.sqrt(len(metric)) / np.linalg.norm(metric)
        new_fit = measure(metric)
        if not is_better(new_fit, best_fit):
            break
        gain, total_gain = (new_fit - best_fit).sum(), (new_fit - first_fit).sum()
        best, best_fit = metric, new_fit
        if gain < WORTH_ANOTHER_EPOCH * total_gain:
            break
    return best


@kernel
def _pulls(
    examples: Examples, segments: Indices, queries: Floats, vectors: Floats, scales: Floats, appeal: Floats,
    utilities: Floats, slopes: Floats, curvatures: Floats,
) -> Floats:  # fmt: skip
    """The gradient of each segment's log-likelihood by its query."""
    result = np.zeros_like(queries)
    for row in range(len(segments)):
        pairs = range(examples.starts[segments[row]], examples.starts[segments[row] + 1])
        for pair in pairs:
            slot = examples.slots[pair]
            utilities[pair] = utility(scales[slot], dot(queries[row], vectors[slot]), appeal[slot])
        segment_fit(examples, segments[row], utilities, slopes, curvatures)
        for pair in pairs:
            slot = examples.slots[pair]
            weight, vector, pull = slopes[pair] * scales[slot], vectors[slot], result[row]
            for i in range(len(pull)):
                pull[i] += weight * vector[i]
    return result
