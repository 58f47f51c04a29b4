import pytest

from pyrec.sim import MissBudget
from pyrec.sim.patience import click_rate_for, expected_steps


def test_a_refund_never_lifts_patience_above_full():
    patience = MissBudget()
    assert [patience.after(5, True), patience.after(3, True), patience.after(3, False)] == [5, 3.5, 2]


@pytest.mark.parametrize("rate", [0.0, 0.3, 0.8])
def test_without_refunds_the_length_is_negative_binomial(rate):
    assert expected_steps(MissBudget(refund=0), rate) == pytest.approx(5 / (1 - rate))


def test_the_horizon_ends_a_visit_of_nothing_but_clicks():
    assert expected_steps(MissBudget(), 1.0) == 2000


def test_click_rate_for_a_length():
    assert click_rate_for(MissBudget(refund=0), 8.0) == pytest.approx(3 / 8, abs=1e-6)
