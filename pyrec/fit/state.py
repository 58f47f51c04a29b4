"""The parameters that the stages of a refit improve in turn."""

import numpy as np

from pyrec.base.vectors import unit_rows
from pyrec.fit.examples import Events, contexts, make_examples
from pyrec.fit.likelihood import fit_of, pair_dots, utility
from pyrec.fit.vectors import UNIT, Floats, Indices, Vectors, chunks
from pyrec.fit.verdict import FEWEST_JUDGES, HELD_OUT

APPEAL_VARIANCES = (0.02, 0.06, 0.2, 0.5, 1.2, 3.0)
SHARPNESS_PRIOR = 1.0  # the precision of the belief that it stays as it was


class Fit:
    """The arguments of each pair's ``utility``, and the likelihood's derivatives by it.

    The engine learns appeal and the taste's weight online. They are fitted here only so that no stage is credited
    with them.

    The users who came last are held out. No refit has learned from them, since the cut moves only forward, and they
    tend to read the newest items, as tomorrow's users will. Their feedback judges, or failing that their histories.
    """

    def __init__(self, events: Events, vectors: Vectors, sharpness: float, slate_mass: float, bare_mass: float) -> None:
        self.events, self.vectors, self.slate_mass, self.bare_mass = events, vectors, slate_mass, bare_mass
        self.examples = examples = make_examples(events, np.flatnonzero(vectors.any(axis=1)), len(vectors))
        judges = np.flatnonzero(~examples.of_history)
        if len(judges) < HELD_OUT * FEWEST_JUDGES:
            judges = np.arange(len(examples.users))
        cut = (
            np.searchsorted(examples.users, examples.users[judges[-1 - len(judges) // HELD_OUT]]) if len(judges) else 0
        )
        self.training, self.held_out = np.arange(cut), judges[judges >= cut]
        self.sharpness = self._first_sharpness = sharpness
        self.appeal = np.zeros(len(vectors), np.float32)
        self.tastes = np.empty((len(examples.users), vectors.shape[1]), np.int8)
        self.cosines, self.slopes, self.curvatures = np.zeros((3, len(examples.slots)), np.float32)

    def follow_vectors(self, first: int = 0) -> None:
        """Brings the tastes from segment ``first`` on up to date, and the held-out pairs' cosines."""
        contexts(self.events, self.examples, self.vectors, self.slate_mass, self.bare_mass, first, self.tastes)
        self.compare(self.held_out)

    def judge(self) -> Floats:
        """The held-out segments' log-likelihoods, at their best sharpness."""
        for _ in range(3):
            self._step_sharpness(self.held_out)
        return self._evaluate(self.held_out)

    def held_out_clicks(self) -> Floats:
        return np.add.reduceat(self.examples.clicks, self.examples.starts[:-1])[self.held_out]

    def calibrate(self) -> None:
        """Fits appeal, under a prior that widens while the held-out events are predicted better."""
        self.compare(self.training)
        best, best_appeal = self.judge().sum(dtype=np.float64), self.appeal.copy()
        for variance in APPEAL_VARIANCES:
            for _ in range(2):
                self._step_appeal(variance)
            if (fit := self.judge().sum(dtype=np.float64)) <= best:
                break
            best, best_appeal = fit, self.appeal.copy()
        self.appeal = best_appeal

    def compare(self, segments: Indices) -> None:
        for rows in chunks(len(segments)):
            queries = unit_rows(self.tastes[segments[rows]]) / np.float32(UNIT)
            pair_dots(self.examples, segments[rows], queries, self.vectors, self.cosines)

    def _pairs(self, segments: Indices) -> slice:
        return slice(self.examples.starts[segments[0]], self.examples.starts[segments[-1] + 1])

    def _evaluate(self, segments: Indices) -> Floats:
        """The ascending segments' log-likelihoods. Between them, other segments' slopes and curvatures become 0."""
        pairs, utilities = self._pairs(segments), np.empty_like(self.cosines)
        self.slopes[pairs] = self.curvatures[pairs] = 0
        appeal = self.appeal[self.examples.slots[pairs]]
        utilities[pairs] = utility(np.float32(self.sharpness), self.cosines[pairs], appeal)
        return fit_of(self.examples, segments, utilities, self.slopes, self.curvatures)

    def _step_sharpness(self, segments: Indices) -> None:
        """One Newton step, allowing for each segment's level."""
        self._evaluate(segments)
        pairs = self._pairs(segments)
        starts = self.examples.starts[segments[0] : segments[-1] + 2] - pairs.start
        cosines, curvatures = self.cosines[pairs], self.curvatures[pairs]
        means = np.add.reduceat(curvatures * cosines, starts[:-1]) / (np.add.reduceat(curvatures, starts[:-1]) + 1e-9)
        centred = cosines - np.repeat(means, np.diff(starts))
        slope = self.slopes[pairs] @ centred - SHARPNESS_PRIOR * (self.sharpness - self._first_sharpness)
        step = slope / (curvatures @ centred**2 + SHARPNESS_PRIOR)
        self.sharpness = float(np.clip(self.sharpness + step, self.sharpness / 2, self.sharpness * 2))

    def _step_appeal(self, variance: float) -> None:
        self._evaluate(self.training)
        pairs = self._pairs(self.training)
        slope, curvature = np.zeros((2, len(self.appeal)), np.float32)
        np.add.at(slope, self.examples.slots[pairs], self.slopes[pairs])
        np.add.at(curvature, self.examples.slots[pairs], self.curvatures[pairs])
        self.appeal += np.clip((slope - self.appeal / variance) / (curvature + 1 / variance), -1.5, 1.5)
