"""An ORACLE, not a policy: it reads the simulated reader's hidden state."""

from typing import Any, Self

import numpy as np

from pyrec.base.ids import Id
from pyrec.base.vectors import best_first
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.sim import TestingEnvironment

NAME = "ORACLE (sees hidden state)"
_POOL = 40
_STEPS_BETWEEN_SCANS = 10


class Oracle:
    """Offers the five items that are worth most now. It does not plan ahead, so it is no strict upper bound.

    Between scans of the catalogue it ranks the best of the last scan.
    """

    def __init__(self, environment: TestingEnvironment) -> None:
        self._environment = environment
        self._pools: dict[Id, list[int]] = {}

    def recommend(self, user: Id) -> list[Any]:
        reader = self._environment.oracle_reader()
        if reader.steps % _STEPS_BETWEEN_SCANS == 0:
            self._pools[user] = best_first(reader.all_utilities(), _POOL).tolist()
        pool, ids = self._pools[user], self._environment.population.item_ids
        return [ids[pool[place]] for place in np.argsort(reader.utilities(pool))[::-1][:SLATE_SIZE]]

    def update(self, user: Id, slate: list[Any], clicked: Any) -> None:
        pass

    def start_session(self, user: Id) -> None:
        pass

    def copy(self) -> Self:
        return type(self)(self._environment)
