"""Ways to fill a news site's slates. They are given only what a real site would know."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Protocol, cast

import numpy as np

from pyrec.recommender import Recommender
from pyrec.sim.news_site import NewArticles


class NewsPolicy(Protocol):
    def publish(self, articles: NewArticles) -> None: ...

    def recommend(self, reader: int, k: int, now: float) -> list[int]: ...

    def update(self, reader: int, slate: list[int], clicked: int | None, now: float) -> None: ...


class NewestFirst:
    """The newest articles that the reader has not read."""

    def __init__(self) -> None:
        self._n_articles = 0
        self._read: defaultdict[int, set[int]] = defaultdict(set)

    def publish(self, articles: NewArticles) -> None:
        self._n_articles += len(articles.ids)

    def recommend(self, reader: int, k: int, now: float) -> list[int]:
        return self._filled([], reversed(range(self._n_articles)), reader, k)

    def update(self, reader: int, slate: list[int], clicked: int | None, now: float) -> None:
        if clicked is not None:
            self._read[reader].add(clicked)

    def _filled(self, slate: list[int], offers: Iterable[int], reader: int, k: int) -> list[int]:
        read = self._read.get(reader, ())
        return slate + list(islice((i for i in offers if i not in read and i not in slate), k - len(slate)))


class MostRead(NewestFirst):
    """The unread articles with the most clicks, where a click counts half after `half_life` seconds.

    The last `newest` places go to the newest articles, which could otherwise never get a first click.
    """

    def __init__(self, half_life: float, newest: int = 1) -> None:
        if not half_life > 0 or newest < 0:
            raise ValueError(f"half_life must be positive and newest at least 0, got {half_life} and {newest}")
        super().__init__()
        self.half_life, self.newest = half_life, newest
        self._log_clicks = np.empty(0)  # later clicks weigh more, so that no count has to decay
        self._leaders: list[int] = []

    def publish(self, articles: NewArticles) -> None:
        super().publish(articles)
        self._log_clicks = np.append(self._log_clicks, np.full(len(articles.ids), -np.inf))

    def recommend(self, reader: int, k: int, now: float) -> list[int]:
        slate = self._filled([], self._leaders, reader, max(0, k - self.newest))
        return self._filled(slate, reversed(range(self._n_articles)), reader, k)

    def update(self, reader: int, slate: list[int], clicked: int | None, now: float) -> None:
        super().update(reader, slate, clicked, now)
        if clicked is not None:
            counts, leaders = self._log_clicks, self._leaders
            if counts[clicked] > -np.inf:
                leaders.remove(clicked)
            counts[clicked] = np.logaddexp2(counts[clicked], now / self.half_life)
            leaders.insert(bisect_left(leaders, -counts[clicked], key=lambda i: -counts[i]), clicked)


class PyrecPolicy:
    """A `Recommender` with default settings. `prepare` may change it once it is built, from the first articles."""

    recommender: Recommender

    def __init__(self, slate_size: int, seed: int = 0, prepare: Callable[[Recommender], object] | None = None) -> None:
        self._slate_size, self._seed, self._prepare = slate_size, seed, prepare

    def publish(self, articles: NewArticles) -> None:
        ids, vectors, tags, times = articles
        if hasattr(self, "recommender"):
            self.recommender.add_items(ids, vectors, tags=tags, times=times)
            return
        self.recommender = Recommender(vectors, ids, self._slate_size, seed=self._seed, tags=tags, times=times)
        if self._prepare:
            self._prepare(self.recommender)

    def recommend(self, reader: int, k: int, now: float) -> list[int]:
        return cast(list[int], self.recommender.recommend(reader, k, now=now))

    def update(self, reader: int, slate: list[int], clicked: int | None, now: float) -> None:
        self.recommender.update(reader, slate, clicked, now=now)
