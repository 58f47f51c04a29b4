"""Attention, places that were seen, contexts, rankings and dislikes, with simulated readers."""

import pickle
from types import MappingProxyType

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, clustered, state

NOON = 1_700_000_000.0


def appeals(rec):
    return np.array([rec.explain("stranger", item)["appeal"] for item in rec.item_ids])


def test_an_item_that_is_mostly_shown_far_down_is_no_dud():
    rng = np.random.default_rng(0)
    rec = Recommender(clustered(60))
    quality, height = rng.normal(0, 0.7, (2, 60))
    for user in range(8000):
        slate = rng.choice(60, 12, replace=False)
        slate = slate[np.argsort(-height[slate] + rng.normal(0, 0.5, 12))]
        chances = 0.1 * np.exp(quality[slate]) * 0.7 ** np.arange(12)
        rec.update(user, slate, slate[rng.random(12) < chances], now=NOON + user)
    for_quality, for_height, _ = np.linalg.lstsq(np.c_[quality, height, np.ones(60)], appeals(rec))[0]
    assert for_quality == pytest.approx(1, abs=0.15)
    assert abs(for_height) < 0.25  # a plain click rate has about 1.5


@pytest.mark.parametrize("pins", [None, {0: 7}])
def test_readers_who_click_the_first_place_teach_nothing_of_items(pins):
    rec = Recommender(clustered(200), times=[NOON] * 200)
    for user in range(3000):
        slate = rec.recommend(user, 10, now=NOON + user, pins=pins)
        rec.update(user, slate, slate[0] if user % 5 == 2 else None, now=NOON + user)
    scores = rec.score("stranger")
    assert scores.max() - np.median(scores) < 1.5  # an item that never moves shares some credit with its place


def test_attention_is_learned_below_an_advertisement():
    rng = np.random.default_rng(0)
    rec = Recommender(clustered(50))
    for user in range(3000):
        slate = [*rng.choice(10, 2, replace=False), *rng.choice(np.arange(10, 50), 4, replace=False)]
        rec.update(user, [-1, *slate], slate[user % 2] if user % 3 == 0 else None, now=NOON + user)
    assert appeals(rec)[10:].min() > -2


def test_places_that_were_not_seen_teach_nothing():
    told, cut = Recommender(clustered(50)), Recommender(clustered(50))
    for user in range(50):
        slate = [(user + place) % 20 for place in range(3)]
        told.update(user, [*slate, 30, 31], slate[user % 3], seen=3)
        cut.update(user, slate, slate[user % 3], seen=3)
    assert state(told) == state(cut)
    told.update("ann", [1, 2, 30, 31], 30, seen=1)
    assert (told.export_user("ann")["clicked"], told.export_user("ann")["shown"]) == ([30], [1, 2])


def test_an_item_keeps_its_place_when_those_above_it_are_gone():
    rec = Recommender(clustered(50))
    for user in range(300):
        rec.update(user, list(range(10, 20)), 10 if user % 2 else None, now=NOON + user)
    rec.remove_items([40])
    rec.update("ann", [1], None)
    rec.update("bob", [40, *[-1] * 8, 2], None)
    assert appeals(rec)[1] < 10 * appeals(rec)[2] < 0


@pytest.mark.parametrize("has_tags", [False, True])
@pytest.mark.parametrize("has_slates", [False, True])
def test_a_visitor_gets_what_works_in_their_context(has_tags, has_slates):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((300, 48)) if has_tags else clustered(300)
    rec = Recommender(vectors, tags=[str(item % TOPICS) for item in range(300)] if has_tags else None)
    for user in range(3000):
        context, slate = {"country": str(user % 3), "noise": str(rng.integers(5))}, rng.choice(300, 10, replace=False)
        clicks = slate[rng.random(10) < np.where(slate % TOPICS == user % 3, 0.5, 0.05)]
        if has_slates:
            rec.update(user, slate, clicks, now=NOON + user, context=context)
        elif len(clicks):
            rec.click(user, clicks[0], now=NOON + user, context=context)
    rec = pickle.loads(pickle.dumps(rec))

    def lifts(**context):
        return np.array([rec.explain("new", item, context=context)["context"] for item in range(300)])

    for country in range(3):
        favoured = np.arange(300) % TOPICS == country
        assert lifts(country=str(country))[favoured].mean() > lifts(country=str(country))[~favoured].mean() + 1
        if has_slates:
            assert favoured[rec.recommend("new", 10, context={"country": str(country)})].mean() >= 0.8
    assert lifts(noise="1").std() < lifts(country="1").std() / 2
    assert not lifts(country="unknown").any()


