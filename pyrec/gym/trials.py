"""Compare agents over several seeds of a simulated world."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from pyrec.gym.agents import Agent
from pyrec.gym.checks import Category, as_count
from pyrec.gym.contenders import FOR_READERS, FOR_THE_SITE, Recipes, blaming, make_agent, named
from pyrec.gym.episodes import play
from pyrec.gym.registration import MAX_HORIZON
from pyrec.gym.results import Comparison
from pyrec.sim import WORLDS, NewsWorld, World
from pyrec.tables.vectors import read_vectors

NEWS = "news"
_NEWS_HOURS = 6
_MAX_EPISODES, _MAX_SEEDS = 1_000_000, 10_000


def compare(
    agents: Recipes = (),
    vectors: ArrayLike | str | os.PathLike[str] | None = None,
    *,
    world: str | World | NewsWorld = "loyal",
    seeds: int = 10,
    seed: int = 0,
    episodes: int = 100,
    horizon: int = 50,
    users: int = 10,
    progress: bool = False,
) -> Comparison:
    """Set `agents` beside the built-in ones, in the worlds of `seeds` seeds from `seed` on. Print the result.

    An agent is an `Agent`, which is copied for each seed, or a class or function that makes one. That is given those of
    `action_space`, `observation_space`, `vectors`, `seed` and `env` that it names. A dict gives the agents names.
    `vectors` may be a .npy or .npz file. `episodes`, `horizon` and `users` do not apply to the news site.
    """
    rows = read_vectors(Path(vectors)) if isinstance(vectors, str | os.PathLike) else vectors
    return run_trials(trial_in(world, rows, episodes, horizon, users), agents, seed, seeds, progress)


@dataclass(frozen=True)
class ReaderTrial:
    """Readers take turns to visit. A row of a run is an episode."""

    world: str | World
    vectors: ArrayLike | None
    categories: Sequence[Category] | None
    episodes: int
    horizon: int
    users: int
    built_in = FOR_READERS

    def make_env(self, seed: int) -> gymnasium.Env:
        return gymnasium.make(
            "News-v0",
            max_episode_steps=self.horizon,
            vectors=self.vectors,
            item_category=self.categories,
            n_users=self.users,
            world=self.world,
            population_seed=seed,
        )

    def run(self, env: gymnasium.Env, agent: Agent, seed: int) -> NDArray[np.float64]:
        seeds = np.random.default_rng(seed).integers(2**63, size=self.episodes).tolist()
        totals = [np.sum(list(play(env, agent, each, turn % self.users)), axis=0) for turn, each in enumerate(seeds)]
        return np.array(totals) / [1, self.horizon]

    def describe(self, n_items: int) -> str:
        world = f"the world {self.world!r}" if isinstance(self.world, str) else "a world of your own"
        return (
            f"Simulated: {self.users:,} readers of {world}, {n_items:,} items, {self.episodes:,} episodes of "
            f"{self.horizon} steps. The reward of an episode."
        )


@dataclass(frozen=True)
class SiteTrial:
    """One run of the news site. A row of a run is a slate."""

    world: NewsWorld
    vectors: ArrayLike | None
    built_in = FOR_THE_SITE

    def make_env(self, seed: int) -> gymnasium.Env:
        return gymnasium.make("NewsSite-v0", vectors=self.vectors, world=self.world, population_seed=seed)

    def run(self, env: gymnasium.Env, agent: Agent, seed: int) -> NDArray[np.float64]:
        return np.array(list(play(env, agent, seed, None))) * [100, 1]

    def describe(self, n_items: int) -> str:
        return f"Simulated: {self.world.hours:g} hours of the news site, {n_items:,} items. Clicks in 100 slates."


def trial_in(
    world: str | World | NewsWorld,
    vectors: ArrayLike | None,
    episodes: int,
    horizon: int,
    users: int,
    categories: Sequence[Category] | None = None,
) -> ReaderTrial | SiteTrial:
    if world == NEWS:
        world = NewsWorld(hours=_NEWS_HOURS)
    if isinstance(world, NewsWorld):
        return SiteTrial(world, vectors)
    if not isinstance(world, World) and world not in WORLDS:
        raise ValueError(f"there is no world {world!r}; choose from {', '.join([*WORLDS, NEWS])}")
    episodes, horizon = as_count(episodes, "episodes", 1, _MAX_EPISODES), as_count(horizon, "horizon", 1, MAX_HORIZON)
    return ReaderTrial(world, vectors, categories, episodes, horizon, users)


def run_trials(
    trial: ReaderTrial | SiteTrial,
    agents: Recipes,
    seed: int,
    n_seeds: int,
    progress: bool,
    after_first: Callable[[str, gymnasium.Env, Agent], object] = lambda *_: None,
) -> Comparison:
    """`after_first` is given each agent as it stands after its run in the first seed's world."""
    own = named(agents)
    n_seeds = as_count(n_seeds, "seeds", 1, _MAX_SEEDS)
    seed = as_count(seed, "seed", 0, 2**63 - 1)
    seeds = [(seed + step) % 2**63 for step in range(n_seeds)]
    means: dict[str, list[list[NDArray[np.float64]]]] = {name: [] for name in trial.built_in | own}
    with tqdm(total=n_seeds * len(means), desc="Comparing", unit="run", leave=False, disable=not progress) as bar:
        for each in seeds:
            env = trial.make_env(each)
            for name, recipe in (own | trial.built_in).items():  # a user's mistake shows at once
                with blaming(name):
                    agent = make_agent(recipe, env, each)
                    run = trial.run(env, agent, each)
                fifth = -(-len(run) // 5)
                means[name].append([part.mean(axis=0) for part in (run, run[:fifth], run[-fifth:])])
                if each == seed:
                    after_first(name, env, agent)
                bar.update()
    rewards, click_rates = ({name: np.array(rows)[..., column] for name, rows in means.items()} for column in (0, 1))
    return Comparison(trial.describe(env.get_wrapper_attr("action_space").n_items), seeds, rewards, click_rates)
