"""Multinomial logistic regression, by scikit-learn."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pyrec.base.extras import require
from pyrec.graph.arrays import Floats, Matrix, softmax
from pyrec.graph.folds import Fold

_ITERATIONS = 40
_WORK_PER_CHECK = 2_000_000_000  # iterations times cells times classes, between two checks of the deadline
_LEAST_STRIDE = 5  # iterations; L-BFGS forgets the curvature whenever it is stopped


def logistic(blocks: Sequence[Matrix], fold: Fold, penalty: float) -> Floats:
    """Every node's probabilities. Minimises the summed log loss plus `penalty` / 2 times the squared weights."""
    # The intercept is a small column, so that it is no stiffer than the others.
    blocks = [*blocks, np.full((blocks[0].shape[0], 1), 0.5, np.float32)]
    bounds = np.cumsum([block.shape[1] for block in blocks[:-1]])
    weights = np.split(_fit(_examples(blocks, fold), fold, penalty), bounds)
    scores = blocks[0] @ weights[0]
    for block, weight in zip(blocks[1:], weights[1:], strict=True):
        scores += block @ weight
    return softmax(scores)


def _examples(blocks: Sequence[Matrix], fold: Fold) -> Matrix:
    """The fold's rows, then a row of zeros for each class, so that every class occurs. Zeros move no weight."""
    parts = [block[fold.nodes] for block in blocks]
    shape = len(fold.nodes) + fold.n_classes, sum(part.shape[1] for part in parts)
    if any(map(sparse.issparse, parts)):
        rows = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        rows.resize(shape)
    else:
        rows = np.zeros(shape, np.float32)
        np.concatenate(parts, axis=1, out=rows[: len(fold.nodes)])
    return rows


def _fit(rows: Matrix, fold: Fold, penalty: float) -> Floats:
    """A column of weights for each class."""
    labels, is_binary = np.append(fold.labels, np.arange(fold.n_classes)), fold.n_classes == 2
    # A fit cannot be stopped, so a large one is made in several strides.
    stride = int(np.clip(_WORK_PER_CHECK // (rows.size * fold.n_classes), _LEAST_STRIDE, _ITERATIONS))
    model = require("sklearn.linear_model", "graph").LogisticRegression(
        C=(2 if is_binary else 1) / penalty,  # two classes share one column, which is the difference of their weights
        tol=min(1e-3, 1 / len(labels)),  # of the mean gradient, which is tiny for a rare word among many examples
        fit_intercept=False,
        warm_start=True,
    )
    for done in range(0, _ITERATIONS, stride):
        fold.deadline.check()
        model.max_iter = min(stride, _ITERATIONS - done)
        if model.fit(rows, labels).n_iter_[0] < model.max_iter:
            break
    weights = model.coef_.T.astype(np.float32)
    return np.hstack([-weights, weights]) / 2 if is_binary else weights
