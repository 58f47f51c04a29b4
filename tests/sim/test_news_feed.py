"""pyrec with default settings, choosing every slate of the simulated news site."""

import numpy as np
import pytest

from pyrec.sim import NewestFirst, NewsSite, play_most_read, play_news, play_pyrec

HOUR = 3600


@pytest.fixture(scope="module")
def run():
    return play_pyrec()


def test_it_beats_most_read_by_a_quarter(run):
    assert run.click_rate >= 1.25 * play_most_read().click_rate


def test_it_beats_newest_first_by_a_quarter(run):
    assert run.click_rate >= 1.25 * play_news(NewestFirst()).click_rate


def test_good_late_articles_overtake_poor_early_ones(run):
    site, published = NewsSite(), []
    while not site.finished:
        published += site.new_articles().times
        site.respond([])
    published, quality = np.array(published), site.oracle_quality()[: len(published)]
    overtaken = []
    for late in np.flatnonzero((quality > 1) & (published > run.times[0]) & (published < run.times[-1] - 3 * HOUR)):
        head_start = published[late] - published
        early = np.flatnonzero((quality < 0) & (head_start > 0) & (head_start < 3 * HOUR))
        slates = run.slates[(run.times > published[late] + HOUR) & (run.times < published[late] + 3 * HOUR)]
        showings = np.bincount(slates[slates >= 0], minlength=len(published))
        overtaken += (showings[late] > showings[early]).tolist()
    assert len(overtaken) > 500
    assert np.mean(overtaken) > 0.8
