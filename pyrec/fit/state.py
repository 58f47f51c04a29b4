"""The parameters that the stages of a refit improve in turn."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pyrec.fit.examples import Examples, Floats, Indices
from pyrec.fit.likelihood import fit_of, pair_dots, utility

HELD_OUT = 8  # one user in this many judges what the others taught
APPEAL_VARIANCES = (0.02, 0.06, 0.2, 0.5, 1.2, 3.0)
BARE_MASSES = (20.0, 6.0, 3.0, 1.5)  # from lasting tastes to following the last click or two
SHARPNESS_PRIOR = 1.0  # the precision of the belief that it stays as it was


def unit(rows: Floats) -> Floats:
    """Normalises in place; rows of zeros stay so."""
    rows /= lengths(rows)[:, None]
    return rows


def lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(1e-12))


def spread(vectors: Floats, live: Indices) -> float:
    """The standard deviation of the cosine between two items drawn at random."""
    first, second = np.random.default_rng(0).choice(live, (2, 8192))
    cosines = np.einsum("ij,ij->i", vectors[first], vectors[second])[first != second]
    return float(np.sqrt(np.sum(cosines**2) / max(len(cosines), 1)))


def is_better(new: NDArray[np.floating], old: NDArray[np.floating]) -> bool:
    """Whether held-out segments improved by more than chance would explain."""
    gains = (new - old).astype(np.float64)
    return len(gains) >= 20 and gains.sum() > gains.std() * np.sqrt(len(gains))


class Fit:
    """The arguments of each pair's ``utility``, and the likelihood's derivatives by it."""

    def __init__(self, examples: Examples, n_slots: int, sharpness: float) -> None:
        self.examples = examples
        self.all = np.arange(len(examples.users))
        self.held_out = np.flatnonzero(examples.users % HELD_OUT == HELD_OUT - 1)
        self.training = np.setdiff1d(self.all, self.held_out)
        self.owners = np.repeat(self.all, np.diff(examples.starts))
        self.sharpness = self._first_sharpness = sharpness
        self.appeal = np.zeros(n_slots, np.float32)
        self.appeal_variance = APPEAL_VARIANCES[2]
        self.cosines, self.slopes, self.curvatures = np.zeros((3, len(examples.slots)), np.float32)

    def compare(self, segments: Indices, queries: Floats, vectors: Floats) -> None:
        pair_dots(self.examples, segments, queries, vectors, self.cosines)

    def evaluate(self, segments: Indices) -> Floats:
        """The segments' log-likelihoods. Brings their pairs' slopes and curvatures up to date."""
        utilities = utility(np.float32(self.sharpness), self.cosines, self.appeal[self.examples.slots])
        return fit_of(self.examples, segments, utilities, self.slopes, self.curvatures)

    def step_sharpness(self, segments: Indices) -> None:
        """One Newton step, allowing for each segment's level."""
        self.slopes[:] = self.curvatures[:] = 0
        self.evaluate(segments)
        weight = np.bincount(self.owners, self.curvatures) + 1e-9
        centred = self.cosines - (np.bincount(self.owners, self.curvatures * self.cosines) / weight)[self.owners]
        slope = self.slopes @ centred - SHARPNESS_PRIOR * (self.sharpness - self._first_sharpness)
        step = slope / (self.curvatures @ centred**2 + SHARPNESS_PRIOR)
        self.sharpness = float(np.clip(self.sharpness + step, self.sharpness / 1.5, self.sharpness * 1.5))

    def step_appeal(self, segments: Indices, steps: int) -> None:
        for _ in range(steps):
            self.slopes[:] = self.curvatures[:] = 0
            self.evaluate(segments)
            slope, curvature = (
                np.bincount(self.examples.slots, values, len(self.appeal)) for values in (self.slopes, self.curvatures)
            )
            precision = 1 / self.appeal_variance
            self.appeal += np.clip((slope - precision * self.appeal) / (curvature + precision), -1.5, 1.5)

    def choose_appeal_variance(self) -> None:
        """Climbs the list while the held-out users are predicted better."""
        self.appeal[:] = 0
        best, best_appeal, best_variance = -np.inf, self.appeal.copy(), self.appeal_variance
        for variance in APPEAL_VARIANCES if len(self.held_out) >= 20 else [best_variance]:
            self.appeal_variance = variance
            self.step_appeal(self.training, 2)
            if (fit := self.evaluate(self.held_out).sum(dtype=np.float64)) <= best:
                break
            best, best_appeal, best_variance = fit, self.appeal.copy(), self.appeal_variance
        self.appeal, self.appeal_variance = best_appeal, best_variance

    def choose_bare_mass(self, tastes_with: Callable[[float], Floats], vectors: Floats) -> float:
        """How long to remember bare clicks. A shorter memory must predict the held-out users clearly better."""
        best_mass, best_fit, best_sharpness = BARE_MASSES[0], None, self.sharpness
        for mass in BARE_MASSES:
            self.compare(self.held_out, tastes_with(mass)[self.held_out], vectors)
            for _ in range(2):
                self.step_sharpness(self.held_out)
            fit = self.evaluate(self.held_out)
            if best_fit is None or is_better(fit, best_fit):
                best_mass, best_fit, best_sharpness = mass, fit, self.sharpness
        self.sharpness = best_sharpness
        return best_mass
