"""A network with one hidden layer, whose scores may be diffused over the graph as in APPNP."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pyrec.graph.arrays import Floats, Matrix, Operator, one_hot, softmax
from pyrec.graph.features.edges import with_values
from pyrec.graph.folds import Fold

_HIDDEN = 64
_WIDE = 2048  # columns, above which half the hidden units are used, for speed
_STEPS = 60
_BATCH = 512
_EPOCHS = 20
_RATE = 0.02


def graph_network(features: Matrix, fold: Fold, diffuse: Operator, penalty: float) -> Floats:
    """`diffuse` must be a symmetric linear map, since gradients go back through it."""
    network, wanted = Network([features], fold, _HIDDEN // 2, penalty), one_hot(fold.labels, fold.n_classes)
    for step in range(_STEPS):
        scores = diffuse(network.forward([features], dropout=True))
        errors = np.zeros_like(scores)
        errors[fold.nodes] = (softmax(scores[fold.nodes]) - wanted) / len(wanted)
        network.learn(diffuse(errors), step / _STEPS)
    return softmax(diffuse(network.forward([features], dropout=False)))


def perceptron(blocks: Sequence[Matrix], fold: Fold, penalty: float) -> Floats:
    hidden = _HIDDEN // 2 if sum(block.shape[1] for block in blocks) > _WIDE else _HIDDEN
    network, wanted = Network(blocks, fold, hidden, penalty), one_hot(fold.labels, fold.n_classes)
    n_steps = int(np.clip(_EPOCHS * len(wanted) / _BATCH, _STEPS, 20 * _STEPS))
    for step in range(n_steps):
        rows = fold.random.choice(len(wanted), min(_BATCH, len(wanted)), replace=False)
        scores = network.forward([block[fold.nodes[rows]] for block in blocks], dropout=True)
        network.learn((softmax(scores) - wanted[rows]) / len(rows), step / n_steps)
    return softmax(network.forward(blocks, dropout=False))


class Network:
    """The weights, and Adam's state. `penalty` is as in logistic regression."""

    def __init__(self, blocks: Sequence[Matrix], fold: Fold, hidden: int, penalty: float) -> None:
        self._fold, self._decay = fold, penalty / len(fold.nodes)
        shapes = [(block.shape[1], hidden) for block in blocks] + [(1, hidden), (hidden, fold.n_classes)]
        self.weights = [fold.random.standard_normal(shape, np.float32) * 0.1 for shape in shapes]
        self._means = [np.zeros_like(weight) for weight in self.weights]
        self._squares = [np.zeros_like(weight) for weight in self.weights]
        self._steps = 0

    def forward(self, blocks: Sequence[Matrix], dropout: bool) -> Floats:
        self._fold.deadline.check()
        self._inputs = [
            with_values(block, block.data * self._mask(block.data.shape))
            if dropout and sparse.issparse(block)
            else block
            for block in blocks
        ]
        hidden = self.weights[-2]
        for block, weight in zip(self._inputs, self.weights, strict=False):
            hidden = hidden + block @ weight
        self._gate = (hidden > 0) * (self._mask(hidden.shape) if dropout else np.float32(1))
        self._hidden = hidden * self._gate
        return self._hidden @ self.weights[-1]

    def gradients(self, errors: Floats) -> list[Floats]:
        """Of the weights, from that of the latest scores."""
        back = (errors @ self.weights[-1].T) * self._gate
        return [*(block.T @ back for block in self._inputs), back.sum(axis=0, keepdims=True), self._hidden.T @ errors]

    def learn(self, errors: Floats, progress: float) -> None:
        self._steps += 1
        rate = _RATE * min(1, 2 * (1 - progress)) * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        state = zip(self.weights, self.gradients(errors), self._means, self._squares, strict=True)
        for weight, gradient, mean, square in state:
            # In place, since with many words this costs more than the products do.
            scratch = weight * self._decay
            gradient += scratch
            mean *= 0.9
            mean += np.multiply(gradient, 0.1, out=scratch)
            square *= 0.99
            gradient *= gradient
            square += np.multiply(gradient, 0.01, out=scratch)
            np.sqrt(square, out=scratch)
            scratch += 1e-8
            np.divide(mean, scratch, out=scratch)
            weight -= np.multiply(scratch, rate, out=scratch)

    def _mask(self, shape: tuple[int, ...]) -> Floats:
        return self._fold.random.integers(2, size=shape, dtype=bool) * np.float32(2)
