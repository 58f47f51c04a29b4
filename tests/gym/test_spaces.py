from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from gymnasium.vector.utils import batch_space
from scipy.stats import chisquare

from pyrec.gym import SlateSpace


@pytest.mark.parametrize("batched", [False, True])
def test_every_ordered_slate_is_as_likely(batched):
    space = SlateSpace(4, 3, seed=0)
    slates = space.sample_batch(2400) if batched else [space.sample() for _ in range(2400)]
    counts = Counter(map(tuple, slates))
    assert counts.keys() == set(permutations(range(4), 3))
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_seed_repeats_the_samples():
    space = SlateSpace(30_000_000, 5)
    space.seed(1)
    assert np.array_equal(space.sample_batch(3), SlateSpace(30_000_000, 5, seed=1).sample_batch(3))
    assert space.sample_batch(0).shape == (0, 5)


def test_only_full_slates_of_different_items_belong():
    space = SlateSpace(5, 2)
    assert all(slate in space for slate in ([4, 0], (1, 2), np.array([3, 1], np.uint8)))
    assert not any(slate in space for slate in ([1, 1], [0, 5], [-1, 0], [0], [0.0, 1.0], [[0, 1]], None, "ab"))
    assert space == SlateSpace(5, 2) != SlateSpace(5, 3)


def test_a_vector_environments_space_keeps_items_apart():
    space = batch_space(SlateSpace(3, 3), 40)
    assert np.sort(space.sample()).tolist() == [[0, 1, 2]] * 40
    assert space.sample() in space
    assert np.zeros((40, 3), int) not in space


@pytest.mark.parametrize("n", [-1, 1.5, 10**12])
def test_a_bad_batch_size_is_refused(n):
    with pytest.raises(ValueError, match="n must be an integer"):
        SlateSpace(5, 2).sample_batch(n)


def test_a_mask_is_refused_rather_than_ignored():
    with pytest.raises(ValueError, match="mask"):
        SlateSpace(2, 1).sample(mask=(np.array([0, 1], np.int8),))
