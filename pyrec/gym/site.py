"""The simulated news site as an environment: articles arrive and age, and each step serves the reader who waits."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from pyrec.gym import checks
from pyrec.gym.env import Info, Observation
from pyrec.gym.news import directions
from pyrec.gym.spaces import SlateSpace
from pyrec.gym.trace import SKIP
from pyrec.sim import NewsSite, NewsWorld
from pyrec.sim.news_site import NewArticles
from pyrec.sim.news_world import draw_world


class NewsSiteEnv(gymnasium.Env[Observation, Any]):
    """An episode is the site's whole run, and a click earns 1.

    The observation is the mean unit vector of the waiting reader's clicks. Articles are numbered in order of
    publication, and one that is not yet published is left out of the slate.
    `population_seed` decides the articles, readers and visits; the seed of `reset` decides who clicks and stays.
    """

    action_space: SlateSpace

    def __init__(
        self,
        vectors: ArrayLike | None = None,
        *,
        world: NewsWorld | None = None,
        population_seed: int = 0,
        render_mode: None = None,
    ) -> None:
        if not isinstance(world, NewsWorld | None):
            raise TypeError(f"world must be a pyrec.sim.NewsWorld, not {world!r}")
        if render_mode is not None:
            raise ValueError(f"the news site has no picture, so render_mode must be None, not {render_mode!r}")
        rng = np.random.default_rng(checks.as_count(population_seed, "population_seed", 0, 2**63 - 1))
        self.world = world or NewsWorld()
        self._draw = draw_world(self.world, rng, None if vectors is None else directions(vectors))
        self.vectors = self._draw.vectors.astype(np.float32)
        self.action_space = SlateSpace(len(self.vectors), self.world.slate_size)
        self.slate_size = self.action_space.slate_size
        self.observation_space = Box(-1, 1, self.vectors.shape[1:], np.float32)
        self._site: NewsSite | None = None
        self._clicks: dict[int, list[int]] = {}
        self._published = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        if options and options != {"user_id": None}:
            raise ValueError("the news site decides who comes, so its reset takes no options")
        super().reset(seed=seed)
        self._site = NewsSite(self.world, int(self.np_random.integers(2**63)), draw=self._draw)
        self._clicks, self._published = {}, 0
        return self._next_turn(self._site)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        site = self._running()
        slate = checks.as_slate(action, self.action_space.n_items, self.slate_size)
        reader, now, context = site.reader, site.now, site.context
        clicked = site.respond([article for article in slate if article < self._published])
        if clicked is not None:
            self._clicks.setdefault(reader, []).append(clicked)
        if site.finished:
            observation, turn = self._turn(reader, now, context, NewArticles([], self.vectors[:0].copy(), [], []))
        else:
            observation, turn = self._next_turn(site)
        outcome = {
            "is_click": clicked is not None,
            "clicked_item_idx": self.slate_size if clicked is None else slate.index(clicked),
            "clicked_item_id": SKIP if clicked is None else clicked,
        }
        return observation, float(clicked is not None), site.finished, False, outcome | turn

    def oracle_scores(self) -> NDArray[np.float64]:
        """Every article's utility to the waiting reader; -inf if it is read or unpublished. For oracles alone."""
        scores = np.full(len(self.vectors), -np.inf)
        scores[: self._published] = self._running().oracle_utilities()
        return scores

    def _running(self) -> NewsSite:
        if self._site is None or self._site.finished:
            raise ResetNeeded("no reader is waiting: call reset() first")
        return self._site

    def _next_turn(self, site: NewsSite) -> tuple[Observation, Info]:
        articles = site.new_articles()
        self._published += len(articles.ids)
        return self._turn(site.reader, site.now, site.context, articles)

    def _turn(
        self, reader: int, now: float, context: dict[str, str], articles: NewArticles
    ) -> tuple[Observation, Info]:
        clicks = self._clicks.get(reader, [])
        observation = self.vectors[clicks].sum(axis=0) / np.float32(len(clicks) or 1)
        turn = {"user_id": reader, "now": now, "context": context}
        return observation, turn | {"published": self._published, "new_articles": articles}