def test_any_mapping_is_one_context_for_a_whole_batch():
    batched, singly = Recommender(clustered(20)), Recommender(clustered(20))
    batched.update_many([1, 2], [[1, 2], [3, 4]], [1, 4], context=MappingProxyType({"device": "phone"}))
    singly.update(1, [1, 2], 1, context={"device": "phone"})
    singly.update(2, [3, 4], 4, context={"device": "phone"})
    assert state(batched) == state(singly)


def test_a_merge_keeps_each_dislike_once():
    rec = Recommender(clustered(20))
    for user, item in [("visitor", 3), ("visitor", 4), ("ann", 3)]:
        rec.dislike(user, item)
    rec.merge_users("visitor", into="ann")
    assert rec.export_user("ann")["disliked"] == [3, 4]
    with pytest.raises(ValueError, match="now is infinite"):
        rec.dislike("ann", 5, now=np.inf)


def test_contexts_take_bounded_memory():
    rec = Recommender(clustered(50))
    sizes = []
    for turn in range(2):
        for value in range(8000):
            rec.update("ann", [1, 2], 1, context={"referrer": f"{turn} {value}"})
            rec.remove_user("ann")
        sizes.append(len(state(rec)))
    assert sizes[1] < 1.02 * sizes[0]


def test_rank_orders_the_callers_items_by_their_scores_and_takes_options():
    rec = Recommender(clustered(200), tags=[str(item % 2) for item in range(200)])
    rec.add_user("ann", [0, 10])
    rec.block("ann", [20])
    items = list(range(0, 60, 5))
    eligible = np.array([item for item in items if item not in (0, 10, 20)])
    order = eligible[np.argsort(-rec.score("ann", eligible))].tolist()
    assert rec.rank("ann", items) == order
    assert rec.rank("ann", items, 3, with_scores=True) == list(zip(order[:3], rec.score("ann", order[:3]), strict=True))
    assert rec.rank("ann", items, tags="1") == [item for item in order if item % 2]
    assert rec.rank("ann", []) == []


def test_a_dislike_halves_the_close_neighbours_and_can_be_lifted_after_a_removal():
    vectors = clustered(1000, 96)
    vectors[:30] = vectors[0] + 0.8 * np.random.default_rng(1).standard_normal((30, 96)) / np.sqrt(96)
    rec = Recommender(vectors)
    rec.exploration = 0
    rec.add_user("ann", [1, 50, 60])
    before = rec.recommend("ann", 10)
    rec.dislike("ann", 0)
    assert np.less(before, 30).sum() >= max(2 * np.less(rec.recommend("ann", 10), 30).sum(), 4)
    rec.remove_items([0])
    rec.recommend("ann")
    rec.add_items([0], vectors[:1])
    assert (rec.score("ann", [0]), rec.export_user("ann")["disliked"]) == (-np.inf, [0])
    rec.unblock("ann", [0])
    assert "dislike" not in rec.explain("ann", 2)
    assert np.isfinite(rec.score("ann", [0]))


def test_a_taste_is_served_from_many_items_of_like_age():
    rec = Recommender(clustered(5000, 96), times=NOON - np.arange(5000))
    rec.exploration = 0
    found = []
    for user in range(20):
        rec.add_user(user, [user, user + 10, user + 20])
        found.append(np.isin(rec.recommend(user, now=NOON), rec.recommend(user, now=NOON, exact=True)))
    assert np.mean(found) >= 0.9
