"""Ways to fill a news site's slates. All but the oracle are given only what a real site would know."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from pyrec.recommender import Context, Recommender
from pyrec.sim.news_site import NewArticles, NewsSite
from pyrec.sim.news_world import HOUR

_SLATES_FOR_A_RANKING = 10


class NewsPolicy(Protocol):
    """`context` is passed only in a world with regions, so a policy for other worlds need not take it."""

    def publish(self, articles: NewArticles) -> None: ...

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]: ...

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None: ...


class NewestFirst:
    """The newest articles that the reader has not read."""

    def __init__(self) -> None:
        self._n_articles = 0
        self._read: defaultdict[int, set[int]] = defaultdict(set)

    def publish(self, articles: NewArticles) -> None:
        self._n_articles += len(articles.ids)

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        return self._filled([], reversed(range(self._n_articles)), reader, k)

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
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

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        slate = self._filled([], self._leaders, reader, max(0, k - self.newest))
        return self._filled(slate, reversed(range(self._n_articles)), reader, k)

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        super().update(reader, slate, clicked, now)
        if clicked is not None:
            counts, leaders = self._log_clicks, self._leaders
            if counts[clicked] > -np.inf:
                leaders.remove(clicked)
            counts[clicked] = np.logaddexp2(counts[clicked], now / self.half_life)
            leaders.insert(bisect_left(leaders, -counts[clicked], key=lambda i: -counts[i]), clicked)


class _OneRanking(NewestFirst, ABC):
    """Shows everyone the unread articles with the best scores, found anew after an article, a click or a few slates."""

    def __init__(self) -> None:
        super().__init__()
        self._ranking = np.empty(0, np.intp)
        self._uses_left = 0

    @abstractmethod
    def _scores(self, now: float) -> NDArray[np.float64]: ...

    def publish(self, articles: NewArticles) -> None:
        super().publish(articles)
        self._uses_left = 0

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        if not self._uses_left:
            self._ranking, self._uses_left = np.argsort(-self._scores(now)), _SLATES_FOR_A_RANKING
        self._uses_left -= 1
        return self._filled([], self._ranking[: k + len(self._read.get(reader, ()))].tolist(), reader, k)

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        super().update(reader, slate, clicked, now)
        if clicked is not None:
            self._uses_left = 0


class Bandit(_OneRanking):
    """An upper confidence bound on each article's click rate, with no personalisation.

    Clicks are taken to be Poisson, with the mean `site's rate * article's pull * youth * attention`. Youth halves in
    `half_life` seconds, down to a floor, and each place gets `attention` times that of the one above; neither is
    learned. The pull has a gamma prior, and is ranked `optimism` standard deviations above its mean.
    """

    _PRIOR_CLICKS, _PRIOR_RATE, _LEAST_YOUTH = 3.0, 0.01, 0.05
    _PRIOR_PULL = 0.85  # below 1, since the site's rate is mostly that of its best articles

    def __init__(self, half_life: float = 24 * HOUR, attention: float = 0.75, optimism: float = 0.5) -> None:
        if not (half_life > 0 and 0 < attention <= 1 and optimism >= 0):
            raise ValueError(
                "half_life must be positive, attention above 0 and at most 1, and optimism at least 0; "
                f"got {half_life}, {attention} and {optimism}"
            )
        super().__init__()
        self.half_life, self.attention, self.optimism = half_life, attention, optimism
        self._published, self._clicks, self._exposure = np.empty(0), np.empty(0), np.empty(0)

    def publish(self, articles: NewArticles) -> None:
        super().publish(articles)
        self._published = np.append(self._published, articles.times)
        self._clicks = np.append(self._clicks, np.zeros(len(articles.ids)))
        self._exposure = np.append(self._exposure, np.zeros(len(articles.ids)))

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        super().update(reader, slate, clicked, now)
        shown = np.array(slate, np.intp)
        self._exposure[shown] += self._youth(now - self._published[shown]) * self.attention ** np.arange(len(shown))
        if clicked is not None:
            self._clicks[clicked] += 1

    def _scores(self, now: float) -> NDArray[np.float64]:
        site_rate = (1 + self._clicks.sum()) / (1 / self._PRIOR_RATE + self._exposure.sum())
        shape = self._PRIOR_CLICKS + self._clicks
        rate = self._PRIOR_CLICKS / self._PRIOR_PULL + site_rate * self._exposure
        return self._youth(now - self._published) * (shape + self.optimism * np.sqrt(shape)) / rate

    def _youth(self, ages: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.maximum(np.exp2(-ages / self.half_life), self._LEAST_YOUTH)


class Oracle(_OneRanking):
    """No policy, but a yardstick: it reads each article's true worth from the site. It does not know the reader."""

    def __init__(self, site: NewsSite) -> None:
        super().__init__()
        self._site = site

    def _scores(self, now: float) -> NDArray[np.float64]:
        return self._site.oracle_common_utilities()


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

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        return cast(list[int], self.recommender.recommend(reader, k, now=now, context=context))

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        self.recommender.update(reader, slate, clicked, now=now, context=context)
