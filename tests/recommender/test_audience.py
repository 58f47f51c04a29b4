"""`because` and `audience`, against NumPy."""

import numpy as np
import pytest

from pyrec import Recommender

HOUR, DAY = 3600, 86400


def in_subjects(n, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(10, 64))[np.arange(n) % 10] + 0.5 * random.normal(size=(n, 64))


def test_because_gives_the_nearest_of_the_readers_own_clicks():
    vectors = in_subjects(200)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rec, own = Recommender(vectors), [*range(0, 60, 10), *range(1, 60, 10)]
    rec.add_user("ann", own[:8])
    rec.update("ann", [*own[8:], 60, 61], own[8:])
    for item in range(60, 200, 10):
        found, cosines = rec.because("ann", item, k=3), units @ units[item]
        assert set(found) <= set(own)
        assert cosines[found] == pytest.approx(np.sort(cosines[own])[::-1][:3], abs=0.02)
        assert rec.because("ann", item) == found[:1]
    assert set(rec.because("ann", 0, k=5)) == {10, 20, 30, 40, 50}
    rec.remove_items([10])
    rec.dislike("ann", 20)
    assert set(rec.because("ann", 0, k=5)) == {30, 40, 50}
    assert rec.because("nobody", 0) == rec.because("ann", 0, k=0) == [] and not rec.has_user("nobody")


def test_because_names_nothing_that_is_unlike_the_item_but_what_was_read_with_it():
    rec = Recommender(np.eye(20))
    rec.add_user("ann", [1, 2])
    assert rec.because("ann", 3) == []
    shop = Recommender(item_ids=["tent", "stove", "novel"])
    shop.click_many(["ann", "ann", "bob", "cy"], ["tent", "stove", "tent", "novel"])
    assert (shop.because("bob", "stove"), shop.because("cy", "stove")) == (["tent"], [])


def test_audience_counts_how_lately_how_much_and_what_they_read(tmp_path):
    rec = Recommender(in_subjects(300), tags=[str(n % 10) for n in range(300)])
    habits = {"long ago": (0, 6, 0), "little": (29, 1, 0), "elsewhere": (29, 6, 1), "keen": (29, 6, 0)}
    habits |= dict.fromkeys(["read it", "blocked it", "blocked its tag"], habits["keen"])
    for user, (day, n, subject) in habits.items():
        rec.click_many([user] * n, range(subject, 10 * n, 10), now=day * DAY)
    rec.click("read it", 200, now=29 * DAY)
    rec.block("blocked it", [200])
    rec.block("blocked its tag", tags="0")
    found = rec.audience(200, now=29 * DAY + HOUR)
    assert found[0] == "keen" and sorted(found) == ["elsewhere", "keen", "little", "long ago"]
    assert rec.audience(200, 2, 29 * DAY + HOUR) == found[:2]
    rec.save(tmp_path / "model")
    scored = rec.audience(200, with_scores=True)
    assert Recommender.load(tmp_path / "model").audience(200, with_scores=True) == scored
    rec.merge_users("keen", into="member")
    assert rec.audience(200, 1) == ["member"]


def test_a_new_item_in_the_place_of_one_that_was_read_has_those_readers_too():
    rec = Recommender(vectors := in_subjects(50))
    rec.click("ann", 7)
    rec.remove_items([7])
    rec.add_items(["new"], vectors[7:8])
    assert rec.audience("new") == ["ann"]


def test_audience_goes_on_past_the_most_present_when_they_have_read_the_item():
    rec, n = Recommender(np.eye(3)), 100_100
    rec.click("quiet", 1, now=0)
    rec.click_many(np.arange(n), np.zeros(n, int), now=DAY)
    assert rec.audience(0, 5) == ["quiet"]


def test_bad_input_is_named():
    rec = Recommender(np.eye(3))
    assert rec.audience(0) == []
    for call in lambda: rec.audience(9), lambda: rec.because(1, 9):
        with pytest.raises(ValueError, match="unknown item"):
            call()
    for call in lambda: rec.audience(0, -1), lambda: rec.because(1, 0, -1):
        with pytest.raises(ValueError, match="k must"):
            call()
