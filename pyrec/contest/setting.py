"""Decide what to run on: the contest's own data and environment, or the simulator."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyrec.contest import external
from pyrec.contest.dataset import Dataset, read_dataset
from pyrec.contest.protocols import Environment
from pyrec.sim import Population, TestingEnvironment, TrainingEnvironment
from pyrec.sim.worlds import DEFAULT_WORLD, find_world

DEFAULT_DATA = Path("dataset")
DEFAULT_ENVIRONMENT = "evaluation.environment"
SIMULATOR = "pyrec.sim"


@dataclass(frozen=True)
class Setting:
    """A data set and its environments. These are built from a seed, which only the simulator heeds."""

    dataset: Dataset
    world: str | None  # None unless simulated
    description: str
    training_environment: Callable[[int], Environment]
    testing_environment: Callable[[int], Environment]


def find_setting(
    data: str | os.PathLike[str] | None = None,
    env: str | None = None,
    world: str | None = None,
    *,
    model_dir: Path | None = None,
    progress: bool = True,
) -> Setting:
    """Use dataset/ and evaluation/ where they exist, and simulate what is neither named nor there."""
    if world is not None:
        find_world(world)
    if env is None:
        env = DEFAULT_ENVIRONMENT if external.is_present("evaluation") else SIMULATOR
    folder = DEFAULT_DATA if data is None else Path(data)

    if env != SIMULATOR:
        if world is not None:
            raise ValueError(f"--world is for simulated runs, and this one uses {env}; add --env {SIMULATOR}")
        training = external.find_environment(env, "TrainingEnvironment")
        testing = external.find_environment(env, "TestingEnvironment")
        dataset = read_dataset(folder, model_dir=model_dir, progress=progress)
        return Setting(
            dataset, None, f"{env}, {_sizes(dataset)} in {folder}", lambda _: training(), lambda _: testing()
        )

    world = world or DEFAULT_WORLD
    if data is None and not os.path.lexists(folder):
        generated = Population(world=world)
        return _simulated(_dataset_of(generated), lambda: generated, world, "in a generated catalogue")

    dataset = read_dataset(folder, model_dir=model_dir, progress=progress)

    @cache
    def population() -> Population:
        return Population(dataset.vectors(), dataset.histories, item_ids=dataset.item_ids, world=world)

    return _simulated(dataset, population, world, f"in {folder}")


def _simulated(dataset: Dataset, population: Callable[[], Population], world: str, source: str) -> Setting:
    return Setting(
        dataset,
        world,
        f"SIMULATED readers (world {world}), {_sizes(dataset)} {source}",
        lambda seed: TrainingEnvironment(population=population(), seed=seed),
        lambda seed: TestingEnvironment(population=population(), seed=seed),
    )


def _dataset_of(generated: Population) -> Dataset:
    # The last bits of the vectors depend on the machine's BLAS. The signs of one row do not, and they still change
    # whenever the generator does.
    signs = hashlib.sha256((generated.vectors[0] > 0).tobytes()).hexdigest()
    return Dataset(generated.item_ids, generated.histories, lambda: generated.vectors, f"generated:{signs}")


def _sizes(dataset: Dataset) -> str:
    return f"{len(dataset.item_ids):,} articles and {len(dataset.histories):,} users"
