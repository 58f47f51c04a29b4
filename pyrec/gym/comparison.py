"""The example: three agents meet the same simulated readers."""

import math
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from tqdm.auto import tqdm

from pyrec.base.extras import require
from pyrec.base.files import check_outputs
from pyrec.gym.agents import Agent, GreedyAgent, RandomAgent, RecommenderAgent
from pyrec.gym.checks import as_count
from pyrec.gym.episodes import play, record_episode
from pyrec.gym.registration import MAX_HORIZON
from pyrec.tables.vectors import read_vectors

_MAX_EPISODES = 1_000_000
_LABELS = {"random": "random", "pyrec": "pyrec", "greedy": "greedy (oracle)"}


def compare_agents(
    *,
    vectors: Path | None,
    categories: Path | None,
    episodes: int,
    horizon: int,
    users: int,
    world: str,
    seed: int,
    output: Path,
    progress: bool,
    say: Callable[[str], object],
) -> None:
    """Tell `say` each agent's rewards, and record one more episode of each in `output`."""
    as_count(episodes, "episodes", 1, _MAX_EPISODES)
    require("matplotlib", "gym")
    env = gymnasium.make(
        "News-v0",
        max_episode_steps=as_count(horizon, "horizon", 1, MAX_HORIZON),
        vectors=None if vectors is None else read_vectors(vectors),
        item_category=None if categories is None else _read_lines(categories),
        n_users=users,
        world=world,
        population_seed=seed,
    )
    gifs = {name: output / f"{name}.gif" for name in _LABELS}
    output.mkdir(parents=True, exist_ok=True)
    check_outputs(gifs.values(), [vectors, categories])
    slates = env.get_wrapper_attr("action_space")
    agents = {
        "random": RandomAgent(slates, seed),
        "pyrec": RecommenderAgent(slates, env.get_wrapper_attr("vectors"), seed),
        "greedy": GreedyAgent(env),
    }
    *seeds, recorded_seed = np.random.default_rng(seed).integers(2**63, size=episodes + 1).tolist()

    part = -(-episodes // 5)
    rows = [["Agent", f"All {episodes}", f"First {part}", f"Last {part}", "Slates clicked"]]
    for name, agent in agents.items():
        turns = enumerate(tqdm(seeds, desc=name, unit="episode", leave=False, disable=not progress))
        rewards, clicks = np.array([_totals(env, agent, each, turn % users) for turn, each in turns]).T
        means = map(mean_with_interval, (rewards, rewards[:part], rewards[-part:]))
        rows.append([_LABELS[name], *means, f"{clicks.mean() / horizon:.1%}"])
    say(f"Simulated: {users:,} readers of the world {world!r}, {slates.n_items:,} items, {horizon} steps an episode.")
    say("Mean reward of an episode, with its 95% interval:\n")
    for label, *cells in rows:
        say(f"{label:15}" + "".join(f"{cell:>18}" for cell in cells))
    say("")
    for name, agent in agents.items():
        record_episode(env, agent, gifs[name], seed=recorded_seed, user_id=0)
        say(f"Wrote {gifs[name]}.")


def mean_with_interval(values: NDArray[np.float64]) -> str:
    """Student's 95% interval. One value has none."""
    if len(values) == 1:
        return f"{values[0]:.1f}"
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values))
    return f"{values.mean():.1f} ± {margin:.1f}"


def _totals(env: gymnasium.Env, agent: Agent, seed: int, user: int) -> NDArray[np.float64]:
    """An episode's reward and clicks."""
    return np.sum(list(play(env, agent, seed, user)), axis=0)


def _read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").rstrip().split("\n")]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: {error}") from None
