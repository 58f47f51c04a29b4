from functools import partial

import numpy as np
import pytest

from bench.helpers.measure import Timing
from bench.helpers.workload import Workload
from bench.speed.turns import ROUNDS, Entrant, retime
from pyrec import Recommender


@pytest.fixture
def workload():
    return Workload.draw(np.arange(6).reshape(2, 3), 2, np.random.default_rng(0))


def test_pyrec_goes_before_every_rival(workload):
    order = []

    def make(name):
        order.append(name)
        return Recommender(np.eye(20))

    own, *rivals = (Entrant({"recall": 0.9}, partial(make, name)) for name in "pab")
    retime([own], rivals, workload)
    assert "".join(order) == "papb" * ROUNDS
    assert [entrant.row["passes"] for entrant in (own, *rivals)] == [2 * ROUNDS, ROUNDS, ROUNDS]
    assert (own.row["recall"], own.row["users_timed"]) == (0.9, 2)


def test_a_slow_pass_counts(workload):
    passes = [Timing(workload, np.ones(2), np.full(4, slate), np.ones(4)) for slate in (1.0, 1.0, 10.0)]
    assert Entrant({}, None, passes).summary()["step"]["mean"] == 5


def test_without_rivals_the_first_times_stand(workload):
    own = Entrant({"step": "as timed"}, None)
    retime([own], [], workload)
    assert own.row == {"step": "as timed"}
