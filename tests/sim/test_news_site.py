import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pyrec.sim import NEWS_SCENARIOS, Bandit, Fold, MostRead, NewestFirst, NewsSite, NewsWorld, play_news, play_oracle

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


@pytest.mark.parametrize(
    "change",
    [
        {"hours": 0},
        {"stay_after_click": 1},
        {"quality": math.nan},
        {"regions": 1.5},
        {"regional_share": 2},
        {"archive_hours": -1},
        {"most_staleness": math.nan},
    ],
)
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


def test_nothing_below_the_fold_is_clicked():
    run = play_news(NewestFirst(), replace(SMALL, choice=Fold(2)))
    assert set(np.nonzero(run.slates == run.clicked[:, None])[1]) == {0, 1}


def test_an_article_is_read_once_without_fatigue_too():
    site = NewsSite(NewsWorld(hours=4, regulars=1, regular_share=0.999, visits_per_hour=10, bar=0, fatigue=0))
    clicked = site.respond(newest(site))
    assert site.oracle_utilities()[clicked] == -np.inf


def test_age_takes_no_more_than_the_most_staleness():
    site = NewsSite(replace(SMALL, life_hours=0.1, most_staleness=2, sharpness=0, bar=0))
    assert site.oracle_utilities()[:100] == pytest.approx(site.oracle_quality()[:100] - 2)


def test_a_reader_keeps_their_region_and_likes_its_section():
    site = NewsSite(replace(SMALL, hours=1, regions=3, regional_share=1, quality=0, most_staleness=0, fatigue=0))
    tags, regions, at_home = [], {}, []
    while not site.finished:
        tags += site.new_articles().tags
        assert regions.setdefault(site.reader, site.context["region"]) == site.context["region"]
        at_home.append(tags[site.oracle_utilities().argmax()] == f"section {site.context['region']}")
        site.respond([])
    assert set(regions.values()) == {"0", "1", "2"}
    assert np.mean(at_home) > 0.8
    assert NewsSite(SMALL).context == {}


def test_a_policy_that_takes_no_context_plays_a_world_without_regions():
    class Plain(NewestFirst):
        def recommend(self, reader, k, now):
            return super().recommend(reader, k, now)

        def update(self, reader, slate, clicked, now):
            super().update(reader, slate, clicked, now)

    assert play_news(Plain(), NewsWorld(hours=1)).click_rate > 0


def test_the_bandit_lies_between_newest_first_and_the_oracle():
    world = replace(NEWS_SCENARIOS["box"], hours=48)
    runs = play_news(NewestFirst(), world), play_news(Bandit(), world), play_oracle(world)
    newest_first, bandit, oracle = (run.expected_rate(start=16) for run in runs)
    assert 1.3 * newest_first < bandit < oracle < 0.1
    assert runs[-1].click_rate == pytest.approx(runs[-1].expected_rate(), rel=0.2)
    with pytest.raises(ValueError, match="no slate"):
        runs[-1].expected_rate(start=100)
