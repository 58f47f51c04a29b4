"""The assumptions of the news world, and the articles and visits that are drawn from them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import unit_rows
from pyrec.sim.choice import ChoiceModel, Logit
from pyrec.sim.warps import Matrix

HOUR = 3600.0
OPENING = 1_700_000_000.0  # seconds since the epoch
_DIMENSION, _SECTIONS, _TOPICS_IN_SECTION = 64, 8, 6
_TEXT_SHARES = np.sqrt([0.3, 0.3, 0.4])  # of section, topic and a part of the article's own
_FAVOURITE_TOPICS = 2
_LIFE_SPREAD = 0.5  # standard deviation of the log of an article's life


@dataclass(frozen=True, kw_only=True)
class NewsWorld:
    """How a news site's articles and readers behave. docs/simulator.md gives the equation."""

    hours: float = 24.0
    archive_hours: float = 12.0  # of articles that are there at the opening
    articles_per_hour: float = 15.0
    visits_per_hour: float = 500.0
    slate_size: int = 5
    regulars: int = 300  # readers who come back; every other reader comes once
    regular_share: float = 0.4  # of the visits
    regions: int = 0  # if there are any, the site knows each reader's
    regional_share: float = 0.75  # of the readers, whose favourite topics are then in their region's section
    stay_after_click: float = 0.7  # the chance of asking for another slate
    stay_after_miss: float = 0.2
    quality: float = 1.0  # standard deviation of the utility that an article has for everyone
    sharpness: float = 2.0  # utility per standard deviation of the match between taste and article
    life_hours: float = 12.0  # the median article loses one unit of utility in this time
    most_staleness: float = math.inf  # age takes no more utility than this
    fatigue: float = 0.5  # utility that an article loses each time this reader ignores it
    bar: float = 3.6  # the utility of clicking nothing
    choice: ChoiceModel = field(default_factory=lambda: Logit(position_bias=0.1))

    def __post_init__(self) -> None:
        for name in ("hours", "articles_per_hour", "visits_per_hour", "slate_size", "regulars", "life_hours"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be positive and finite, got {getattr(self, name)}")
        if not 0 <= self.archive_hours < math.inf:
            raise ValueError(f"archive_hours must be at least 0 and finite, got {self.archive_hours}")
        if not self.most_staleness >= 0:
            raise ValueError(f"most_staleness must be at least 0, got {self.most_staleness}")
        if not isinstance(self.regions, int | np.integer) or self.regions < 0:
            raise ValueError(f"regions must be a whole number, at least 0, got {self.regions}")
        if not 0 <= self.regional_share <= 1:
            raise ValueError(f"regional_share must be between 0 and 1, got {self.regional_share}")
        for name in ("regular_share", "stay_after_click", "stay_after_miss"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, got {getattr(self, name)}")
        for name in ("quality", "sharpness", "fatigue", "bar"):
            if not 0 <= getattr(self, name) <= 100:
                raise ValueError(f"{name} must be between 0 and 100, got {getattr(self, name)}")


class Draw(NamedTuple):
    """All that is settled before the first slate, so that every policy meets the same articles and visits."""

    published: NDArray[np.float64]  # a row for each article, oldest first
    vectors: Matrix
    sections: list[str]
    quality: NDArray[np.float64]
    life: NDArray[np.float64]  # seconds
    arrivals: NDArray[np.float64]  # a row for each visit, oldest first
    visitors: NDArray[np.int64]
    tastes: Matrix  # a row for each reader; its product with a vector is a utility
    regions: NDArray[np.int64] | None  # of each reader


def draw_world(world: NewsWorld, rng: np.random.Generator, catalogue: Matrix | None = None) -> Draw:
    """The articles are generated, or drawn from the unit rows of `catalogue`."""
    archive = max(world.slate_size, round(world.articles_per_hour * world.archive_hours))
    later = _moments(round(world.articles_per_hour * world.hours), world.hours, rng)
    published = np.concatenate([_moments(archive, -world.archive_hours, rng), later])

    dimension = _DIMENSION if catalogue is None else catalogue.shape[1]

    def directions(count: int) -> Matrix:
        return unit_rows(rng.standard_normal((count, dimension), np.float32))

    section_of = np.repeat(np.arange(_SECTIONS), _TOPICS_IN_SECTION)
    themes = _TEXT_SHARES[0] * directions(_SECTIONS)[section_of] + _TEXT_SHARES[1] * directions(len(section_of))
    topic_shares = 1 / (section_of + 2.0)  # large sections have more articles, and more readers
    topic_shares /= topic_shares.sum()
    topics = rng.choice(len(themes), len(published), p=topic_shares)
    vectors = unit_rows(themes[topics] + _TEXT_SHARES[2] * directions(len(published)))
    sections = section_of[topics]
    if catalogue is not None:
        vectors, themes, sections = _drawn_from(catalogue, len(published), rng)

    arrivals = _moments(max(1, round(world.visits_per_hour * world.hours)), world.hours, rng)
    once = rng.random(len(arrivals)) >= world.regular_share
    visitors = np.where(once, world.regulars + np.cumsum(once) - 1, rng.integers(world.regulars, size=len(once)))
    n_readers = world.regulars + int(once.sum())
    favourites = rng.choice(len(themes), (n_readers, _FAVOURITE_TOPICS), p=topic_shares)
    regions = None
    if world.regions:
        regions = rng.integers(world.regions, size=n_readers)
        local = rng.random(n_readers) < world.regional_share
        # With a given catalogue, the first themes are the sections themselves.
        home = (regions % _SECTIONS)[local, None]
        own = home * _TOPICS_IN_SECTION + favourites[local] % _TOPICS_IN_SECTION
        favourites[local] = own if catalogue is None else home
    tastes = themes[favourites].mean(axis=1) + 0.5 * directions(n_readers)
    centred = vectors - vectors.mean(axis=0)
    spread = np.sqrt(np.einsum("rd,rd->r", tastes @ (centred.T @ centred / len(centred)), tastes))
    return Draw(
        published=published,
        vectors=vectors,
        sections=[f"section {section}" for section in sections],
        quality=world.quality * rng.standard_normal(len(published)),
        life=world.life_hours * HOUR * rng.lognormal(0, _LIFE_SPREAD, len(published)),
        arrivals=arrivals,
        visitors=visitors,
        tastes=(world.sharpness * tastes / np.maximum(spread, 1e-6)[:, None]).astype(np.float32),
        regions=regions,
    )


def _drawn_from(catalogue: Matrix, count: int, rng: np.random.Generator) -> tuple[Matrix, Matrix, NDArray[np.intp]]:
    """Articles, some of which stand for the topics, and each one's section: the nearest of the first topics."""
    if len(catalogue) < count:
        raise ValueError(f"this news world publishes {count:,} articles, and there are {len(catalogue):,} vectors")
    vectors = catalogue[rng.choice(len(catalogue), count, replace=False)]
    themes = unit_rows(vectors[rng.integers(count, size=_SECTIONS * _TOPICS_IN_SECTION)] - vectors.mean(axis=0))
    return vectors, themes, (vectors @ themes[:_SECTIONS].T).argmax(axis=1)


def _moments(count: int, hours: float, rng: np.random.Generator) -> NDArray[np.float64]:
    return OPENING + np.sort(hours * HOUR * rng.random(count))
