"""Items and users that come and go."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import add_readers, clustered, findable, play, recall, state, unit


def test_four_items_one_clicked_and_one_removed_leave_two():
    rec = Recommender(clustered(4))
    rec.update("u", [0, 1], 0)
    rec.remove_items([1])
    assert sorted(rec.recommend("u", k=5)) == [2, 3]


@pytest.mark.parametrize("n", [20, 2000])
@pytest.mark.parametrize("past", ["unseen", "ignored", "clicked"])
def test_an_item_added_again_next_to_a_taste_leads_the_next_slate_unless_it_was_read(n, past):
    vectors = clustered(n)
    rec = Recommender(vectors)
    rec.add_user("u", [0, 10])
    rec.update("u", [1, 2] if past == "unseen" else [1, 7], 7 if past == "clicked" else None)
    rec.recommend("u")
    rec.remove_items([7])
    rec.add_items([7], [rec.user_vector("u")])
    assert 7 not in rec.recommend("u") if past == "clicked" else rec.recommend("u")[0] == 7


def test_replacing_a_vector_moves_the_item_and_keeps_its_bar():
    vectors = clustered(2000)
    rec = Recommender(vectors)
    rec.add_user("u", [0])
    best = rec.recommend("u")[0]
    rec.add_items([best, 1, 0], [-vectors[0], vectors[0], vectors[0]])
    slate = rec.recommend("u")
    assert slate[0] == 1
    assert not {best, 0} & set(slate)
    assert rec.n_items == 2000


@pytest.mark.parametrize("other_news", [0, 2500])
def test_a_new_item_reaches_a_user_whose_search_resumes(other_news):
    vectors = clustered(4000)
    rec = Recommender(vectors[:1500])
    users = add_readers(rec, 10)
    play(rec, users, 3)
    rec.add_items([f"for {user}" for user in users], [rec.user_vector(user) for user in users])
    rec.add_items(range(1500, 1500 + other_news), vectors[1500 : 1500 + other_news])
    assert all(f"for {user}" in rec.recommend(user) for user in users)


@pytest.mark.parametrize("repeat", ["never", "learn"])
@pytest.mark.parametrize("count", [5, 150, 1000, 2990])
def test_removing_a_users_best_items_leaves_them_the_best_of_the_rest(repeat, count):
    original = Recommender(clustered(3000), repeat=repeat)
    original.exploration = 0
    shortfalls = []
    for user in add_readers(original, 5):
        rec = original.copy()
        play(rec, [user], 4)
        removed = rec.recommend(user, count, exact=True)
        rec.remove_items(removed)
        for _ in range(3):
            slate = rec.recommend(user)
            assert len(slate) == min(5, np.isfinite(rec.score(user)).sum())
            assert not set(slate) & set(removed)
            shortfalls.append(np.mean(rec.score(user, rec.recommend(user, exact=True)) - rec.score(user, slate)))
            rec.update(user, slate, None)
    # Just below the removed items hundreds all but tie, so the scores are compared and not the items.
    assert np.mean(shortfalls) < 0.02


def test_an_item_inherits_nothing_from_the_one_whose_place_it_takes():
    rec = Recommender(clustered(50))
    rec.add_user("u", [0, 1])
    rec.update("u", [2, 3], 2)
    rec.remove_items([1, 2, 3])
    rec.add_items(list("abcd"), np.ones((4, 48)))
    scores = rec.score("u", list("abcd"))
    assert np.isfinite(scores[0])
    assert (scores == scores[0]).all()


def test_feedback_on_a_slate_counts_though_one_of_its_items_has_since_expired():
    rec = Recommender(clustered(50))
    slate = rec.recommend("u")
    rec.remove_items([slate[1]])
    rec.update("u", slate, slate[0])
    rec.update_many(["v"], [slate], [slate[0]])
    assert rec.score("u", slate[:1]) == rec.score("v", slate[:1]) == -np.inf


def test_five_turnovers_cost_no_recall_and_no_space():
    window, stride = 1500, 100
    drift = np.linspace(0, 1, 6 * window)[:, None]
    vectors = (1 - drift) * clustered(6 * window, 160) + drift * clustered(6 * window, 160, seed=1)
    rec = Recommender(vectors[:window])
    sizes = []
    for first in range(stride, 5 * window + 1, stride):
        rec.remove_items(range(first - stride, first))
        rec.add_items(range(first + window - stride, first + window), vectors[first + window - stride : first + window])
        if first % window == 0:
            sizes.append(len(state(rec)))
    assert sizes[-1] <= sizes[0]
    fresh = Recommender(vectors[-window:], range(5 * window, 6 * window))
    assert recall(rec, add_readers(rec, 40)) >= recall(fresh, add_readers(fresh, 40)) - 0.02


@pytest.mark.parametrize("first", [0, 1, 100])
def test_a_catalogue_can_grow_from_almost_nothing(first):
    vectors = unit(clustered(2000, 160) + 0.05)  # as in text embeddings, all items share a direction
    rec = Recommender(vectors[:first])
    assert len(rec.recommend("early")) == min(first, 5)
    rec.add_items(range(first, 2000), vectors[first:])
    assert recall(rec, add_readers(rec, 20)) >= 0.9
    assert findable(rec, range(0, 2000, 10), vectors) >= 0.99


def test_a_catalogue_can_be_emptied_and_filled_again():
    vectors = clustered(1000)
    rec = Recommender(vectors)
    play(rec, ["u"], 10)
    rec.remove_items(rec.item_ids)
    assert rec.recommend("u") == rec.recommend("stranger") == rec.item_ids == []
    rec.add_items(list("abc"), vectors[:3])
    assert sorted(rec.recommend("u")) == sorted(rec.recommend("stranger")) == list("abc")
    rec.add_items(range(1000), vectors)
    assert recall(rec, ["u"]) >= 0.9


@pytest.mark.parametrize("added_later", [False, True])
@pytest.mark.parametrize("copies", [3, 40, 400])
def test_duplicate_vectors_trap_no_search(copies, added_later):
    vectors = clustered(2000, 160)
    vectors[1200:] = vectors[np.arange(800) // copies]
    rec = Recommender(vectors[: 1200 if added_later else 2000])
    rec.add_items(range(rec.n_items, 2000), vectors[rec.n_items :])
    rec._set_setting("use_appeal", 0)  # it would rank the copies by hundredths of a logit
    for user in range(10):
        rec.add_user(user, [1200 + 80 * user, 500 + user])
    assert recall(rec, range(10), steps=30) >= 0.9


def test_a_catalogue_of_one_vector_is_served_to_its_end():
    rec = Recommender(np.ones((700, 8)))
    for left in range(700, 0, -1):
        slate = rec.recommend("u")
        assert len(slate) == min(5, left)
        rec.update("u", slate, slate[0])


def test_a_removed_user_starts_afresh():
    rec = Recommender(clustered(100))
    first = rec.recommend("u")
    play(rec, ["u", "v"], 10)
    rec.remove_user("u")
    assert (rec.user_ids, rec.n_users, rec.has_user("u")) == (["v"], 1, False)
    assert rec.recommend("u") == first
    rec.add_user("u")
    assert np.isfinite(rec.score("u")).all()
