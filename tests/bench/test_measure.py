import numpy as np
import pytest

from bench.helpers.measure import WrongResult, replay, share_found, time_at
from bench.helpers.workload import NEIGHBOURHOOD, Workload, draw_histories, unit_vectors
from pyrec.sim import generate_catalogue


@pytest.fixture
def workload():
    return Workload.draw(np.arange(600).reshape(200, 3), 25, np.random.default_rng(0))


def test_users_arrive_in_random_order_and_click_half_their_slates(workload):
    assert (np.bincount(workload.users) == 25).all()
    assert (np.diff(workload.users) == 0).mean() < 0.02
    assert (workload.positions >= 0).mean() == pytest.approx(0.5, abs=0.03)


def test_each_step_knows_its_users_past(workload):
    past = {user: [] for user in range(200)}
    for step, user in enumerate(workload.users):
        assert workload.turns[step] == len(past[user])
        assert workload.after_click[step] == (past[user][-1:] == [True])
        past[user].append(workload.positions[step] >= 0)


def test_near_histories_share_a_neighbourhood():
    vectors = generate_catalogue(2000, 32)
    neighbourhoods = np.argsort(-vectors @ vectors.T)[:, :NEIGHBOURHOOD]
    for history in draw_histories(vectors, 10, "near", np.random.default_rng(0)):
        assert np.isin(neighbourhoods, history).sum(axis=1).max() == 3


def test_recall_counts_a_tie_with_the_fifth_best():
    assert share_found(np.array([0.9, 0.5, 0.5, 0.49, 0.1]), 0.5) == 0.6
    assert share_found(np.array([0.9]), 0.5) == 0.2


def test_serving_a_clicked_item_is_a_wrong_result(workload):
    class Stubborn:
        add_user = update = lambda *_: None

        def recommend(self, user):
            return [1000, 1001, 1002, 1003, 1004]

    with pytest.raises(WrongResult, match="repeat"):
        list(replay(Stubborn(), workload, workload.sample(10)))


@pytest.mark.parametrize(("recall", "expected"), [(0.7, 10), (0.85, 20), (0.9, 40), (0.95, None)])
def test_the_step_at_a_recall_is_never_extrapolated(recall, expected):
    assert time_at([(0.9, 40), (0.7, 15), (0.8, 10)], recall) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [(np.ones(600), "shape"), (np.ones((9, 4)), "500 rows"), (np.eye(600, 7), "row 7"), (np.array(["a"]), "numbers")],
)
def test_bad_vectors_are_refused(tmp_path, vectors, cause):
    np.save(tmp_path / "v.npy", vectors)
    with pytest.raises(ValueError, match=cause):
        unit_vectors(tmp_path / "v.npy")
