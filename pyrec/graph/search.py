"""Validate one candidate after another, and keep the best answer so far ready."""

import math
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from _pyrec import release_freed_memory
from numpy.typing import NDArray

from pyrec.base.cores import usable_cores
from pyrec.base.extras import require
from pyrec.graph.arrays import Floats, Integers, shares
from pyrec.graph.candidates import Blocks, Candidate, candidates
from pyrec.graph.clock import Deadline, OutOfTime
from pyrec.graph.ensemble import Prediction, blend, calibrated
from pyrec.graph.features.views import Views
from pyrec.graph.features.votes import Votes
from pyrec.graph.folds import Fold, stratified
from pyrec.graph.learners.smoothing import correct_and_smooth
from pyrec.graph.payoff import may_improve, regret
from pyrec.graph.problem import Problem
from pyrec.graph.report import Step

MAX_SPLITS = 4
FOLDS = 10
_MAX_THREADS = 5
_CELLS_AT_ONCE = 4_000_000  # threads times nodes times classes; each running fold has its own copies
_WORK_PER_SECOND = 200_000  # of budget, above which there is time for only half the folds
_WORTH_REPEATING = 0.00003  # least expected gain in accuracy
_CHECKPOINTS = (2, 4, 6)  # folds after which a candidate may be dropped
_IMPORT_SECONDS = 2.0  # a little more than scikit-learn takes; LightGBM imports it too
_FEW_MEMBERS = 6
_PROMISING = 0.9  # of the best gain over guessing the commonest class
_SMOOTHED = " + correct and smooth"


@dataclass(frozen=True, eq=False)
class Answer:
    probabilities: Floats
    validation_accuracy: float | None = None


