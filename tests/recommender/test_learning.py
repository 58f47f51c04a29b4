"""What clicks, misses and repeats teach, with simulated readers."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, clustered, play, unit


def test_clicks_lead_a_new_user_to_their_topic():
    rec = Recommender(clustered(2000))
    shares = []
    for topic in range(TOPICS):
        for _ in range(25):
            slate = rec.recommend(topic)
            rec.update(topic, slate, next((item for item in slate if item % TOPICS == topic), None))
        shares.append(np.mean(np.array(rec.recommend(topic)) % TOPICS == topic))
    assert np.mean(shares) > 0.8


def test_a_click_without_its_slate_moves_the_user_toward_it():
    vectors = clustered(500)
    rec = Recommender(vectors)
    rec.add_user("u", [0, 10])
    before = rec.user_vector("u") @ vectors[20]
    rec.update("u", [20], 20)
    assert rec.user_vector("u") @ vectors[20] > before + 0.02
    assert rec.score("u", [20]) == -np.inf


def test_misses_lower_the_shown_items_and_their_topic():
    rec = Recommender(clustered(2000))
    rec.add_user("u", [0, 10, 20, 1, 11, 21])
    before = rec.score("u")
    for slate in np.arange(30, 530, TOPICS).reshape(-1, 5):
        rec.update("u", slate, None)
    change = rec.score("u")[30:] - before[30:]
    shown, same_topic, other_topic = change[:500:TOPICS], change[500::TOPICS], change[501::TOPICS]
    assert shown.mean() < same_topic.mean() < other_topic.mean() - 0.05


def test_a_user_who_never_clicks_keeps_seeing_new_items():
    rec = Recommender(clustered(2000))
    rec.add_user("u", [0, 10, 20])
    seen = set()
    for _ in range(30):
        seen.update(slate := rec.recommend("u"))
        rec.update("u", slate, None)
    assert len(seen) > 40


def test_a_new_visit_keeps_tastes_and_bars_and_drops_fatigue():
    rec = Recommender(clustered(500))
    rec.add_user("u", [0, 10, 20])
    ignored = [30, 40, 50, 60]
    rec.update("u", [*ignored, 70], 70)
    taste, tired = rec.user_vector("u"), rec.score("u")
    rec.start_session("u")
    rested = rec.score("u")
    np.testing.assert_array_equal(rec.user_vector("u"), taste)
    np.testing.assert_array_equal(rested[71:], tired[71:])
    assert np.flatnonzero(np.isneginf(rested)).tolist() == [0, 10, 20, 70]
    assert (rested[ignored] > tired[ignored]).all()


def share_of_repeats(repeat, repeats_pay, seed):
    """Of the items served in the last of several visits, the share that the reader had clicked before."""
    vectors = clustered(1000)
    rng = np.random.default_rng(seed)
    rec = Recommender(vectors, repeat=repeat)
    tastes = unit(vectors[:30] + vectors[30:60])
    clicked = np.zeros((30, 1000), bool)
    for user in range(30):
        rec.add_user(user, [user, user + 30])
        clicked[user, [user, user + 30]] = True
    for _ in range(6):
        repeats = []
        for user in range(30):
            rec.start_session(user)
            for _ in range(15):
                slate = rec.recommend(user)
                again = clicked[user, slate]
                repeats.append(again.mean())
                odds = np.exp(8 * (vectors[slate] @ tastes[user] - 0.8)) * np.where(again, 3 * repeats_pay, 1)
                choice = rng.choice(6, p=np.append(odds, 1) / (odds.sum() + 1))
                rec.update(user, slate, slate[choice] if choice < 5 else None)
                clicked[user, slate[choice : choice + 1]] = True
    return np.mean(repeats)


@pytest.mark.parametrize(
    ("repeat", "repeats_pay", "least", "most"),
    [("learn", True, 0.7, 1), ("learn", False, 0, 0.03), ("never", True, 0, 0)],
)
@pytest.mark.parametrize("seed", range(3))
def test_repeats_are_served_only_where_they_pay(repeat, repeats_pay, least, most, seed):
    assert least <= share_of_repeats(repeat, repeats_pay, seed) <= most


def test_exploration_changes_slates_and_not_scores():
    greedy = Recommender(clustered(1000))
    play(greedy, ["u"], 20)
    bold = greedy.copy()
    greedy.exploration, bold.exploration = 0, 1
    np.testing.assert_array_equal(bold.score("u"), greedy.score("u"))
    assert bold.recommend("u", exact=True) == greedy.recommend("u", exact=True)
    assert play(bold, ["u"], 10) != play(greedy, ["u"], 10)


@pytest.mark.parametrize("length", [3, 2000, 4500])
def test_history_stays_barred_through_a_refit(length):
    rec = Recommender(clustered(4600, 8))
    rec.add_user("u", range(length))
    play(rec, range(10), 10)
    rec.refit()
    assert np.flatnonzero(np.isneginf(rec.score("u"))).tolist() == list(range(length))


@pytest.mark.parametrize("repeat", ["never", "learn"])
def test_a_users_memory_is_bounded(repeat):
    rec = Recommender(clustered(7500, 8), repeat=repeat)
    sizes = []
    for _ in range(8):
        for slate in np.arange(7500).reshape(-1, 5):
            rec.update("u", slate, slate[0])
        sizes.append(rec._user_bytes("u"))
    assert sizes[-1] == sizes[3] < 256 * 1024
    assert np.isneginf(rec.score("u")[::5]).all() == (repeat == "never")
    assert len(rec.recommend("u")) == 5


def test_fatigue_is_not_held_against_an_item_in_the_next_visit():
    """The reader clicks a favourite at the start of every visit, and tires of those that they pass over."""
    rec = Recommender(clustered(200), repeat="learn")
    rng = np.random.default_rng(0)
    rec.add_user("u", [0])
    slate = [10, 20, 30, 40, 50]
    for _ in range(60):
        rec.start_session("u")
        for showing in range(7):
            rec.update("u", rng.permutation(slate), rng.choice(slate) if showing == 0 else None)
    rec.start_session("u")
    rested = rec.score("u", slate)
    for showing in range(1, 4):
        rec.update("u", slate, None)
        assert (rec.score("u", slate) < rested - 0.4 * showing).all()
    rec.start_session("u")
    np.testing.assert_allclose(rec.score("u", slate), rested, atol=0.3)


def test_a_newcomers_first_miss_counts_however_near_the_neighbours_of_earlier_users_lay():
    vectors = clustered(2000)
    vectors[:1000] = unit(vectors[:10].repeat(100, axis=0) + 0.1 * vectors[1000:])

    def fall_after_a_miss(earlier_items):
        rec, falls = Recommender(vectors), []
        for user, item in enumerate(earlier_items):
            rec.add_user(user, [item])
        play(rec, range(len(earlier_items)), 1)
        for user in range(1000, 1020):
            rec.add_user(user, [user])
            before = rec.score(user, slate := rec.recommend(user))
            (twin := rec.copy()).update(user, slate, None)
            falls.append(np.mean(before - twin.score(user, slate)))
        return np.mean(falls)

    assert fall_after_a_miss(range(0, 1000, 5)) == pytest.approx(fall_after_a_miss(range(1800, 2000)), rel=0.3)


def test_having_ignored_an_item_counts_for_less_as_slates_pass():
    rec = Recommender(clustered(2000))
    rec.add_user("u", [0, 10])
    play(rec, ["u"], 10)
    ignored = rec.recommend("u")
    rec.update("u", ignored, None)
    share = []
    for _ in range(60):  # clicks without slates or weight move neither the taste nor the level
        share.append(np.expm1(-rec.explain("u", ignored[0])["memory"]))
        rec.click("u", 1, weight=0)
    assert share[0] > 0.01
    assert share[20] == pytest.approx(share[0] / 2, rel=0.05)
    assert share[59] == pytest.approx(share[0] / 4, rel=0.05)
