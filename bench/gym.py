"""Time a step of pyrec.gym's environments as the catalogue grows."""

import argparse
import time
from collections.abc import Callable

import gymnasium
import numpy as np

from bench.helpers import command, machine
from bench.helpers.measure import Record, WrongResult, one_thread
from bench.helpers.workload import Vectors
from pyrec.sim import generate_catalogue

_SIZES, _QUICK_SIZES = (1000, 10_000, 50_000, 200_000), (100, 1000)
_DIMENSION, _SLATE, _HORIZON = 64, 5, 50


def inner_products(vectors: Vectors) -> gymnasium.Env:
    """Callbacks as a user would write them."""

    def state(user: int, hist_seq: list[int]) -> Vectors:
        return vectors[hist_seq].mean(axis=0)

    return gymnasium.make(
        f"pyrec.gym:RecSys-t{_HORIZON}-v0",
        user_ids=range(10),
        item_category=[f"section {item % 49}" for item in range(len(vectors))],
        item_popularity=np.arange(len(vectors)),
        hist_seq_len=10,
        slate_size=_SLATE,
        user_state_model_callback=state,
        reward_model_callback=lambda user, hist_seq, action: vectors[action] @ state(user, hist_seq),
    )


def news(vectors: Vectors) -> gymnasium.Env:
    return gymnasium.make("pyrec.gym:News-v0", max_episode_steps=_HORIZON, vectors=vectors, slate_size=_SLATE)


ENVIRONMENTS: dict[str, Callable[[Vectors], gymnasium.Env]] = {"RecSys": inner_products, "News": news}


def time_episode(env: gymnasium.Env, seed: int) -> list[float]:
    """Microseconds: the reset, and the means of a random slate's sample and of its step."""
    env.action_space.seed(seed)
    started = time.perf_counter()
    env.reset(seed=seed)
    was_reset = time.perf_counter()
    slates = [env.action_space.sample() for _ in range(_HORIZON)]
    sampled = time.perf_counter()
    steps = [env.step(slate) for slate in slates]
    stepped = time.perf_counter()
    for slate, (_, reward, _, _, info) in zip(slates, steps, strict=True):
        position = info["clicked_item_idx"]
        if (info["clicked_item_id"], reward) != ([*slate, -1][position], info["action_item_reward"][position]):
            raise WrongResult(f"the slate {slate} got the reward {reward} and the info {info}")
    return [1e6 * (was_reset - started), 1e6 * (sampled - was_reset) / _HORIZON, 1e6 * (stepped - sampled) / _HORIZON]


def measure(arguments: argparse.Namespace) -> None:
    sizes, episodes = (_QUICK_SIZES, 3) if arguments.quick else (_SIZES, 200)
    described = machine.describe(["gymnasium"])
    vectors = generate_catalogue(sizes[-1], _DIMENSION)
    runs: list[Record] = []
    for name, make in ENVIRONMENTS.items():
        envs = [make(vectors[:size]) for size in sizes]
        with one_thread():
            # The sizes take turns, so that a busy moment slows them all alike.
            times = np.median([[time_episode(env, seed) for env in envs] for seed in range(episodes)], axis=0)
        runs += [
            {"environment": name, "items": size, "reset": reset, "sample": sample, "step": step}
            | {"growth": step / times[0, 2]}
            for size, (reset, sample, step) in zip(sizes, times, strict=True)
        ]
    figures = ("step", "growth", "sample", "reset")
    table = command.table(
        "A step against the size of the catalogue",
        ["Environment", "Items", "Step, µs", "Against the smallest", "Sample, µs", "Reset, µs"],
        [[run["environment"], f"{run['items']:,}", *(command.number(run[key]) for key in figures)] for run in runs],
        f"Medians of {episodes} episodes of {_HORIZON} random slates of {_SLATE}, with {_DIMENSION} dimensions.",
    )
    command.publish(arguments.output, "gym", {"machine": described, "runs": runs}, [table])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_output_options(parser)
    command.run(parser, measure)