class Search:
    """Another thread may read `answer` and `steps()` at any moment."""

    def __init__(self, problem: Problem, deadline: Deadline, seed: int) -> None:
        self._problem, self._deadline, self._seed = problem, deadline, seed
        self._views = Views(problem, deadline)
        cores = usable_cores()
        self._threads = min(cores, _MAX_THREADS, max(2, _CELLS_AT_ONCE // (problem.n_nodes * problem.n_classes)))
        work = (problem.n_nodes + len(problem.sources)) * problem.n_classes + problem.features.size / 16
        self._n_folds = min(len(problem.train), FOLDS if work < _WORK_PER_SECOND * deadline.left() else FOLDS // 2)
        self._members: dict[str, Prediction] = {}
        self._ensemble: Floats | None = None  # for the labelled nodes, out of fold
        self._regrets: dict[str, float] = {}  # of each candidate, had it only half its folds
        self._steps: dict[str, Step] = {}
        self._running: tuple[str, float] | None = None
        self._prior = (np.bincount(problem.labels) / len(problem.labels)).astype(np.float32)
        self.answer = Answer(np.tile(self._prior, (len(problem.test), 1)))

    def steps(self) -> list[Step]:
        running, steps = self._running, list(self._steps.copy().values())
        if running:
            steps.append(Step(f"{running[0]} (out of time)", time.monotonic() - running[1]))
        return steps

    def run(self) -> None:
        if self._problem.n_classes == 1 or not len(self._problem.test):
            return
        with ThreadPoolExecutor(self._threads) as pool, suppress(OutOfTime, MemoryError):
            with self._timed("neighbours' vote"):
                self._vote()
            with self._timed("building the graph"):
                _ = self._views.edges
            for split in range(MAX_SPLITS):
                self._try_candidates(split, pool)

    def _vote(self) -> None:
        """An answer from one pass over the edge list, in case there is time for no more."""
        problem = self._problem
        known = problem.label_of_each_node()
        votes = np.tile(self._prior, problem.n_nodes)
        for voters, receivers in (problem.sources, problem.targets), (problem.targets, problem.sources):
            self._deadline.check()
            cast = known[voters]
            votes += np.bincount((receivers * problem.n_classes + cast)[cast >= 0], minlength=len(votes))
        self.answer = Answer(shares(votes.reshape(problem.n_nodes, -1)[problem.test]))

    def _try_candidates(self, split: int, pool: Executor) -> None:
        folds = stratified(self._problem.labels, self._n_folds, np.random.default_rng([self._seed, split]))
        votes = cache(lambda: Votes(self._problem, self._views.edges, folds, self._deadline))
        wanted = (lambda candidate: self._repeat_may_pay(candidate, split)) if split else self._is_promising
        remaining = filter(wanted, candidates(self._views, votes))
        while True:
            with self._timed("preparing features"):
                candidate = next(remaining, None)
                if candidate is None:
                    return
            if not self._load_library(candidate):
                continue
            with self._timed("preparing features"):
                release_freed_memory()  # or each thread's heap keeps its own peak
                blocks = candidate.inputs()
            candidate = replace(candidate, smooth=candidate.smooth and self._smoothing_may_help())
            try:
                with self._timed(candidate.name):
                    predictions = self._validate(candidate, blocks, folds, split, pool)
            except (OutOfTime, MemoryError):
                self._deadline.check()
                continue
            if not predictions:
                name = f"{candidate.name} (dropped)"
                self._steps[name] = replace(self._steps.pop(candidate.name), name=name)
                continue
            with self._timed("weighing the ensemble"):
                for suffix, prediction in zip(("", _SMOOTHED), predictions, strict=False):
                    self._admit(candidate.name + suffix, prediction)
                self._blend()

    def _load_library(self, candidate: Candidate) -> bool:
        """Whether the candidate can run. If not, the report says why."""
        if (library := candidate.library) is None:
            return True
        # An import cannot be stopped, and the process could not exit on time while it ran.
        if "sklearn" not in sys.modules and self._deadline.left() < _IMPORT_SECONDS:
            name, note = f"{candidate.name} (no time to load {library})", ""
        else:
            try:
                with self._timed("importing learners"):
                    require(library, "graph")
                return True
            except (ImportError, OSError) as error:
                name, note = f"{candidate.name} (cannot load {library})", f"Candidates were passed over: {error}"
        self._steps[name] = Step(name, note=note)
        return False

    def _is_promising(self, candidate: Candidate) -> bool:
        if candidate.scout is None:
            return True
        gains = {name: (self._steps[name].accuracy or 0) - self._prior.max() for name in self._members}
        scouted = [gain for name, gain in gains.items() if name.startswith(candidate.scout)]
        return bool(scouted) and max(scouted) >= _PROMISING * max(gains.values())

    def _repeat_may_pay(self, candidate: Candidate, split: int) -> bool:
        """Regret follows variance, which grows with the weight squared and falls with the number of splits."""
        weight = self._weight(candidate)
        return weight > 0 and weight**2 * self._regrets[candidate.name] / (split * (split + 1)) >= _WORTH_REPEATING

    def _smoothing_may_help(self) -> bool:
        scores = {name: self._steps[name].accuracy or 0 for name in self._members}
        gains = [scores[name + _SMOOTHED] - score for name, score in scores.items() if name + _SMOOTHED in scores]
        return max(gains, default=0) >= 0

    def _weight(self, candidate: Candidate) -> float:
        return sum(self._steps[name].weight for name in self._members if name.removesuffix(_SMOOTHED) == candidate.name)

    def _validate(
        self, candidate: Candidate, blocks: Blocks, folds: Integers, split: int, pool: Executor
    ) -> list[Prediction]:
        """Nothing if the first folds show that the ensemble has no use for the candidate."""
        problem = self._problem
        checkpoints = _CHECKPOINTS if candidate.probe and not split else ()
        # A candidate too slow to finish is found out in its first fold, and leaves the rest of the time to others.
        share = 1.2 if len(self._members) < _FEW_MEMBERS else 0.7
        allowance = share * self._deadline.left() / math.ceil(self._n_folds / self._threads)
        attempt = Deadline(math.inf, self._deadline)

        def fit(index: int) -> list[Prediction]:
            attempt.check()
            kept, random = folds != index, np.random.default_rng([self._seed, split, index])
            deadline = Deadline(allowance, attempt) if index < self._threads else attempt
            fold = Fold(index, problem.train[kept], problem.labels[kept], problem.n_classes, random, deadline)
            predicted = candidate.learner(blocks(fold), fold)
            parts = [Prediction(predicted[problem.train[~kept]], predicted[problem.test])]
            if candidate.smooth:
                validated, final = (
                    correct_and_smooth(predicted, self._views.edges, known)
                    for known in (fold, replace(fold, nodes=problem.train, labels=problem.labels))
                )
                parts.append(Prediction(validated[problem.train[~kept]], final[problem.test]))
            return parts

        def fit_in_time(index: int) -> list[Prediction]:
            # Raised through a future, the exception would form a cycle that keeps the fold's arrays alive.
            with suppress(OutOfTime):
                return fit(index)
            attempt.expire()
            return []

        shapes = [(len(nodes), problem.n_classes) for nodes in (problem.train, problem.test)]
        totals = [Prediction(*(np.zeros(shape, np.float32) for shape in shapes)) for _ in range(1 + candidate.smooth)]
        half = np.zeros(shapes[1], np.float32)
        try:
            for index, parts in enumerate(pool.map(fit_in_time, range(self._n_folds))):
                if not parts:
                    raise OutOfTime
                for total, part in zip(totals, parts, strict=True):
                    total.held_out[folds == index] = part.held_out
                    total.test[:] += part.test / self._n_folds
                if index % 2:
                    half += parts[0].test
                done = index + 1
                if done in checkpoints and done < self._n_folds and not self._may_improve(totals, folds < done):
                    return []
        finally:
            attempt.expire()
        self._regrets[candidate.name] = regret(half, totals[0].test)
        return totals

    def _may_improve(self, predictions: list[Prediction], rows: NDArray[np.bool_]) -> bool:
        ensemble, labels = self._ensemble, self._problem.labels[rows]
        return ensemble is None or any(may_improve(ensemble[rows], own.held_out[rows], labels) for own in predictions)

    def _admit(self, name: str, prediction: Prediction) -> None:
        step = self._steps.get(name, Step(name))
        prediction = calibrated(prediction, self._problem.labels)
        if earlier := self._members.get(name):
            share = 1 / (step.splits + 1)
            prediction = Prediction(
                earlier.held_out + share * (prediction.held_out - earlier.held_out),
                earlier.test + share * (prediction.test - earlier.test),
            )
        self._members[name] = prediction
        self._steps[name] = replace(step, accuracy=prediction.accuracy(self._problem.labels), splits=step.splits + 1)

    def _blend(self) -> None:
        labels = self._problem.labels
        mixture, weights = blend(list(self._members.values()), labels)
        mixture = calibrated(mixture, labels)
        self._ensemble = mixture.held_out
        # Where the models have nothing to go on, the commoner class wins the tie.
        self.answer = Answer(shares(mixture.test + 1e-4 * self._prior), mixture.accuracy(labels))
        for name, weight in zip(self._members, weights.tolist(), strict=True):
            self._steps[name] = replace(self._steps[name], weight=weight)

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        self._running = name, started
        try:
            yield
        except (OutOfTime, MemoryError) as error:
            name += " (out of time)" if isinstance(error, OutOfTime) else " (out of memory)"
            raise
        finally:
            self._running = None
            step = self._steps.get(name, Step(name))
            self._steps[name] = replace(step, seconds=step.seconds + time.monotonic() - started)
