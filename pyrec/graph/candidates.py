"""The models that are tried, cheap and broadly useful ones first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from pyrec.graph.arrays import Floats, Matrix, shares
from pyrec.graph.features.views import Views
from pyrec.graph.features.votes import Votes
from pyrec.graph.folds import Fold
from pyrec.graph.learners.linear import logistic
from pyrec.graph.learners.network import graph_network, perceptron
from pyrec.graph.learners.smoothing import consult_lookalikes
from pyrec.graph.learners.trees import boosted_trees, extra_trees, telling_columns

Blocks = Callable[[Fold], list[Matrix]]
Learner = Callable[[list[Matrix], Fold], Floats]

_ON_GRAPH = "linear on votes and roles"
_ON_ROLES = "linear on roles"
_ON_FEATURES = "linear on features"
_ON_COUNTS = "linear on counts"
_ON_SMOOTHED = "linear on smoothed features"
_LIGHTLY_ON_SMOOTHED = f"{_ON_SMOOTHED}, light penalty"


@dataclass(frozen=True)
class Candidate:
    name: str
    learner: Learner
    inputs: Callable[[], Blocks]  # does the work that folds share
    smooth: bool = False  # whether to try correct-and-smooth on top
    scout: str | None = None  # a cheaper candidate; if that one does badly, this one is left out
    probe: bool = True  # whether it may be dropped after its first folds
    library: str | None = None  # of the `graph` extra; its slow import must not pass for a slow first fold


class Inputs:
    """What learners are fed, for one split of the labels."""

    def __init__(self, views: Views, votes: Callable[[], Votes]) -> None:
        self._views, self._votes = views, votes

    def view(self, name: str) -> Callable[[], Blocks]:
        def prepare() -> Blocks:
            view = getattr(self._views, name)
            return lambda _: view if isinstance(view, list) else [view]

        return prepare

    def with_lookalikes(self, name: str) -> Callable[[], Blocks]:
        def prepare() -> Blocks:
            blocks = [getattr(self._views, name), *self._views.lookalikes]
            return lambda _: blocks

        return prepare

    def walk(self) -> Blocks:
        votes = self._votes()
        return lambda fold: [votes.without(fold.index)[:, 0]]

    def graph(self) -> Blocks:
        votes, roles = self._votes(), self._views.roles
        return lambda fold: [votes.features(fold.index), roles * 2]

    def everything(self) -> Blocks:
        views, graph = self._views, self.graph()
        shared = [views.spectrum] if views.features is None else [views.features, *(hop / 2 for hop in views.hops)]
        return lambda fold: graph(fold) + shared

    def table(self) -> Blocks:
        """A few columns of each kind, for trees."""
        views = self._views
        if views.edges.is_empty:
            return lambda fold: [telling_columns(views.features, fold, 64), *views.lengths]
        graph = self.graph()
        if views.features is None:
            spectrum = views.spectrum[:, :16]
            return lambda fold: [*graph(fold), spectrum]
        shared = [block[:, :16] for block in (views.components, *views.hops, *views.lengths)]
        return lambda fold: [*graph(fold), *shared, telling_columns(views.features, fold, 48)]


def candidates(views: Views, votes: Callable[[], Votes]) -> Iterator[Candidate]:
    """Lazy, so that the first are tried before the features are encoded."""
    inputs, has_edges = Inputs(views, votes), not views.edges.is_empty
    features, smoothed, counts, roles = map(inputs.view, ("features", "smoothed", "counts", "roles"))
    if has_edges:
        yield Candidate("label propagation", lambda blocks, _: shares(blocks[0]), inputs.walk)
        yield _linear(_ON_GRAPH, 3, inputs.graph, probe=False)
    has_features, has_words = len(views.encodings) > 0, len(views.encodings) > 1
    has_both, has_either = has_features and has_edges, has_features or has_edges
    # A graph network reads every node at every step, which only sparse or narrow features make cheap.
    lean = features if sparse.issparse(views.features) else inputs.view("components")
    gentle, firm = (partial(_graph_network, views, penalty) for penalty in (0.2, 1))
    has_lookalikes = has_both and views.has_lookalikes

    def consulting(view: str, penalty: float, suffix: str = "") -> Candidate:
        name, learner = f"linear on {view} features + lookalikes{suffix}", partial(_consulting, penalty)
        blocks = inputs.with_lookalikes(view)
        return Candidate(name, learner, blocks, scout=_ON_SMOOTHED, probe=False)

    plan = [
        (has_features, _linear(_ON_FEATURES, 0.3, features, smooth=has_edges, probe=False)),
        (has_words, _linear(_ON_COUNTS, 1, counts, probe=False)),
        (has_both, _linear(_ON_SMOOTHED, 1, smoothed, smooth=True, probe=False)),
        (has_lookalikes, consulting("smoothed", 1)),
        (has_lookalikes, consulting("pooled", 1)),
        (has_lookalikes, consulting("smoothed", 0.3, ", light penalty")),
        (has_edges, _linear("linear on everything", 1, inputs.everything)),
        (has_both, _linear(_LIGHTLY_ON_SMOOTHED, 0.15, smoothed, smooth=True, scout=_ON_SMOOTHED)),
        (has_edges, _linear(_ON_ROLES, 0.3, roles, probe=False)),
        (has_words, Candidate("network on counts", _network(3), counts, scout=_ON_COUNTS)),
        (has_both, Candidate("graph network", firm, lean, True, _ON_SMOOTHED)),
        (has_features, Candidate("network on features", _network(0.5), features, has_edges)),
        (has_edges, _linear("linear on links", 0.3, inputs.view("links"))),
        (has_either, Candidate("boosted trees", _boosting, inputs.table, library="lightgbm")),
        (has_either, _forest("extra trees", 2, inputs.table)),
        (has_edges, Candidate("network on everything", _network(1), inputs.everything)),
        (has_both, Candidate("graph network, light penalty", gentle, lean, True, _LIGHTLY_ON_SMOOTHED)),
        (has_edges, _forest("extra trees on votes and roles", 3, inputs.graph, scout=_ON_GRAPH)),
        (has_edges, _forest("extra trees on roles", 2, roles, scout=_ON_ROLES)),
        (has_features, _linear(f"{_ON_FEATURES}, heavy penalty", 3, features, scout=_ON_FEATURES)),
        (has_edges, _linear("linear on everything, light penalty", 0.1, inputs.everything)),
        (has_edges, Candidate("network on the spectrum", _network(1), inputs.view("spectrum"), True, _ON_GRAPH)),
    ]
    yield from (candidate for applies, candidate in plan if applies)


def _linear(name: str, penalty: float, inputs: Callable[[], Blocks], **options: Any) -> Candidate:
    return Candidate(name, partial(logistic, penalty=penalty), inputs, **options)


def _consulting(penalty: float, blocks: list[Matrix], fold: Fold) -> Floats:
    return consult_lookalikes(logistic(blocks[:1], fold, penalty), blocks[1:], fold)


def _network(penalty: float) -> Learner:
    return partial(perceptron, penalty=penalty)


def _forest(name: str, leaf: int, inputs: Callable[[], Blocks], scout: str | None = None) -> Candidate:
    def learner(blocks: list[Matrix], fold: Fold) -> Floats:
        return extra_trees(np.hstack(blocks), fold, leaf)

    return Candidate(name, learner, inputs, scout=scout, library="sklearn.tree")


def _boosting(blocks: list[Matrix], fold: Fold) -> Floats:
    return boosted_trees(np.hstack(blocks), fold)


def _graph_network(views: Views, penalty: float, blocks: list[Matrix], fold: Fold) -> Floats:
    return graph_network(blocks[0], fold, lambda scores: views.edges.diffuse(scores, 4, 0.1, fold.deadline), penalty)
