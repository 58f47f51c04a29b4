"""A refit must find what was planted in simulated clicks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.fit import refit

ITEMS, USERS = 400, 240


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def after_clicks(vectors, items):
    """`items` has a row of clicks for each user."""
    recommender = Recommender(vectors)
    recommender.update_many(np.repeat(np.arange(len(items)), items.shape[1]), items.reshape(-1, 1), items.ravel())
    return recommender


def favourites(utilities, rng):
    return rng.permuted(np.argsort(utilities + rng.gumbel(size=utilities.shape))[:, -20:], axis=1)


def agreement(recommender, likeness, items):
    """The mean correlation of `likeness` with the scores of a new user who has clicked one of the items."""
    twin, correlations = recommender.copy(), []
    for item in items:
        twin.add_user(f"probe {item}", [item])
        correlations.append(np.corrcoef(np.delete([twin.score(f"probe {item}"), likeness[item]], item, axis=1))[0, 1])
    return np.mean(correlations)


def test_appeal_is_recovered_from_bare_clicks(rng):
    appeal = rng.normal(size=ITEMS)
    recommender = after_clicks(rng.normal(size=(ITEMS, 16)), favourites(np.tile(appeal, (USERS, 1)), rng))
    recommender.refit()
    assert np.corrcoef(recommender.score("stranger"), appeal)[0, 1] > 0.85


def test_appeal_is_recovered_from_slates_and_not_from_how_often_an_item_is_shown(rng):
    appeal, exposure = rng.normal(size=(2, 60))
    slates = np.argsort(exposure + rng.gumbel(size=(6000, 60)))[:, -5:]
    slates = rng.permuted(slates, axis=1)
    choices = np.argmax(np.c_[appeal[slates], np.full(6000, 2)] + rng.gumbel(size=(6000, 6)), axis=1)
    recommender = Recommender(rng.normal(size=(60, 16)))
    recommender.update_many(np.arange(6000) // 5, slates, np.c_[slates, np.full(6000, -1)][np.arange(6000), choices])
    recommender.refit()
    assert np.corrcoef(recommender.score("stranger"), appeal)[0, 1] > 0.85


def test_the_metric_finds_the_dimensions_that_matter_even_for_items_added_later(rng):
    vectors = rng.normal(size=(2 * ITEMS, 24))
    traits = vectors[:, :4] / np.linalg.norm(vectors[:, :4], axis=1, keepdims=True)
    likeness = traits @ traits.T
    before = after_clicks(vectors[:ITEMS], favourites(5 * likeness[:USERS, :ITEMS], rng))
    refit(after := before.copy(), ["metric"])
    for recommender in (before, after):
        recommender.add_items(range(ITEMS, 2 * ITEMS), vectors[ITEMS:])
    probes = range(ITEMS, ITEMS + 20)
    assert agreement(after, likeness, probes) > agreement(before, likeness, probes) + 0.2


def test_corrections_find_groups_that_the_vectors_do_not_show(rng):
    groups = np.arange(ITEMS) % 5
    likeness = groups[:, None] == groups
    recommender = after_clicks(rng.normal(size=(ITEMS, 32)), favourites(6.0 * likeness[:USERS], rng))
    assert abs(agreement(recommender, likeness, range(20))) < 0.1
    recommender.refit()
    assert agreement(recommender, likeness, range(20)) > 0.5


@pytest.mark.parametrize(("run", "short"), [(3, True), (24, False)])
def test_the_memory_of_bare_clicks_follows_how_long_users_keep_to_a_topic(rng, run, short):
    vectors = rng.normal(size=(16, 32))[np.arange(ITEMS) % 16] + rng.normal(size=(ITEMS, 32))
    topics = np.repeat(rng.integers(16, size=(USERS, 24 // run)), run, axis=1)
    recommender = after_clicks(vectors, topics + 16 * rng.permuted(np.tile(np.arange(24), (USERS, 1)), axis=1))
    recommender.refit()
    assert (recommender._setting("bare_mass") < 4) == short


def test_slates_and_updates_go_on_during_a_refit_and_none_is_lost(rng):
    recommender = after_clicks(rng.normal(size=(ITEMS, 16)), favourites(np.zeros((USERS, ITEMS)), rng))
    clicks = []

    def serve():
        user = f"reader {len(clicks) // 50}"
        slate = recommender.recommend(user)
        assert len(set(slate)) == 5
        recommender.update(user, slate, slate[0])
        clicks.append((user, slate[0]))

    class Meanwhile:
        """Holds the refit before each of its calls to the engine, until another thread has served a slate."""

        def __getattr__(self, name):
            pool.submit(serve).result(timeout=60)
            return getattr(recommender, name)

    with ThreadPoolExecutor(1) as pool, recommender._catalogue_lock:
        refit(Meanwhile())
    assert recommender._metric().size
    assert len(set(clicks)) == len(clicks) > 3
    assert all(recommender.score(user, [item])[0] == -np.inf for user, item in clicks)
