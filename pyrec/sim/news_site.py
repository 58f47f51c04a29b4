"""A simulated news site: it asks for one slate at a time, and answers with the reader's click."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.sim.news_world import Draw, NewsWorld, draw_world
from pyrec.sim.warps import Matrix

_READING_SECONDS, _GLANCE_SECONDS = 90.0, 15.0  # mean waits for a visit's next slate, after a click and after none
_POLLED_VISITS = 2000


class NewArticles(NamedTuple):
    ids: list[int]
    vectors: Matrix
    tags: list[str]
    times: list[float]


class NewsSite:
    """A policy may use every public member but the `oracle_` methods, which tell what no real site knows."""

    def __init__(self, world: NewsWorld | None = None, seed: int = 0, *, draw: Draw | None = None) -> None:
        """Given the `draw` of articles, readers and visits, `seed` decides only who clicks and stays."""
        self.world = world or NewsWorld()
        self._draw = draw or draw_world(self.world, np.random.default_rng(seed))
        self._chance = random.Random(seed)
        self._mean_vector = self._draw.vectors.mean(axis=0)
        self._waiting: list[tuple[float, int]] = list(
            zip(self._draw.arrivals.tolist(), self._draw.visitors.tolist(), strict=True)
        )
        self._ignored: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by reader and article
        self._read: defaultdict[int, set[int]] = defaultdict(set)
        self._announced = 0
        self._past_chances: list[float] = []

    @property
    def finished(self) -> bool:
        return not self._waiting

    @property
    def now(self) -> float:
        """When the waiting reader asks for a slate, in seconds since the epoch."""
        return self._turn()[0]

    @property
    def reader(self) -> int:
        return self._turn()[1]

    @property
    def context(self) -> dict[str, str]:
        """What the site knows of the waiting reader: their region, in a world that has regions."""
        reader, regions = self.reader, self._draw.regions
        return {} if regions is None else {"region": str(regions[reader])}

    def new_articles(self) -> NewArticles:
        """Those published since the last call. Ids count from 0, in order of publication."""
        draw, new = self._draw, slice(self._announced, self._n_published())
        self._announced = new.stop
        ids = list(range(new.start, new.stop))
        return NewArticles(ids, draw.vectors[new].copy(), draw.sections[new], draw.published[new].tolist())

    def respond(self, slate: Sequence[int]) -> int | None:
        """Show the waiting reader a slate, and move on to the next. Returns the clicked article."""
        chances, luck, clicked = self.oracle_click_chances(slate), self._chance.random(), None
        for article, chance in zip(slate, chances, strict=True):
            if (luck := luck - chance) < 0:
                clicked = article
                break
        now, reader = heapq.heappop(self._waiting)
        self._past_chances.append(sum(chances))
        if self.world.fatigue:
            self._ignored[reader].update(article for article in slate if article != clicked)
        stay, wait = self.world.stay_after_miss, _GLANCE_SECONDS
        if clicked is not None:
            self._read[reader].add(clicked)
            stay, wait = self.world.stay_after_click, _READING_SECONDS
        if self._chance.random() < stay:
            heapq.heappush(self._waiting, (now + self._chance.expovariate(1 / wait), reader))
        return clicked

    def oracle_click_chances(self, slate: Sequence[int]) -> list[float]:
        """The true chance that the waiting reader clicks each place of a slate. It changes nothing."""
        if len(slate) > self.world.slate_size or len(set(slate)) < len(slate):
            raise ValueError(f"a slate has at most {self.world.slate_size} articles, each once; got {list(slate)}")
        published = self._n_published()
        for article in slate:
            if not isinstance(article, int | np.integer) or not 0 <= article < published:
                raise ValueError(f"article {article!r} has not been published")
        return self.world.choice.probabilities(self._utilities(np.array(slate, np.int64)).tolist())

    def oracle_utilities(self) -> NDArray[np.float64]:
        """What each article published so far is worth to the waiting reader; -inf if they have read it."""
        return self._utilities(np.arange(self._n_published()))

    def oracle_common_utilities(self) -> NDArray[np.float64]:
        """What each article published so far is worth to an unknown visitor: the log of its mean odds over readers."""
        articles = np.arange(self._n_published())
        return self._worth(articles, self._common_match[articles])

    def oracle_past_chances(self) -> NDArray[np.float64]:
        """The true chance of a click on each slate shown so far. Its mean is a click rate with far less noise."""
        return np.array(self._past_chances)

    def oracle_quality(self) -> NDArray[np.float64]:
        """The utility that each article has for everyone when it is new, by id."""
        return self._draw.quality.copy()

    def _utilities(self, articles: NDArray[np.int64]) -> NDArray[np.float64]:
        draw, reader = self._draw, self.reader
        utilities = self._worth(articles, (draw.vectors[articles] - self._mean_vector) @ draw.tastes[reader])
        if reader in self._ignored or reader in self._read:
            ignored, read = self._ignored[reader], self._read[reader]
            utilities -= [np.inf if i in read else self.world.fatigue * ignored[i] for i in articles.tolist()]
        return utilities

    def _worth(self, articles: NDArray[np.int64], match: NDArray[np.floating]) -> NDArray[np.float64]:
        draw = self._draw
        staleness = np.minimum((self.now - draw.published[articles]) / draw.life[articles], self.world.most_staleness)
        return draw.quality[articles] + match - staleness - self.world.bar

    @cached_property
    def _common_match(self) -> NDArray[np.float64]:
        draw = self._draw
        tastes = draw.tastes[draw.visitors[:_POLLED_VISITS]]
        blocks = np.array_split(draw.vectors - self._mean_vector, 1 + len(draw.vectors) // 1000)
        return np.concatenate([np.logaddexp.reduce(tastes @ block.T) for block in blocks]) - np.log(len(tastes))

    def _n_published(self) -> int:
        return int(self._draw.published.searchsorted(self.now, "right"))

    def _turn(self) -> tuple[float, int]:
        if self.finished:
            raise RuntimeError("the last reader has left")
        return self._waiting[0]
