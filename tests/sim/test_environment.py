import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pyrec.sim import WORLDS, AgainAfter, Population, TestingEnvironment, TrainingEnvironment, World


class Always:
    def __init__(self, chance):
        self.chance = chance

    def probabilities(self, utilities):
        return [self.chance] + [0.0] * (len(utilities) - 1)


def play(environment, choose):
    log = []
    while environment.has_next_state():
        user = environment.get_state()
        log.append((user, *environment.get_response(choose())))
    return log


def random_slates(n_items):
    rng = random.Random(0)
    return lambda: rng.sample(range(n_items), 5)


@pytest.mark.parametrize("world", WORLDS)
def test_random_slates_last_as_long_as_in_the_contest(vectors, world):
    # Repeats are let through: in a catalogue this small, the history is a large share of what a reader likes.
    population = Population(vectors, world=replace(WORLDS[world], repeats=AgainAfter(0)), n_users=250)
    environment, choose, lengths = TestingEnvironment(population=population), random_slates(len(vectors)), []
    for _ in range(10):
        environment.reset()
        lengths.append(len(play(environment, choose)) / 250)
    assert np.mean(lengths) == pytest.approx(5.13, abs=0.04)


@pytest.mark.parametrize(("chance", "steps", "clicked"), [(0.0, 5, -1), (1.0, 2000, 7)])
def test_five_misses_or_the_horizon_end_a_visit(vectors, chance, steps, clicked):
    environment = TestingEnvironment(vectors, {4: []}, world=World(choice=Always(chance)))
    assert play(environment, lambda: [7, 1, 2, 3, 4]) == [(4, clicked, True)] * (steps - 1) + [(4, clicked, False)]
    assert environment.get_score() == [steps / 2000]
    assert environment.get_state() == -1
    with pytest.raises(AssertionError, match="no user is active"):
        environment.get_response([0, 1, 2, 3, 4])


def test_training_meets_the_first_half_and_scores_are_in_order_of_id(vectors):
    histories = {user: [user] for user in (30, 10, 40, 20)}
    assert {user for user, _, _ in play(TrainingEnvironment(vectors, histories), random_slates(3000))} == {10, 20}
    environment = TestingEnvironment(vectors, histories)
    log = play(environment, lambda: np.argsort(-environment.oracle_reader().all_utilities())[:5].tolist())
    steps = Counter(user for user, _, _ in log)
    assert len(set(steps.values())) > 1
    assert environment.get_score() == [steps[user] / 2000 for user in (10, 20, 30, 40)]


def test_ids_come_back_as_given():
    environment = TestingEnvironment(np.eye(5), {"ann": ["a"]}, item_ids="abcde", world=World(choice=Always(1.0)))
    assert environment.get_state() == "ann"
    assert environment.get_response(list("edcba")) == ("e", True)


def test_the_seed_decides_the_episode(vectors):
    population = Population(vectors, n_users=40)
    first, again, other = (
        play(TestingEnvironment(population=population, seed=seed), random_slates(3000)) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("slate", "message"),
    [
        ([0, 1, 2, 3], "5 different"),
        ([0, 1, 2, 3, 3], "5 different"),
        ([0, 1, 2, 3, 3000], "3000"),
        (range(-1, 4), "-1"),
    ],
)
def test_a_bad_slate_is_refused_and_changes_nothing(vectors, slate, message):
    population = Population(vectors, n_users=10)
    refused, untouched = (TestingEnvironment(population=population) for _ in range(2))
    with pytest.raises(AssertionError, match=message):
        refused.get_response(slate)
    assert play(refused, random_slates(3000)) == play(untouched, random_slates(3000))


def test_a_population_cannot_be_given_with_another_world(vectors):
    with pytest.raises(ValueError, match="either a population"):
        TrainingEnvironment(population=Population(vectors, n_users=1), world="loyal")
