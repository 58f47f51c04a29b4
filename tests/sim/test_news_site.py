import math
from collections import Counter

import numpy as np
import pytest

from pyrec.sim import MostRead, NewestFirst, NewsSite, NewsWorld, play_news

SMALL = NewsWorld(hours=4)


def newest(site):
    return list(range(len(site.oracle_utilities())))[-5:]


def test_a_seed_repeats_a_run_and_every_policy_meets_the_same_readers():
    first, again, other = (play_news(NewestFirst(), SMALL, seed) for seed in (1, 1, 2))
    assert first.clicked.tolist() == again.clicked.tolist() != other.clicked.tolist()
    assert set(play_news(MostRead(600), SMALL, 1).readers) == set(first.readers)
    assert (np.diff(first.times) >= 0).all()


def test_most_readers_come_once():
    run = play_news(NewestFirst(), SMALL)
    spans = np.array([np.ptp(run.times[run.readers == reader]) for reader in set(run.readers)])
    assert 0.05 < np.mean(spans > 1800) < 0.3


def test_clicks_follow_the_oracles_chances_and_articles_are_announced_once_and_on_time():
    site, expected, clicks, announced, before = NewsSite(SMALL), np.zeros(5), Counter(), [], -math.inf
    while not site.finished:
        articles = site.new_articles()
        assert all(before < time <= site.now for time in articles.times)
        announced += articles.ids
        before, slate = site.now, announced[-5:]
        expected += site.oracle_click_chances(slate)
        if (clicked := site.respond(slate)) is not None:
            clicks[slate.index(clicked)] += 1
    assert announced == list(range(len(announced)))
    assert all(abs(clicks[place] - expected[place]) < 4 * expected[place] ** 0.5 for place in range(5))


def test_articles_age_tire_and_are_read_once():
    site = NewsSite(NewsWorld(hours=4, regulars=1, regular_share=0.999, visits_per_hour=10, bar=0))
    before, slate = site.oracle_utilities(), newest(site)
    clicked = site.respond(slate)
    lost = before - site.oracle_utilities()[: len(before)]
    assert lost[clicked] == np.inf
    assert [lost[item] for item in slate if item != clicked] == pytest.approx([0.5] * 4, abs=0.05)
    assert (lost[:-5] > 0).all()


@pytest.mark.parametrize(
    ("slate", "cause"),
    [([1, 1], "each once"), (range(6), "at most 5"), ([239], "not been published"), ([-1], "not been published")],
)
def test_a_bad_slate_is_refused_and_changes_nothing(slate, cause):
    site = NewsSite(SMALL)
    turn = site.reader, site.now
    with pytest.raises(ValueError, match=cause):
        site.respond(slate)
    assert (site.reader, site.now) == turn


@pytest.mark.parametrize("change", [{"hours": 0}, {"stay_after_click": 1}, {"quality": math.nan}])
def test_a_bad_world_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        NewsWorld(**change)


def test_most_read_follows_its_definition():
    run = play_news(MostRead(600, newest=2), SMALL)
    for step in range(100, len(run.times), 50):
        past = np.flatnonzero(run.clicked[:step] >= 0)
        counts = np.bincount(run.clicked[past], 0.5 ** ((run.times[step] - run.times[past]) / 600))
        read = run.clicked[past][run.readers[past] == run.readers[step]]
        counts[read] = 0
        leaders = [item for item in np.argsort(-counts)[:3] if counts[item]]
        assert run.slates[step, : len(leaders)].tolist() == leaders
        unread = [item for item in range(run.slates[: step + 1].max(), -1, -1) if item not in [*read, *leaders]]
        assert run.slates[step, len(leaders) :].tolist() == unread[: 5 - len(leaders)]
