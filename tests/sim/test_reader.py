import math
import random

import numpy as np
import pytest

from pyrec.sim import WORLDS, AgainAfter, GradualRecovery, NeverAgain, Population, World

SLATE, OTHERS = [10, 11, 12], [20, 21]


def reader_in(vectors, world):
    return Population(vectors, {0: [1, 2, 3]}, world=world).reader(0, random.Random(0))


@pytest.mark.parametrize(
    ("rule", "losses"),
    [
        (NeverAgain(), [math.inf] * 5),
        (AgainAfter(3), [math.inf, math.inf, math.inf, 0, 0]),
        (GradualRecovery(8, 1), [8, 4, 2, 1, 0.5]),
    ],
)
def test_a_clicked_item_recovers_by_the_rule(vectors, rule, losses):
    reader = reader_in(vectors, World(repeats=rule))
    fresh = reader.utilities(SLATE)
    reader.experience(SLATE, 1)
    for loss in losses:
        assert reader.utilities(SLATE) == pytest.approx([fresh[0], fresh[1] - loss, fresh[2]])
        reader.experience(OTHERS, None)


def test_the_history_counts_as_clicked(vectors):
    assert reader_in(vectors, World()).utilities([1, 2, 3]) == [-math.inf] * 3


def test_fatigue_grows_with_each_ignored_showing(vectors):
    reader = reader_in(vectors, World(fatigue=0.5))
    fresh = np.array(reader.utilities(SLATE))
    reader.experience([10, 11], None)
    reader.experience([10], None)
    assert reader.utilities(SLATE) == pytest.approx(fresh - [1, 0.5, 0])


def test_tastes_drift_within_a_visit_and_return_for_the_next(vectors):
    population = Population(vectors, {0: []}, world=World(drift=0.1))
    reader = population.reader(0, random.Random(0))
    before = reader.all_utilities()
    for _ in range(300):
        reader.experience(SLATE, None)
    assert np.corrcoef(before, reader.all_utilities())[0, 1] < 0.8
    np.testing.assert_array_equal(population.reader(0, random.Random(1)).all_utilities(), before)


def test_a_click_pulls_the_taste_towards_the_item(vectors):
    reader = reader_in(vectors, World(pull=0.2, repeats=AgainAfter(0)))
    [before] = reader.utilities([10])
    reader.experience([10], 0)
    assert reader.utilities([10])[0] > before + 0.5


@pytest.mark.parametrize("world", WORLDS)
def test_the_two_ways_to_value_items_agree(vectors, world):
    reader = reader_in(vectors, world)
    for _ in range(20):
        reader.respond(np.argsort(-reader.all_utilities())[:5].tolist())
    np.testing.assert_allclose(reader.all_utilities(), reader.utilities(range(len(vectors))), atol=1e-4)


def test_clicks_follow_the_choice_model(vectors):
    world = World(repeats=AgainAfter(0))
    reader = reader_in(vectors, world)
    slate = np.argsort(-reader.all_utilities())[[9, 3, 30]].tolist()
    expected = world.choice.probabilities(reader.utilities(slate))
    slots = [reader.respond(slate) for _ in range(8000)]
    assert [slots.count(slot) / 8000 for slot in range(3)] == pytest.approx(expected, abs=0.02)
