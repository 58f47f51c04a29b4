"""Multinomial logistic regression, on SciPy's L-BFGS.

scikit-learn's does not keep a short budget: it is the first model tried, its import alone takes over a second, and its
fit cannot be stopped at a deadline.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyrec.graph.arrays import Floats, Matrix, one_hot, softmax
from pyrec.graph.folds import Fold

_ITERATIONS = 40


def logistic(blocks: Sequence[Matrix], fold: Fold, penalty: float) -> Floats:
    """Every node's probabilities. Minimises the summed log loss plus `penalty` / 2 times the squared weights."""
    from scipy.optimize import minimize  # slow to import, so it counts against the budget

    # The intercept is a small column, so that it is no stiffer than the others.
    blocks = [*blocks, np.full((blocks[0].shape[0], 1), 0.5, np.float32)]
    rows = [block[fold.nodes] for block in blocks]
    transposed = [block.T for block in rows]
    bounds = np.cumsum([block.shape[1] for block in blocks])
    wanted = one_hot(fold.labels, fold.n_classes)

    def predict(parts: Sequence[Matrix], flat: NDArray[np.float64]) -> Floats:
        weights = np.split(flat.astype(np.float32).reshape(-1, fold.n_classes), bounds[:-1])
        scores = parts[0] @ weights[0]
        for part, weight in zip(parts[1:], weights[1:], strict=True):
            scores += part @ weight
        return softmax(scores)

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        fold.deadline.check()
        predicted = predict(rows, flat)
        loss = -np.log(predicted[np.arange(len(wanted)), fold.labels]).sum(dtype=np.float64)
        predicted -= wanted
        gradient = np.vstack([block @ predicted for block in transposed]).ravel()
        return loss + penalty / 2 * (flat @ flat), gradient + penalty * flat

    start = np.zeros(bounds[-1] * fold.n_classes)
    options = {"maxiter": _ITERATIONS, "maxcor": 5, "ftol": 1e-4}
    return predict(blocks, minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x)
