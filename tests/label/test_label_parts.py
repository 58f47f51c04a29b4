from dataclasses import replace

import numpy as np
import pytest

from pyrec.base.vectors import unit_rows
from pyrec.label.neighbours import NEIGHBOURS, neighbour_edges
from pyrec.label.prototypes import Space
from pyrec.label.subjects import find_subjects


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_neighbours_are_mostly_the_nearest(random):
    vectors = unit_rows(random.normal(size=(400, 8)).astype(np.float32))
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, 1 : NEIGHBOURS + 1]
    found = set(neighbour_edges(vectors).itertuples(index=False, name=None))
    assert np.mean([(row, other) in found for row in range(400) for other in nearest[row]]) > 0.9
    assert all(source != target for source, target in found)


def test_subjects_come_largest_first_and_a_seed_repeats(random):
    kinds = np.repeat([0, 1, 2], [300, 200, 100])
    space = Space.of((np.eye(8)[kinds] + random.normal(0, 0.05, (600, 8))).astype(np.float32), 3)
    chances = find_subjects(space, 3, seed=2**40)
    np.testing.assert_array_equal(chances.argmax(axis=1), kinds)
    np.testing.assert_array_equal(chances, find_subjects(space, 3, seed=2**40))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_copies_of_an_article_are_one_subject(distinct, random):
    vectors = random.normal(size=(distinct, 8)).astype(np.float32).repeat(50, axis=0)
    space = replace(Space.of(vectors, 4), points=unit_rows(vectors))  # blending would make the copies differ
    assert find_subjects(space, 4, seed=0).shape == (50 * distinct, distinct)
