"""`pyrec gym`, from files to tables and GIFs."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import gymnasium

from pyrec.base.extras import require
from pyrec.base.files import check_outputs
from pyrec.base.plugins import import_named
from pyrec.gym.agents import Agent
from pyrec.gym.contenders import FOR_READERS, ORACLE
from pyrec.gym.episodes import record_episode
from pyrec.gym.trials import NEWS, run_trials, trial_in
from pyrec.sim import WORLDS
from pyrec.tables.vectors import read_vectors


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
    agents: Sequence[str] = (),
    seeds: int = 10,
    gifs: bool = True,
) -> None:
    """Tell `say` each agent's rewards. In a single world of readers, record one more episode of each in `output`."""
    own = {name: import_named(name, "an agent") for name in agents}
    rows = None if vectors is None else read_vectors(vectors)
    labels = None if categories is None else _read_lines(categories)
    paths = {}
    if gifs and world in WORLDS:
        require("matplotlib", "gym")
        paths = {name: output / _gif_name(name) for name in FOR_READERS | own}
        check_outputs(paths.values(), [vectors, categories], new_folders=True)

    def record(name: str, env: gymnasium.Env, agent: Agent) -> None:
        if paths:
            output.mkdir(parents=True, exist_ok=True)
            record_episode(env, agent, paths[name], seed=seed, user_id=0)

    for each in [NEWS, *WORLDS] if world == "all" else [world]:
        trial = trial_in(each, rows, episodes, horizon, users, labels)
        say(f"{run_trials(trial, own, seed, seeds, progress, record)}\n")
    for path in paths.values():
        say(f"Wrote {path}.")


def _gif_name(agent: str) -> str:
    return ("greedy" if agent == ORACLE else re.sub(r"[^\w.]", "-", agent)) + ".gif"


def _read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").rstrip().split("\n")]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: {error}") from None
