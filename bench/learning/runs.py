"""One study in one simulated world or contest folder. Each runs in a process of its own."""

import os
from dataclasses import dataclass
from pathlib import Path
from time import process_time

from threadpoolctl import threadpool_limits

from bench.learning import oracle
from pyrec.contest.dataset import Dataset
from pyrec.contest.setting import DEFAULT_ENVIRONMENT, Setting, find_setting
from pyrec.report.plan import Plan
from pyrec.report.results import Results
from pyrec.report.study import Study
from pyrec.sim import Population, TestingEnvironment, TrainingEnvironment, generate_catalogue
from pyrec.tables.vectors import read_vectors


@dataclass(frozen=True)
class Run:
    description: str
    results: Results
    cpu_seconds: float


@dataclass(frozen=True)
class Job:
    place: str | Path  # a world's name, or a contest folder
    plan: Plan
    vectors: Path | None
    n_items: int
    n_users: int
    with_baselines: bool
    with_oracle: bool

    def run(self) -> Run:
        threadpool_limits(1)
        setting = self._folder(self.place) if isinstance(self.place, Path) else self._world(self.place)
        study = Study(setting, self.plan)
        study.run_pyrec()
        if self.with_baselines:
            study.run_baselines()
        study.run_ablations()
        if self.with_oracle and setting.world is not None:
            environment = setting.testing_environment(self.plan.seed)
            assert isinstance(environment, TestingEnvironment)
            study.results.curves[oracle.NAME] = {0: study.test(oracle.Oracle(environment), oracle.NAME, environment)}
        return Run(setting.description, study.results, process_time())

    def _folder(self, folder: Path) -> Setting:
        os.chdir(folder)
        return find_setting(env=DEFAULT_ENVIRONMENT, progress=False)

    def _world(self, world: str) -> Setting:
        vectors = generate_catalogue(self.n_items) if self.vectors is None else read_vectors(self.vectors)
        population = Population(vectors, world=world, n_users=self.n_users, seed=self.plan.seed)
        source = "generated" if self.vectors is None else f"of {self.vectors.name}"
        return Setting(
            Dataset(population.item_ids, population.histories, lambda: population.vectors, source),
            world,
            f"SIMULATED readers, {self.n_users:,} users, {len(vectors):,} articles {source}",
            lambda seed: TrainingEnvironment(population=population, seed=seed),
            lambda seed: TestingEnvironment(population=population, seed=seed),
        )
