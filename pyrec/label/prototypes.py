"""Sort articles by their likeness to a prototype of each class, which needs few labels or none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pyrec.base.vectors import unit_rows
from pyrec.graph.arrays import Floats, Integers, one_hot, scale_rows, softmax
from pyrec.label.neighbours import neighbour_edges

_NEIGHBOURS_SHARE = 0.7
_AMPLE_CLASS = 30  # articles; in a smaller class, many neighbours are of other classes
_SHARPNESS = 20
_ROUNDS = 5
_NAME_SHARE = 0.75  # with less, a name that has few articles drifts into a large subject
_OTHER_HANDICAP = 0.5


@dataclass(frozen=True, eq=False)
class Space:
    """Articles as unit rows. They are not centred: that would split a subject that fills most of a catalogue."""

    vectors: Floats
    edges: pd.DataFrame
    points: Floats  # each vector blended with its neighbours'
    sharpness: float  # from cosines to log odds

    @classmethod
    def of(cls, vectors: Floats, n_classes: int) -> "Space":
        vectors = unit_rows(vectors)
        edges, n = neighbour_edges(vectors), len(vectors)
        links = sparse.csr_array((np.ones(len(edges), np.float32), edges.to_numpy().T), shape=(n, n))
        share = _NEIGHBOURS_SHARE * min(1, n / (_AMPLE_CLASS * n_classes))
        walk = scale_rows(links, share / np.maximum(links.sum(axis=1), 1))
        points = vectors
        for _ in range(4):
            points = walk @ points + (1 - share) * vectors
        # Some encoders put all texts in a narrow cone.
        spread = max(1 - float(np.square(vectors.mean(axis=0)).sum()), 1e-3)
        return cls(vectors, edges, unit_rows(points), _SHARPNESS / spread)


def from_names(space: Space, names: Floats, anything: Floats | None = None) -> Floats:
    """Each article's chances. With `anything`, the vector of no subject in particular, the last are of "other"."""
    handicaps = np.zeros(len(names), np.float32)
    if anything is not None:
        names = np.vstack([names, unit_rows(names.mean(axis=0, keepdims=True) + anything)])
        handicaps = np.append(handicaps, np.float32(_OTHER_HANDICAP))
    return _refined(space, names, np.full(len(names), _NAME_SHARE, np.float32), handicaps)


def from_examples(space: Space, labels: Integers) -> Floats:
    """Each article's chances, from the rows whose label is not -1."""
    known = labels >= 0
    members = one_hot(labels[known], int(labels.max()) + 1)
    counts = members.sum(axis=0)
    anchors = unit_rows(members.T @ space.points[known])
    return _refined(space, anchors, (counts + 3) / (counts + 5), np.zeros_like(counts))


def _refined(space: Space, anchors: Floats, anchor_shares: Floats, handicaps: Floats) -> Floats:
    """A prototype starts at its anchor, and moves part of the way to the mean of the articles that it draws."""
    # In a tiny catalogue, a prototype would move onto a lone article and then be sure of it.
    trust = min(1, len(space.points) / (5 * len(anchors))) ** 2
    prototypes, kept = anchors, 1 - trust * (1 - anchor_shares[:, None])
    for _ in range(_ROUNDS):
        chances = softmax(space.points @ (space.sharpness * prototypes.T) - handicaps)
        prototypes = unit_rows(kept * anchors + (1 - kept) * unit_rows(chances.T @ space.points))
    return softmax(space.points @ (space.sharpness * prototypes.T) - handicaps)
