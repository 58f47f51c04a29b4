"""A refit must find what was planted in simulated clicks."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.fit import refit

ITEMS, USERS = 400, 240


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def after_clicks(vectors, items, **settings):
    """`items` has a row of clicks for each user."""
    recommender = Recommender(vectors)
    for name, value in settings.items():
        recommender._set_setting(name, value)
    recommender.click_many(np.repeat(np.arange(len(items)), items.shape[1]), items.ravel())
    return recommender


def favourites(utilities, rng):
    return rng.permuted(np.argsort(utilities + rng.gumbel(size=utilities.shape))[:, -20:], axis=1)


def hidden_traits(rng, n):
    """Vectors of which only a few dimensions matter, and the likeness in those."""
    vectors = rng.normal(size=(n, 24))
    traits = vectors[:, :4] / np.linalg.norm(vectors[:, :4], axis=1, keepdims=True)
    return vectors, traits @ traits.T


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
    vectors, likeness = hidden_traits(rng, 2 * ITEMS)
    before = after_clicks(vectors[:ITEMS], favourites(5 * likeness[:USERS, :ITEMS], rng))
    refit(after := before.copy(), ["metric"])
    for recommender in (before, after):
        recommender.add_items(range(ITEMS, 2 * ITEMS), vectors[ITEMS:])
    probes = range(ITEMS, ITEMS + 20)
    assert agreement(after, likeness, probes) > agreement(before, likeness, probes) + 0.2


def test_factors_find_groups_that_the_vectors_do_not_show(rng):
    groups = np.arange(ITEMS) % 5
    likeness = groups[:, None] == groups
    # Co-reading would find them without a refit.
    vectors = rng.normal(size=(ITEMS, 32))
    recommender = after_clicks(vectors, favourites(6.0 * likeness[:USERS], rng), use_co_reading=0)
    assert abs(agreement(recommender, likeness, range(20))) < 0.1
    report = recommender.refit()
    assert "factors" in report.changed
    assert report.gain > 0
    assert agreement(recommender, likeness, range(20)) > 0.5
    assert np.mean([groups[recommender.similar(item)] == groups[item] for item in range(20)]) > 0.9
    recommender.add_user("fan", [5])
    before = recommender.explain("fan", 0)["taste"]
    recommender.add_items([0], vectors[:1])  # as when a headline is edited
    assert recommender.explain("fan", 0)["taste"] == pytest.approx(before, abs=0.1)


def test_a_refit_keeps_the_space_if_it_finds_nothing_and_changes_nothing_if_nothing_is_new(rng):
    recommender = after_clicks(rng.normal(size=(ITEMS, 16)), favourites(np.zeros((USERS, ITEMS)), rng))
    similar = recommender.similar(0, with_scores=True)
    assert set(recommender.refit().changed) <= {"neighbours", "ranker"}
    assert recommender.similar(0, with_scores=True) == similar
    before = pickle.dumps(recommender)
    assert not recommender.refit()
    assert pickle.dumps(recommender) == before


def test_a_refit_is_dropped_if_the_latest_users_disagree(rng):
    vectors, likeness = hidden_traits(rng, ITEMS)
    early, late = favourites(5 * likeness[:200], rng), favourites(5 * hidden_traits(rng, ITEMS)[1][:40], rng)
    assert refit(after_clicks(vectors, early), ["metric"])
    assert not refit(after_clicks(vectors, np.r_[early, late]), ["metric"])


def test_refits_in_a_row_keep_what_was_found_and_grow_no_faster_than_the_users(rng):
    vectors, likeness = hidden_traits(rng, ITEMS)
    recommender = after_clicks(vectors, favourites(5 * likeness[:USERS], rng))
    assert refit(recommender)
    sizes = [len(pickle.dumps(recommender))]
    first = agreement(recommender, likeness, range(20))
    for turn in range(3):
        clicks = favourites(5 * likeness[:60], rng)
        recommender.click_many(np.repeat(np.arange(60), 20) + 1000 * (turn + 1), clicks.ravel())
        assert refit(recommender)
        sizes.append(len(pickle.dumps(recommender)))
    assert agreement(recommender, likeness, range(20)) > first - 0.02
    assert (np.diff(sizes, 2) < 0).all()  # each 60 users add less than the last did


def test_slates_of_one_item_teach_the_metric_as_well_as_longer_ones(rng):
    vectors, likeness = hidden_traits(rng, ITEMS)
    shown = np.argsort(rng.random((USERS, ITEMS)))[:, :200]
    liked = 6 * np.take_along_axis(likeness[:USERS], shown, axis=1) + rng.logistic(size=shown.shape) > 4
    found = {}
    for length in (1, 5):
        recommender = Recommender(vectors)
        recommender._set_setting("use_ranker", 0)  # it would find a part of the likeness before any refit
        for user in range(USERS):
            for slate, clicked in zip(shown[user].reshape(-1, length), liked[user].reshape(-1, length), strict=True):
                recommender.update(user, slate, slate[clicked].tolist())
        before = agreement(recommender, likeness, range(20))
        recommender.refit()
        found[length] = agreement(recommender, likeness, range(20))
        assert found[length] > before + 0.2
    assert found[1] > found[5] - 0.03


def test_slates_and_updates_go_on_during_a_refit_and_none_is_lost(rng):
    vectors, likeness = hidden_traits(rng, ITEMS)
    recommender = after_clicks(vectors, favourites(5 * likeness[:USERS], rng))
    clicks = []

    def serve():
        user = f"reader {len(clicks) // 50}"
        slate = recommender.recommend(user)
        assert len(set(slate)) == 5
        recommender.update(user, slate, slate[0])
        clicks.append((user, slate[0]))

    def meanwhile(frame, event, function):
        """Holds the refit before each of its calls to the engine, until another thread has served a slate."""
        if event == "c_call" and function.__module__ == "_pyrec":
            pool.submit(serve).result(timeout=60)

    with ThreadPoolExecutor(1) as pool:
        sys.setprofile(meanwhile)
        try:
            recommender.refit()
        finally:
            sys.setprofile(None)
    assert recommender._metric().size
    assert len(set(clicks)) == len(clicks) > 3
    assert all(recommender.score(user, [item])[0] == -np.inf for user, item in clicks)
