"""Let each policy choose every slate of a simulated news site, and set its click rate beside an oracle's."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, progress, table
from bench.helpers.measure import Record
from pyrec.recommender import Context
from pyrec.sim import NEWS_SCENARIOS, Bandit, NewestFirst, NewsWorld, play_news, play_oracle, play_pyrec
from pyrec.sim.news_play import NewsRun
from pyrec.sim.news_policies import PyrecPolicy

Player = Callable[[NewsWorld, int], NewsRun]

NEWEST, BANDIT, PYREC, NO_CONTEXT = "Newest first", "Bandit", "pyrec", "pyrec, no context"
_WARM_UP = 1 / 3  # of a run
_QUICK_DAYS = 0.25


class _NoContext(PyrecPolicy):
    def recommend(self, reader: int, k: int, now: float, context: Context | None = None) -> list[int]:
        return super().recommend(reader, k, now)

    def update(
        self, reader: int, slate: list[int], clicked: int | None, now: float, context: Context | None = None
    ) -> None:
        super().update(reader, slate, clicked, now)


PLAYERS: dict[str, Player] = {
    NEWEST: lambda world, seed: play_news(NewestFirst(), world, seed),
    BANDIT: lambda world, seed: play_news(Bandit(), world, seed),
    PYREC: play_pyrec,
    NO_CONTEXT: lambda world, seed: play_news(_NoContext(world.slate_size, seed), world, seed),
}


def settled_rate(player: Player, world: NewsWorld, seed: int) -> float:
    """The mean true chance of a click, after the first third of the run."""
    return player(world, seed).expected_rate(start=_WARM_UP * world.hours)


def _figures(world: NewsWorld, seeds: range) -> Record:
    oracle = [settled_rate(play_oracle, world, seed) for seed in seeds]
    players = {name: player for name, player in PLAYERS.items() if world.regions or name != NO_CONTEXT}
    shares = {
        name: [settled_rate(player, world, seed) / rate for seed, rate in zip(seeds, oracle, strict=True)]
        for name, player in players.items()
    }
    return {"days": world.hours / 24, "oracle_rates": oracle, "shares": shares}


def _measure(arguments: argparse.Namespace) -> None:
    if unknown := [name for name in arguments.scenarios if name not in NEWS_SCENARIOS]:
        raise ValueError(f"there is no scenario {unknown[0]!r}; choose from {', '.join(NEWS_SCENARIOS)}")
    command.fill_sizes(arguments, seeds=(3, 1))
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    days = arguments.days or (_QUICK_DAYS if arguments.quick else None)
    results: Record = {"machine": machine.describe(), "seeds": list(seeds), "scenarios": {}}
    for name in arguments.scenarios or NEWS_SCENARIOS:
        progress(name)
        world = NEWS_SCENARIOS[name]
        results["scenarios"][name] = _figures(replace(world, hours=24 * days) if days else world, seeds)
    command.publish(arguments.output, "feed", results, _sections(results))


def _sections(results: Record) -> Iterator[str]:
    scenarios, n_seeds = results["scenarios"], len(results["seeds"])
    policies = [name for name in PLAYERS if any(name in each["shares"] for each in scenarios.values())]

    def rows(summary: Callable[[list[float]], float]) -> list[list[str]]:
        shares = [each["shares"] for each in scenarios.values()]
        return [[name, *(f"{summary(own[name]):.2f}" if name in own else "" for own in shares)] for name in policies]

    rates = ["The oracle's click rate", *(f"{np.mean(each['oracle_rates']):.1%}" for each in scenarios.values())]
    yield table(
        f"Simulated: share of the oracle's click rate, mean of {n_seeds} seed{'s' * (n_seeds > 1)}",
        ["Policy", *scenarios],
        [*rows(np.mean), rates],
        "The oracle knows every article's true worth, but not the reader. The first third of a run is not counted.",
    )
    lost = sum(
        own < newest
        for each in scenarios.values()
        for own, newest in zip(each["shares"][PYREC], each["shares"][NEWEST], strict=True)
    )
    yield table(
        "Simulated: the same, in each policy's worst seed",
        ["Policy", *scenarios],
        rows(min),
        f"pyrec fell below newest first in {lost} of {n_seeds * len(scenarios)} runs.",
    )


def _days(text: str) -> float:
    if not 0.1 <= (days := float(text)) <= 1000:
        raise argparse.ArgumentTypeError(f"{text} is not between 0.1 and 1,000")
    return days


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.feed", description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help=f"any of {', '.join(NEWS_SCENARIOS)} (default: all)")
    add("--seeds", type=count_from(1), metavar="N", help="runs of each scenario (default: 3)")
    add("--seed", type=count_from(0), default=0, metavar="N", help="the first of them")
    add("--days", type=_days, metavar="N", help="in a run (default: the scenario's own, from 3 to 8)")
    command.add_output_options(parser)
    return parser


if __name__ == "__main__":
    command.run(_parser(), _measure)
