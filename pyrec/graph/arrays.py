"""Array types, and the small operations that several learners share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]
Matrix = Any  # a float32 array, dense or CSR
Operator = Callable[[Floats], Floats]

TINY = np.float32(1e-12)


def softmax(scores: Floats) -> Floats:
    # The floor keeps out subnormal numbers, which slow every later product.
    powers = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return powers / powers.sum(axis=1, keepdims=True)


def shares(mass: Floats) -> Floats:
    """Rows that sum to 1; a row of zeros becomes uniform."""
    mass = mass + TINY
    return mass / mass.sum(axis=1, keepdims=True)


def one_hot(classes: Integers, n_classes: int) -> Floats:
    return (classes[:, None] == np.arange(n_classes)).astype(np.float32)


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def scale_rows(matrix: Matrix, factors: NDArray[Any]) -> Matrix:
    """A CSR matrix that shares its indices with `matrix`."""
    data = matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def sparse_unit_rows(matrix: Matrix) -> Matrix:
    """A CSR matrix with rows of length 1. Rows of zeros stay so."""
    return scale_rows(matrix, 1 / np.sqrt((matrix * matrix).sum(axis=1) + TINY))


def unit_block(block: Floats) -> Floats:
    """Centred, with a mean squared row length of 1, so that one penalty suits any block."""
    block = block - block.mean(axis=0, dtype=np.float64).astype(np.float32)
    return block / np.float32(np.sqrt(np.square(block).sum(dtype=np.float64) / len(block)) + 1e-6)


def standardised(block: Floats) -> Floats:
    """As `unit_block`, with every column given the same spread."""
    return unit_block(block / (block.std(axis=0, dtype=np.float64) + 1e-3).astype(np.float32))


def leading_axes(forward: Operator, backward: Operator, width: int, rank: int, passes: int) -> Floats:
    """The leading right singular vectors of a linear map from `width` dimensions, by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((width, min(rank, width)), np.float32)
    for _ in range(passes):
        axes = backward(forward(axes))
        axes = axes @ _whitening(axes)
    image = forward(axes)
    return axes @ np.linalg.eigh(image.T @ image)[1][:, ::-1]


def _whitening(columns: Floats) -> Floats:
    """Makes `columns` orthonormal, several times faster than QR does."""
    precise = columns.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    return (vectors / np.sqrt(np.maximum(values, values[-1] * 1e-10 + 1e-30))).astype(np.float32)
