"""What every system is asked to do: a catalogue, users' histories, their order of arrival and their clicks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import unit_rows
from pyrec.tables.vectors import read_vectors

Vectors = NDArray[np.float32]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

SLATE = 5
STEPS = 25
HISTORY = 3
HISTORY_KINDS = ("near", "unrelated")
NEIGHBOURHOOD = 100
FEWEST_ITEMS = 500
_MOST_NEIGHBOURHOODS = 10_000
_MOST_SCORES = 2**28  # held at once


def unit_vectors(path: Path, fewest: int = FEWEST_ITEMS) -> Vectors:
    if len(vectors := read_vectors(path)) < fewest:
        raise ValueError(f"{path} has shape {vectors.shape}; the benchmark needs a matrix of {fewest:,} rows or more")
    return unit_rows(vectors)


def score_blocks(queries: Vectors, vectors: Vectors) -> list[Vectors]:
    """Split `queries` so that a block's scores over the catalogue fit in memory."""
    rows = max(1, min(256, _MOST_SCORES // len(vectors)))
    return [queries[start : start + rows] for start in range(0, len(queries), rows)]


def draw_histories(vectors: Vectors, n_users: int, kind: str, rng: np.random.Generator) -> Integers:
    """Three distinct items for each user: from the 100 nearest to a random item, or from the whole catalogue."""
    if kind == "unrelated":
        return _distinct(len(vectors), n_users, rng)
    anchors = vectors[rng.integers(len(vectors), size=min(n_users, _MOST_NEIGHBOURHOODS))]
    neighbourhoods = np.array(
        [
            np.sort(np.argpartition(scores, -NEIGHBOURHOOD)[-NEIGHBOURHOOD:])
            for block in score_blocks(anchors, vectors)
            for scores in block @ vectors.T
        ]
    )
    return neighbourhoods[np.arange(n_users)[:, None] % len(anchors), _distinct(NEIGHBOURHOOD, n_users, rng)]


def _distinct(bound: int, n_rows: int, rng: np.random.Generator) -> Integers:
    rows = rng.integers(bound, size=(n_rows, HISTORY))
    while (repeats := (np.diff(np.sort(rows)) == 0).any(axis=1)).any():
        rows[repeats] = rng.integers(bound, size=(int(repeats.sum()), HISTORY))
    return rows


def draw_positions(n_slates: int, rng: np.random.Generator) -> Integers:
    """Where each slate is clicked; half get -1, for no click."""
    return np.where(rng.random(n_slates) < 0.5, rng.integers(SLATE, size=n_slates), -1)


@dataclass(frozen=True)
class Workload:
    """Users are the row numbers of `histories`. The other arrays have an entry for each step, in order of arrival."""

    histories: Integers
    users: Integers
    positions: Integers
    turns: Integers  # how many slates this user has had before
    after_click: Mask

    @classmethod
    def draw(cls, histories: Integers, steps: int, rng: np.random.Generator) -> Self:
        users = rng.permutation(np.repeat(np.arange(len(histories)), steps))
        positions = draw_positions(len(users), rng)
        sessions = np.argsort(users, kind="stable").reshape(-1, steps)
        turns, after_click = np.empty_like(users), np.zeros(len(users), bool)
        turns[sessions] = np.arange(steps)
        after_click[sessions[:, 1:]] = positions[sessions[:, :-1]] >= 0
        return cls(histories, users, positions, turns, after_click)

    def only(self, kept: Mask) -> Self:
        """The steps in `kept`, which must hold the start of each session that it touches."""
        users = self.users[kept]
        histories = self.histories[: users.max() + 1]
        return type(self)(histories, users, self.positions[kept], self.turns[kept], self.after_click[kept])

    def first_users(self, n_users: int) -> Self:
        return self.only(self.users < n_users)

    def sample(self, n_checks: int, among: Mask | None = None) -> Mask:
        """Up to `n_checks` random steps, the same on every call, from the first `n_checks / 2` users."""
        eligible = self.users < max(1, n_checks // 2)
        steps = np.flatnonzero(eligible if among is None else eligible & among)
        checked = np.zeros(len(self.users), bool)
        checked[np.random.default_rng(0).permutation(steps)[:n_checks]] = True
        return checked

    def leading_to(self, checked: Mask) -> Mask:
        """The steps of each user up to their last one in `checked`."""
        last = np.full(len(self.histories), -1)
        np.maximum.at(last, self.users[checked], self.turns[checked])
        return self.turns <= last[self.users]
