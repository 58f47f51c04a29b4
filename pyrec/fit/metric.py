"""A learned metric: the matrix ``L`` under which ``cos(L context, L item)`` best predicts clicks."""

import numpy as np

from pyrec.base.vectors import unit_rows
from pyrec.fit.examples import Examples
from pyrec.fit.likelihood import dot, kernel, pair_dots, segment_fit, utility
from pyrec.fit.state import Fit
from pyrec.fit.vectors import CHUNK, Floats, Indices, Vectors, chunks, lengths
from pyrec.fit.verdict import PROMISING, is_better

EPOCHS = 6
BATCHES = 32  # in an epoch, unless they would be larger than a chunk
RATE = 0.003
WORTH_ANOTHER_EPOCH = 0.2  # the share of all the gain that the last epoch must have brought
LEAST_STRETCH = 0.2  # of any direction, where the usual is 1: the codes must keep enough of it to undo the metric


def inverse(metric: Floats) -> Floats:
    """As far as the codes allow: an older model's metric may have no least stretch."""
    left, stretches, right = np.linalg.svd(metric)
    return (right.T / np.maximum(stretches, LEAST_STRETCH / 2)) @ left.T


def _invertible(metric: Floats) -> Floats:
    left, stretches, right = np.linalg.svd(metric)
    return (left * np.maximum(stretches, LEAST_STRETCH)) @ right


def learn_metric(fit: Fit) -> Floats | None:
    """A metric for the vectors, by Adam for as long as the held-out events are predicted better."""
    rng, vectors = np.random.default_rng(0), fit.vectors
    met = np.flatnonzero(np.bincount(fit.examples.slots))
    scales = np.ones(len(vectors), np.float32)
    utilities = np.empty_like(fit.cosines)

    def measure(candidate: Floats | None) -> Floats:
        matrix = metric if candidate is None else candidate
        for rows in chunks(len(met)):
            floats = vectors[met[rows]].astype(np.float32)
            scales[met[rows]] = 1 / lengths(floats if candidate is None else floats @ matrix.T)
        for rows in chunks(len(fit.held_out)):
            segments = fit.held_out[rows]
            pair_dots(
                fit.examples,
                segments,
                unit_rows(unit_rows(fit.tastes[segments]) @ matrix.T) @ matrix,
                vectors,
                fit.cosines,
            )
        fit.cosines *= scales[fit.examples.slots]
        return fit.judge()

    metric = np.eye(vectors.shape[1], dtype=np.float32)
    best, best_fit = None, (first_fit := measure(None))
    mean, square, step = np.zeros_like(metric), np.zeros_like(metric), 0
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(fit.training), max(BATCHES, len(fit.training) // CHUNK)):
            contexts = unit_rows(fit.tastes[batch])
            tastes = contexts @ metric.T
            length = lengths(tastes)[:, None]
            tastes /= length
            pulls = _pulls(
                fit.examples, batch, tastes @ metric, vectors, scales * np.float32(fit.sharpness), fit.appeal,
                utilities, fit.slopes, fit.curvatures,
            )  # fmt: skip
            turns = pulls @ metric.T
            turns -= tastes * np.einsum("ij,ij->i", turns, tastes)[:, None]
            gradient = tastes.T @ pulls + (turns / length).T @ contexts
            gradient += gradient.T
            step += 1
            mean += (gradient - mean) / min(step, 5)
            square += (gradient**2 - square) / min(step, 50)
            metric = metric + np.float32(RATE) * mean / (np.sqrt(square.mean()) + np.float32(1e-8))
        metric *= np.sqrt(len(metric)) / np.linalg.norm(metric)
        new_fit = measure(metric)
        if not is_better(new_fit - best_fit, PROMISING):
            break
        gain, total_gain = (new_fit - best_fit).sum(), (new_fit - first_fit).sum()
        best, best_fit = metric, new_fit
        if gain < WORTH_ANOTHER_EPOCH * total_gain:
            break
    fit.compare(fit.held_out)
    return None if best is None else _invertible(best)


@kernel
def _pulls(
    examples: Examples, segments: Indices, queries: Floats, vectors: Vectors, scales: Floats, appeal: Floats,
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
