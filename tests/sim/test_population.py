import random
from dataclasses import replace

import numpy as np
import pytest

from pyrec.sim import WORLDS, AgainAfter, Population, World


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("given", [False, True])
def test_readers_like_their_histories(vectors, name, given):
    histories = dict(enumerate(np.random.default_rng(0).integers(3000, size=(30, 3)).tolist())) if given else None
    population = Population(vectors, histories, world=replace(WORLDS[name], repeats=AgainAfter(0)), n_users=30)
    beaten = []
    for user, history in population.histories.items():
        utilities = population.reader(user, random.Random(0)).all_utilities()
        beaten += [(utilities < utilities[item]).mean() for item in history]
    assert len(beaten) == 90
    assert np.median(beaten) > 0.95
    assert not given or population.histories == histories


def test_the_seed_decides_the_readers(vectors):
    first, again, other = (Population(vectors, n_users=10, seed=seed).histories for seed in (1, 1, 2))
    assert first == again != other


def test_a_vector_s_length_carries_no_weight(vectors):
    stretched = vectors * np.random.default_rng(0).uniform(0.1, 10, (len(vectors), 1))
    plain, scaled = (Population(each, {0: [5]}).reader(0, random.Random(0)) for each in (vectors, stretched))
    np.testing.assert_allclose(plain.all_utilities(), scaled.all_utilities(), atol=0.01)


@pytest.mark.parametrize("name", WORLDS)
def test_a_tiny_catalogue_of_equal_vectors_works(name):
    reader = Population(np.ones((5, 1)), {"ann": []}, world=name).reader("ann", random.Random(0))
    assert np.isfinite(reader.all_utilities()).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vectors": np.ones(5)}, r"\(5,\)"),
        ({"vectors": [[1, 0], [0, np.nan]]}, "row 1"),
        ({"item_ids": "abc"}, "3 item ids for 4"),
        ({"item_ids": "abca"}, "'a' is given twice"),
        ({"item_ids": [0, 1, 2, -1]}, "-1 cannot"),
        ({"histories": {7: [0, 9]}}, "user 7 has the unknown item 9"),
        ({"histories": {}}, "at least one user"),
        ({"world": "mars"}, "'mars'.*plain"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Population(**{"vectors": np.eye(4), **arguments})


@pytest.mark.parametrize("field", [{"tastes": 0}, {"unseen": 1.5}, {"sharpness": float("nan")}])
def test_a_bad_world_is_named(field):
    with pytest.raises(ValueError, match=next(iter(field))):
        World(**field)
