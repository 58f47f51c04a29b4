"""The likelihood of a segment's clicks, and passes over it.

A pair's clicks are Poisson with mean ``exposure * exp(level + utility) * r``, where ``r`` is the user's own liking
for the item, gamma-distributed with mean 1 and shape 1. Integrating ``r`` out keeps a much-repeated item from counting
as many witnesses: ``log p = n log m - (n + 1) log(1 + m)`` for ``n`` clicks where ``m`` were expected.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from pyrec.base.jit import compiled
from pyrec.fit.examples import Examples
from pyrec.fit.vectors import UNIT, Directions, Floats, Indices, Vectors

kernel = compiled(nogil=True, fastmath=True)


@kernel
def dot(a: Floats, b: NDArray[Any]) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def as_query(direction: Directions, out: Floats) -> None:
    """Scales a direction so that its product with an item's vector is their cosine."""
    square = np.float32(1e-9)
    for i in range(len(out)):
        out[i] = direction[i]
        square += out[i] * out[i]
    scale = np.float32(1 / (UNIT * np.sqrt(square)))
    for i in range(len(out)):
        out[i] *= scale


@register_jitable
def utility(sharpness: Any, cosine: Any, appeal: Any) -> Any:
    """The part of the score that a refit fits, for numbers or arrays."""
    return sharpness * cosine + appeal


@kernel
def segment_fit(examples: Examples, segment: int, utilities: Floats, slopes: Floats, curvatures: Floats) -> float:
    """The log-likelihood at the segment's best level. Writes its derivatives by each pair's utility."""
    pairs = range(examples.starts[segment], examples.starts[segment + 1])
    clicks = expected = 0.0
    for pair in pairs:
        slopes[pair] = examples.exposures[pair] * np.exp(min(max(utilities[pair], -30), 30)) + 1e-20
        clicks += examples.clicks[pair]
        expected += slopes[pair]
    level = clicks / expected
    for _ in range(4):
        slope, curvature = 0.0, 1e-3
        for pair in pairs:
            n, share = examples.clicks[pair], 1 / (1 + level * slopes[pair])
            slope += n - (n + 1) * (1 - share)
            curvature += (n + 1) * share * (1 - share)
        level *= np.exp(min(max(slope / curvature, -1.5), 1.5))
    total = 0.0
    for pair in pairs:
        n, mean = examples.clicks[pair], level * slopes[pair]
        share = 1 / (1 + mean)
        total += n * np.log(mean) + (n + 1) * np.log(share)
        slopes[pair], curvatures[pair] = n - (n + 1) * (1 - share), (n + 1) * share * (1 - share)
    return total


@kernel
def fit_of(examples: Examples, segments: Indices, utilities: Floats, slopes: Floats, curvatures: Floats) -> Floats:
    """``segment_fit`` for several segments."""
    fits = np.empty(len(segments), np.float32)
    for row in range(len(segments)):
        fits[row] = segment_fit(examples, segments[row], utilities, slopes, curvatures)
    return fits


@kernel
def pair_dots(examples: Examples, segments: Indices, queries: Floats, vectors: Vectors, out: Floats) -> None:
    """Each pair's vector times its segment's query; ``queries`` has a row for each of ``segments``."""
    for row in range(len(segments)):
        for pair in range(examples.starts[segments[row]], examples.starts[segments[row] + 1]):
            out[pair] = dot(queries[row], vectors[examples.slots[pair]])
