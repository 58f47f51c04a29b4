import statistics

import pytest

from pyrec.contest.dataset import Dataset
from pyrec.report.baselines import BASELINES
from pyrec.report.discussion import discuss
from pyrec.report.plan import Plan
from pyrec.report.results import Results

DATASET = Dataset(list(range(10)), {0: [1, 2], 1: [2]}, lambda: None, "")


def around(mean):
    return {user: [mean + user] for user in range(8)}


def results_with(trained, ablated=20):
    curves = {"pyrec": {0: around(20), 1000: around(trained)}} | {name: {0: around(5)} for name in BASELINES}
    curves["Mean of clicks"] = {0: around(5), 1000: around(20)}
    return Results(Plan(steps=1000, horizon=50), False, curves, {"refit": around(ablated)}, {0, 1, 2, 3})


@pytest.mark.parametrize(
    ("trained", "claims"),
    [
        (30, ["pyrec beats the best baseline (Mean of clicks): +10.0", "lengthens", "still rising", "shorter without"]),
        (20, ["pyrec cannot be told from", "does not clearly change", "no clear gain", "no clear change without"]),
        (10, ["pyrec loses to", "shortens", "did harm", "does better here without"]),
    ],
)
def test_the_claims_follow_the_results(trained, claims):
    text = discuss(results_with(trained), DATASET)
    assert [claim for claim in claims if claim not in text] == []
    assert "3 clicks on 2 different articles, 20.0%" in text
    assert "reached the cut" not in text


def test_it_warns_when_many_sessions_are_cut():
    assert "25% of pyrec's sessions reached the cut" in discuss(results_with(44), DATASET)


def test_errors_are_over_users_and_gains_are_paired():
    results = results_with(30)
    lengths = {0: [5, 7], 1: [10, 10], 2: [20, 40], 7: [99, 99]}
    known = results.mean(lengths, "known")
    assert (known.mean, known.error) == pytest.approx((46 / 3, statistics.stdev([6, 10, 30]) / 3**0.5))
    assert f"{results.mean(lengths, 'new')}" == "99.0"
    assert results.gain(lengths, around(5), "known").sign == 0
    assert results.gain(around(6), around(5)).sign == 1
