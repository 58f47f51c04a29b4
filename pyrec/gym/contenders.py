"""Who is compared: the built-in agents and a researcher's own, each made anew for every seed."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from pyrec.gym.agents import Agent, GreedyAgent, RandomAgent, RecommenderAgent, SiteAgent
from pyrec.gym.spaces import SlateSpace
from pyrec.sim import MostRead
from pyrec.sim.news_policies import PyrecPolicy

Recipe = Agent | Callable[..., Agent]
Recipes = Mapping[str, Recipe] | Iterable[Recipe] | Recipe

PYREC, ORACLE = "pyrec", "greedy (oracle)"
_MOST_READ_HALF_LIFE = 600.0
_LIBRARIES = (Path(__file__).parents[1], Path(np.__file__).parents[1], Path(inspect.__file__).parent)

FOR_READERS: dict[str, Recipe] = {
    "random": RandomAgent,
    PYREC: lambda action_space, vectors, seed: RecommenderAgent(action_space, vectors, seed),
    ORACLE: GreedyAgent,
}
FOR_THE_SITE: dict[str, Recipe] = {
    "random": RandomAgent,
    "most read": lambda action_space: SiteAgent(action_space, MostRead(_MOST_READ_HALF_LIFE)),
    PYREC: lambda action_space, seed: SiteAgent(action_space, PyrecPolicy(action_space.slate_size, seed)),
    ORACLE: GreedyAgent,
}


def named(recipes: Recipes) -> dict[str, Recipe]:
    """Those given without a name take their class's or function's."""
    if isinstance(recipes, Mapping):
        pairs = [(str(name), recipe) for name, recipe in recipes.items()]
    else:
        listed = list(recipes) if isinstance(recipes, Iterable) and not isinstance(recipes, str) else [recipes]
        pairs = [(getattr(recipe, "__name__", type(recipe).__name__), recipe) for recipe in listed]
    taken = {*FOR_READERS, *FOR_THE_SITE}
    for name, recipe in pairs:
        if not isinstance(recipe, Agent) and not callable(recipe):
            raise TypeError(f"an agent is a pyrec.gym.Agent, its class or a function that makes one, not {recipe!r}")
        if name in taken:
            raise ValueError(f"two agents are named {name!r}; pass a dict with a name for each")
        taken.add(name)
    return dict(pairs)


def make_agent(recipe: Recipe, env: gymnasium.Env, seed: int) -> Agent:
    """A copy of an agent, or what a class or function makes of the arguments that it names."""
    if isinstance(recipe, Agent):
        return deepcopy(recipe)
    slates = env.get_wrapper_attr("action_space")
    offered: dict[str, Callable[[], Any]] = {
        "action_space": lambda: SlateSpace(slates.n_items, slates.slate_size, np.random.default_rng(seed).spawn(1)[0]),
        "observation_space": lambda: deepcopy(env.observation_space),
        "vectors": lambda: env.get_wrapper_attr("vectors").copy(),
        "seed": lambda: seed,
        "env": lambda: env,
    }
    arguments = {}
    for name, parameter in inspect.signature(recipe).parameters.items():
        if name in offered:
            arguments[name] = offered[name]()
        elif parameter.default is parameter.empty and parameter.kind not in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        ):
            raise TypeError(f"it needs the argument {name!r}, and can be given only {', '.join(offered)}")
    agent = recipe(**arguments)
    if not isinstance(agent, Agent):
        raise TypeError(f"{type(agent).__name__} must be a subclass of pyrec.gym.Agent")
    return agent


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the agent that failed and, if its own code raised the error, the line."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if _is_the_users(Path(frame.filename))]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise RuntimeError(f"the agent {name!r} failed: {type(error).__name__}: {error}{place}") from error


def _is_the_users(file: Path) -> bool:
    return not any(file.is_relative_to(folder) for folder in _LIBRARIES)
