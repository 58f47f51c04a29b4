import numpy as np
import pytest

from bench.helpers.terms import ABLATIONS, switch_off
from bench.sequences.runs import POPULAR, quality, set_figures
from bench.sequences.sets import find_files, made_up_splits, read_split, split_sessions, split_users
from pyrec import Recommender


def test_a_users_last_two_items_are_kept_from_training(tmp_path):
    np.savez(tmp_path / "shop.npz", sequences=[1, 2, 3, 4, 2, 5, 1], sequences_lengths=[4, 3])
    split = read_split(*find_files([tmp_path]))
    assert (split.name, split.k, split.items) == ("shop", 10, [1, 2, 3, 4, 5])
    assert split.training == {0: [1, 2], 1: [2]}
    assert split.questions == [(0, [3], 4), (1, [5], 1)]
    assert set_figures(split, [])[POPULAR] == {"hit_rate": 0.5, "ndcg": 0.5, "mrr": 0.5}


def test_a_test_session_is_a_new_visitor_and_comes_before_those_that_hold_its_answer(tmp_path):
    arrays = {"sequences": [1, 2], "sequences_lengths": [2], "tests": [2, 3, 2, 2, 3], "tests_lengths": [3, 2]}
    np.savez(tmp_path / "shop.npz", **arrays)
    split = read_split(tmp_path / "shop.npz")
    assert (split.k, split.training, split.questions) == (20, {0: [1, 2]}, [(1, [2], 3), (2, [2, 3], 2)])
    assert quality(split, [[1, 2, 3], [1]]) == pytest.approx({"hit_rate": 1 / 2, "ndcg": 1 / 4, "mrr": 1 / 6})


def test_nothing_is_learned_from_a_test():
    """Item 900 is followed by 901 in every test, and neither is in training."""
    rows = np.random.default_rng(0).integers(100, size=(300, 5)).tolist()
    tests = [[*row, 900, 901] for row in rows]
    for split in split_users("users", tests), split_sessions("sessions", rows, tests):
        assert set_figures(split, [])["pyrec"]["hit_rate"] < 0.2


def test_pyrec_finds_made_up_successors():
    for split in made_up_splits(1000):
        figures = set_figures(split, [])
        assert figures["pyrec"]["hit_rate"] > 0.5 > 2 * figures[POPULAR]["hit_rate"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"sequences": [1, 2, 3]}, "no array 'sequences_lengths'"),
        ({"sequences": [1, 2, 3], "sequences_lengths": [4]}, "sum to 4"),
        ({"sequences": [1, 2], "sequences_lengths": [2]}, "three items"),
    ],
)
def test_a_bad_file_is_named(tmp_path, arrays, cause):
    with pytest.raises(ValueError, match=r"no \.npz file"):
        find_files([tmp_path])
    np.savez(tmp_path / "shop.npz", **arrays)
    with pytest.raises(ValueError, match=f"shop.*{cause}"):
        read_split(tmp_path / "shop.npz")


@pytest.mark.parametrize("setting", ABLATIONS)
def test_every_ablation_switches_off_something_that_is_on(setting):
    recommender = Recommender(np.eye(2))
    assert recommender._setting(setting) == 1
    switch_off(setting, recommender)
    assert recommender._setting(setting) == 0
