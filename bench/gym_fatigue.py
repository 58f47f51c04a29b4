"""Show what favourites in one slate cost with simulated readers who tire."""

import argparse
from collections.abc import Callable
from dataclasses import replace

import gymnasium
import numpy as np
from numpy.typing import NDArray

from bench.helpers import command, machine
from bench.helpers.workload import Vectors
from pyrec import Recommender
from pyrec.gym import Agent, RecommenderAgent, SlateSpace, compare
from pyrec.sim import WORLDS


class OneAtATime(Agent):
    """An oracle: the best item beside the worst, so that nothing good is ignored for the sake of something better."""

    def __init__(self, env: gymnasium.Env) -> None:
        self._scores, self._size = env.get_wrapper_attr("oracle_scores"), env.get_wrapper_attr("slate_size")

    def act(self, observation: Vectors) -> NDArray[np.intp]:
        return np.roll(np.argsort(self._scores()), 1)[: self._size]


def unspread(action_space: SlateSpace, vectors: Vectors, seed: int) -> Agent:
    return RecommenderAgent(action_space, Recommender(vectors, repeat="learn", seed=seed), seed)


def measure(arguments: argparse.Namespace) -> None:
    seeds, episodes = (2, 2) if arguments.quick else (10, 40)
    agents: dict[str, Callable[..., Agent]] = {"pyrec, unspread": unspread, "one at a time (oracle)": OneAtATime}
    worlds = {"skimming": WORLDS["skimming"], "skimming without fatigue": replace(WORLDS["skimming"], fatigue=0)}
    described = machine.describe(["gymnasium"])
    runs = {
        name: compare(agents, world=world, seeds=seeds, episodes=episodes, users=4) for name, world in worlds.items()
    }
    rewards = {name: {agent: each.tolist() for agent, each in run.rewards.items()} for name, run in runs.items()}
    sections = [f"## {name}\n\n```\n{run}\n```" for name, run in runs.items()]
    command.publish(arguments.output, "gym_fatigue", {"machine": described, "rewards": rewards}, sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_output_options(parser)
    command.run(parser, measure)
