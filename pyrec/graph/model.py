"""The AutoGraph challenge's interface."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pyrec.graph.arrays import Floats, Integers, one_hot
from pyrec.graph.clock import Deadline
from pyrec.graph.problem import checked_problem
from pyrec.graph.report import Report, Step
from pyrec.graph.search import Search
from pyrec.tables.table import shown

MAX_BUDGET = 1_000_000


class Model:
    """Predicts nodes' classes from a graph, its features and some labels, within a time budget.

    After `train_predict`, `probabilities` has a row for each test index and a column for each class, and `report`
    says what was tried. `names` says what errors call each part of the data, such as the file it came from.
    """

    def __init__(self, seed: int = 0, *, names: Mapping[str, str] | None = None) -> None:
        self._seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        self._names = names or {}
        self.probabilities: Floats = np.empty((0, 0), np.float32)
        self.report: Report | None = None

    def train_predict(
        self, data: Mapping[str, Any], time_budget: float, n_class: int, schema: Mapping[str, str] | None = None
    ) -> Integers:
        """A class for each of `data["test_indices"]`, in that order, within `time_budget` seconds."""
        started = time.monotonic()
        check_budget(time_budget)
        time_budget = float(time_budget)
        hand_in = Deadline(0.95 * time_budget - min(0.2, 0.2 * time_budget))
        stop_work = Deadline(hand_in.left() - min(1.0, 0.04 * time_budget))
        problem = checked_problem(data, n_class, schema, self._names)
        search = Search(problem, stop_work, self._seed)
        checking = Step("checking the data", time.monotonic() - started)

        # The search has its own thread, so that no slow step can hold the answer back. BLAS gets one thread, since
        # its threads wait for each other on a busy machine; folds run side by side instead.
        with threadpool_limits(1, user_api="blas"):
            runner = ThreadPoolExecutor(1)
            try:
                if wait([future := runner.submit(search.run)], max(hand_in.left(), 0)).done:
                    future.result()
                    runner.shutdown()
            finally:
                stop_work.expire()
                runner.shutdown(wait=False)

        answer = search.answer
        self.probabilities = np.zeros((len(problem.test), n_class), np.float32)
        self.probabilities[:, problem.classes] = answer.probabilities
        given = problem.label_of_each_node()[problem.test]
        self.probabilities[given >= 0] = one_hot(problem.classes[given[given >= 0]], n_class)
        self.report = Report((checking, *search.steps()), answer.validation_accuracy, time.monotonic() - started)
        return self.probabilities.argmax(axis=1)


def check_budget(seconds: Any) -> None:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if not is_number or not 0 < seconds <= MAX_BUDGET:
        raise ValueError(f"time_budget must be above 0 and at most {MAX_BUDGET:,} seconds, got {shown.repr(seconds)}")
