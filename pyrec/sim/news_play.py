"""Play a policy on a simulated news site."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pyrec.recommender import Recommender
from pyrec.sim.news_policies import MostRead, NewsPolicy, PyrecPolicy
from pyrec.sim.news_site import NewsSite
from pyrec.sim.news_world import HOUR, NewsWorld

_HALF_LIVES = (HOUR / 30, HOUR / 15, HOUR / 6, HOUR)
_NEWEST_PLACES = (1, 2)


@dataclass(frozen=True, eq=False)
class NewsRun:
    """A row for each slate, oldest first. -1 stands for no article."""

    times: NDArray[np.float64]
    readers: NDArray[np.int64]
    slates: NDArray[np.int64]
    clicked: NDArray[np.int64]

    @property
    def click_rate(self) -> float:
        return float(np.mean(self.clicked >= 0))


def play_news(policy: NewsPolicy, world: NewsWorld | None = None, seed: int = 0) -> NewsRun:
    """Let a new policy choose every slate, until the last reader has left."""
    site = NewsSite(world, seed)
    k, rows = site.world.slate_size, []
    while not site.finished:
        if (articles := site.new_articles()).ids:
            policy.publish(articles)
        reader, now = site.reader, site.now
        slate = policy.recommend(reader, k, now)
        clicked = site.respond(slate)
        policy.update(reader, slate, clicked, now)
        rows.append((now, reader, [*slate, *[-1] * (k - len(slate))], -1 if clicked is None else clicked))
    return NewsRun(*map(np.array, zip(*rows, strict=True)))


def play_pyrec(
    world: NewsWorld | None = None, seed: int = 0, prepare: Callable[[Recommender], object] | None = None
) -> NewsRun:
    """With default settings and no refits. `prepare` may change the recommender before its first slate."""
    return play_news(PyrecPolicy((world or NewsWorld()).slate_size, seed, prepare), world, seed)


def play_most_read(world: NewsWorld | None = None, seed: int = 0) -> NewsRun:
    """The best run of several half-lives and numbers of places for the newest, chosen with hindsight."""
    runs = (play_news(MostRead(*variant), world, seed) for variant in product(_HALF_LIVES, _NEWEST_PLACES))
    return max(runs, key=lambda run: run.click_rate)
