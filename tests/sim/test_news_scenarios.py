"""pyrec with default settings on realistic pages, in short runs.

A run is chaotic, so another CPU gives what another seed would. Each threshold leaves room for that.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bench.feed import BANDIT, NEWEST, NO_CONTEXT, PLAYERS, PYREC, settled_rate
from pyrec.sim import NEWS_SCENARIOS

SEEDS = (0, 1)


@cache
def rate(policy, scenario):
    world = NEWS_SCENARIOS[scenario]
    visits = 20_000 if scenario == "quiet" else 8000
    short = replace(world, hours=visits / world.visits_per_hour)
    return np.mean([settled_rate(PLAYERS[policy], short, seed) for seed in SEEDS])


@pytest.mark.parametrize("scenario", NEWS_SCENARIOS)
def test_no_scenario_falls_below_newest_first(scenario):
    assert rate(PYREC, scenario) > rate(NEWEST, scenario)


def test_it_is_near_or_above_the_bandit_where_no_context_helps():
    ratios = [rate(PYREC, name) / rate(BANDIT, name) for name, world in NEWS_SCENARIOS.items() if not world.regions]
    assert np.mean(ratios) > 0.85
    assert min(ratios) > 0.5


def test_context_clearly_helps_where_regions_differ():
    assert rate(PYREC, "regions") > 1.3 * rate(NO_CONTEXT, "regions")


def test_the_first_hour_of_a_quiet_site_is_about_as_good_as_newest_first():
    hour = replace(NEWS_SCENARIOS["quiet"], hours=1)
    pyrec, newest = (sum(PLAYERS[name](hour, seed).expected_rate() for seed in range(20)) for name in (PYREC, NEWEST))
    assert pyrec > 0.88 * newest
