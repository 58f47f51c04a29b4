"""What drawing slates costs beside `recommend`: in time, and in the simulated news world, in clicks."""

import time

import numpy as np

from bench.helpers.command import number, table
from bench.helpers.measure import Record, one_thread
from bench.helpers.workload import Workload
from pyrec import Recommender
from pyrec.recommender import Context
from pyrec.sim.news_play import play_news
from pyrec.sim.news_policies import PyrecPolicy
from pyrec.sim.news_world import NewsWorld


class _Timed(PyrecPolicy):
    """Draws the slates of none, half or all of the readers, and times the steps of both kinds."""

    def __init__(self, world: NewsWorld, seed: int, share: float) -> None:
        super().__init__(world.slate_size, seed)
        self._share = share
        self.spent, self.steps = np.zeros(2), np.zeros(2)

    def _draws(self, reader: int) -> bool:
        return reader % 2 < 2 * self._share

    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        rec, draws, start = self.recommender, self._draws(reader), time.thread_time_ns()
        slate = (
            rec.sample(reader, k, now=now, context=context)[0]
            if draws
            else rec.recommend(reader, k, now=now, context=context)
        )
        self._taken = time.thread_time_ns() - start
        return slate

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        start = time.thread_time_ns()
        self.recommender.update(reader, slate, clicked, now=now, context=context)
        taken, kind = time.thread_time_ns() - start + self._taken, int(self._draws(reader))
        self.spent[kind] += taken
        self.steps[kind] += 1


def _time_workload(rec: Recommender, workload: Workload) -> list[float]:
    """Every other user's slates are drawn."""
    rec, spent = rec.copy(), [0, 0]
    for user, history in enumerate(workload.histories.tolist()):
        rec.add_user(user, history)
    for user, position in zip(workload.users.tolist(), workload.positions.tolist(), strict=True):
        start = time.thread_time_ns()
        slate = rec.sample(user)[0] if user % 2 else rec.recommend(user)
        rec.update(user, slate, slate[position] if position >= 0 else None)
        spent[user % 2] += time.thread_time_ns() - start
    return (np.array(spent) / np.bincount(workload.users % 2) / 1e3).tolist()


def measure_sampling(rec: Recommender, workload: Workload, world: NewsWorld, seeds: range) -> Record:
    with one_thread():
        play_news(mixed := _Timed(world, seeds[0], 0.5), world, seeds[0])
        times = {"catalogue": _time_workload(rec, workload), "news world": (mixed.spent / mixed.steps / 1e3).tolist()}
    rates = [[play_news(_Timed(world, seed, share), world, seed).click_rate for seed in seeds] for share in (0, 1)]
    return {"times": times, "click_rates": np.mean(rates, axis=1).tolist()}


def sampling_table(result: Record) -> str:
    rows = [
        [name, number(plain), number(drawn), f"{drawn / plain:.2f}"] for name, (plain, drawn) in result["times"].items()
    ]
    note = "Simulated click rate in the news world: {:.3f} with recommend, {:.3f} with sample.".format(
        *result["click_rates"]
    )
    return table("A step with sample", ["Readers of", "µs, recommend", "µs, sample", "Ratio"], rows, note)
