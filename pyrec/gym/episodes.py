"""Play an episode with an agent, and record it."""

import os
from collections.abc import Hashable, Iterator

import gymnasium
from gymnasium.wrappers import TimeLimit

from pyrec.base.extras import require
from pyrec.base.files import replacing
from pyrec.gym.agents import Agent
from pyrec.gym.site import NewsSiteEnv

__all__ = ["record_episode", "run_episode"]


def run_episode(env: gymnasium.Env, agent: Agent, *, seed: int | None = None, user_id: Hashable | None = None) -> float:
    """Play one episode, and return the sum of its rewards."""
    return sum(reward for reward, _ in play(env, agent, seed, user_id))


def record_episode(
    env: gymnasium.Env,
    agent: Agent,
    path: str | os.PathLike[str],
    *,
    seed: int | None = None,
    user_id: Hashable | None = None,
    fps: float = 5,
) -> float:
    """As `run_episode`, and write a GIF with a frame for each step."""
    if not 0.1 <= fps <= 50:
        raise ValueError(f"fps must be from 0.1 to 50, not {fps!r}")
    if isinstance(getattr(env, "unwrapped", None), NewsSiteEnv):
        raise ValueError("the news site has no picture to record")
    require("matplotlib", "gym")
    from pyrec.gym.gif import GifWriter

    total = 0.0
    with replacing(path) as temporary, temporary.open("wb") as file:
        gif = GifWriter(file, fps)
        for reward, _ in play(env, agent, seed, user_id):
            total += reward
            gif.add(env.get_wrapper_attr("picture")())
        gif.finish()
    return total


def play(env: gymnasium.Env, agent: Agent, seed: int | None, user_id: Hashable | None) -> Iterator[tuple[float, bool]]:
    """Each step's reward, and whether it had a click."""
    if not isinstance(agent, Agent):
        raise TypeError(f"agent must be a pyrec.gym.Agent, not {type(agent)}")
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"env must be a gymnasium.Env, as gymnasium.make gives, not {type(env)}")
    is_site = isinstance(env.unwrapped, NewsSiteEnv)
    if not is_site and not _has_horizon(env):
        raise ValueError("env must have a horizon: make it with gymnasium.make, or wrap it in Gymnasium's TimeLimit")
    observation, info = env.reset(seed=seed, options={"user_id": user_id})
    user = info["user_id"]
    agent.start(user)
    terminated = truncated = False
    while not (terminated or truncated):
        if is_site:
            if info["user_id"] != user:
                agent.start(user := info["user_id"])
            agent.see(info)
        slate = agent.act(observation)
        observation, reward, terminated, truncated, info = env.step(slate)
        agent.learn(slate, float(reward), info)
        yield float(reward), info["is_click"]


def _has_horizon(env: gymnasium.Env) -> bool:
    return isinstance(env, TimeLimit) or (isinstance(env, gymnasium.Wrapper) and _has_horizon(env.env))
