"""Play a policy on a simulated news site."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pyrec.recommender import Recommender
from pyrec.sim.news_policies import MostRead, NewsPolicy, Oracle, PyrecPolicy
from pyrec.sim.news_site import NewsSite
from pyrec.sim.news_world import HOUR, OPENING, NewsWorld

_HALF_LIVES = (HOUR / 30, HOUR / 15, HOUR / 6, HOUR)
_NEWEST_PLACES = (1, 2)


@dataclass(frozen=True, eq=False)
class NewsRun:
    """A row for each slate, oldest first. -1 stands for no article."""

    times: NDArray[np.float64]
    readers: NDArray[np.int64]
    slates: NDArray[np.int64]
    clicked: NDArray[np.int64]
    chances: NDArray[np.float64]  # the true chance of a click, which the policy was never told

    @property
    def click_rate(self) -> float:
        return float(np.mean(self.clicked >= 0))

    def expected_rate(self, start: float = 0, end: float = math.inf) -> float:
        """The mean true chance of a click, from `start` to `end` hours after the site opened."""
        hours = (self.times - OPENING) / HOUR
        if not (within := (start <= hours) & (hours < end)).any():
            raise ValueError(f"no slate was shown between hours {start} and {end}")
        return float(self.chances[within].mean())


def play_news(policy: NewsPolicy, world: NewsWorld | None = None, seed: int = 0) -> NewsRun:
    """Let a new policy choose every slate, until the last reader has left."""
    return _play(policy, NewsSite(world, seed))


def play_oracle(world: NewsWorld | None = None, seed: int = 0) -> NewsRun:
    """An oracle that knows every article's true worth but not the reader, so a personal feed can beat it."""
    site = NewsSite(world, seed)
    return _play(Oracle(site), site)


def play_pyrec(
    world: NewsWorld | None = None, seed: int = 0, prepare: Callable[[Recommender], object] | None = None
) -> NewsRun:
    """With default settings and no refits. `prepare` may change the recommender before its first slate."""
    return play_news(PyrecPolicy((world or NewsWorld()).slate_size, seed, prepare), world, seed)


def play_most_read(world: NewsWorld | None = None, seed: int = 0) -> NewsRun:
    """The best run of several half-lives and numbers of places for the newest, chosen with hindsight."""
    runs = (play_news(MostRead(*variant), world, seed) for variant in product(_HALF_LIVES, _NEWEST_PLACES))
    return max(runs, key=lambda run: run.click_rate)


def _play(policy: NewsPolicy, site: NewsSite) -> NewsRun:
    k, rows = site.world.slate_size, []
    while not site.finished:
        if (articles := site.new_articles()).ids:
            policy.publish(articles)
        reader, now = site.reader, site.now
        known = {"context": site.context} if site.world.regions else {}
        slate = policy.recommend(reader, k, now, **known)
        clicked = site.respond(slate)
        policy.update(reader, slate, clicked, now, **known)
        rows.append((now, reader, [*slate, *[-1] * (k - len(slate))], -1 if clicked is None else clicked))
    times, readers, slates, clicks = map(np.array, zip(*rows, strict=True))
    return NewsRun(times, readers, slates, clicks, site.oracle_past_chances())
