"""`hide_copies`. Items i, i + STORIES and i + 2 STORIES are a story, its verbatim copy and a rewording."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered, play, unit

STORIES = 500
ORIGINALS = clustered(STORIES, 128)
REWORDED = unit(ORIGINALS + 0.25 * unit(np.random.default_rng(1).standard_normal(ORIGINALS.shape)))
VECTORS = np.vstack([ORIGINALS, ORIGINALS, REWORDED])


@pytest.fixture(scope="module", params=["built", "added"])
def built(request):
    n = len(VECTORS) if request.param == "built" else STORIES
    rec = Recommender(VECTORS[:n], hide_copies=True)
    rec.add_items(range(n, len(VECTORS)), VECTORS[n:])
    return rec


@pytest.fixture
def rec(built):
    return built.copy()


def stories(items):
    return [item % STORIES for item in items]


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"diversity": 0.3}, {"k": 50}], ids=str)
def test_a_story_appears_once_and_not_to_its_reader(rec, options):
    rec.add_user("ann", [0])
    read = {0}
    for slate in play(rec, ["stranger"], 3, **options):
        assert len(set(stories(slate))) == options.get("k", 5)
    for _ in range(20):
        slate = rec.recommend("ann", **options)
        assert len(set(stories(slate)) - read) == options.get("k", 5)
        rec.update("ann", slate, slate[1])
        read.add(slate[1] % STORIES)


def test_different_stories_on_one_subject_stay(rec):
    assert sorted(stories(rec.recommend("ann", len(VECTORS)))) == list(range(STORIES))


def test_lookups_pins_and_later_pages_hide_copies(rec):
    assert len(set(stories(rec.similar(0))) - {0}) == len(set(stories(rec.search(VECTORS[0])))) == 10
    rec.click_many(range(6), [1, 1, 1, 501, 501, 2])
    assert rec.trending() == [1, 2]
    rec.add_user("ann", [0])
    first = rec.recommend("ann")
    assert not set(stories(first)) & set(stories(rec.recommend("ann", exclude=first)))
    assert len(set(stories(rec.recommend("ann", pins={4: (first[0] + STORIES) % len(VECTORS)})))) == 5


def test_a_copy_that_arrives_after_the_reading_is_hidden():
    rec = Recommender(ORIGINALS, hide_copies=True)
    rec.click("ann", 7)
    rec.recommend("ann")
    rec.add_items(["copy"], REWORDED[7:8])
    assert "copy" not in rec.recommend("ann")
    rec.remove_items([7])
    rec.merge_users("ann", into="member")
    assert "copy" not in rec.recommend("member", STORIES)
    assert "copy" in rec.recommend("bob", STORIES)


def test_a_block_covers_the_items_copies_while_it_lasts(rec):
    rec.block("ann", [7])
    assert 7 not in stories(rec.recommend("ann", len(VECTORS)))
    rec.unblock("ann", [7])
    assert 7 in stories(rec.recommend("ann", len(VECTORS)))


def test_copies_show_by_default():
    rec = Recommender(np.vstack([ORIGINALS[:50], ORIGINALS[:1]]))
    rec.add_user("ann", [0])
    assert (rec.hide_copies, rec.recommend("ann", 1)) == (False, [50])


DAY = 86400


def follow_ups(rule):
    """A story, its copy and a rewording within the hour, and both again on later days."""
    ids = ["first", "copy", "reworded", "next day", "next month"]
    vectors = [ORIGINALS[0], ORIGINALS[0], REWORDED[0], ORIGINALS[0], REWORDED[0]]
    times = 1.7e9 + np.array([0, 600, 1200, DAY, 30 * DAY])
    rec = Recommender(ORIGINALS[1:], hide_copies=rule)
    rec.add_items(ids, vectors, times=times, tags=["free", "free", "free", "free", "paid"])
    return rec, ids


@pytest.mark.parametrize(("rule", "expected"), [("verbatim", ["first", "copy"]), (True, ["first", "copy", "reworded"])])
@pytest.mark.parametrize("route", ["click", "history", "block"])
def test_only_copies_of_the_same_date_are_barred(rule, expected, route):
    rec, ids = follow_ups(rule)
    rec.click("ann", "first") if route == "click" else getattr(rec, {"history": "add_user"}.get(route, route))(
        "ann", ["first"]
    )
    assert rec.hide_copies == rule
    assert [item for item, score in zip(ids, rec.score("ann", ids), strict=True) if score == -np.inf] == expected


@pytest.mark.parametrize("rule", ["verbatim", True])
def test_a_list_has_the_newest_copy_that_may_be_shown(rule):
    rec, ids = follow_ups(rule)
    rec.add_user("ann", ["first"])
    for options, newest in [({}, "next month"), ({"exclude_tags": "paid"}, "next day")]:
        drawn = {item for _ in range(30) for item in rec.sample("ann", **options)[0]}
        for items in drawn, rec.recommend("ann", **options), rec.search(ORIGINALS[0], **options):
            assert [item for item in items if item in ids] == [newest]
        assert newest in rec.similar("first", **options)
    assert not {*ids} & {*rec.recommend("ann", exclude=["next month"])}
