"""The parts of pyrec's score that the benchmarks on logs switch off, one at a time."""

import argparse
from collections.abc import Collection

from pyrec import Recommender

# By the setting that switches it off, the name of each ablation.
ABLATIONS = {
    "use_taste": "no taste",
    "use_appeal": "no appeal",
    "use_memory": "no memory of items",
    "use_state": "no reader's state",
    "use_trend": "no trend",
    "use_freshness": "no freshness",
    "use_co_reading": "no co-reading",
    "use_tag": "no liking for tags",
    "use_featured": "no featured term",
    "use_ranker": "no ranker",
    "learn_position": "no learned attention",
}


def add_ablations_option(parser: argparse.ArgumentParser, names: Collection[str] = ABLATIONS) -> None:
    parser.add_argument(
        "--ablations", nargs="*", choices=names, help="those named, or none (default: all, or one with --quick)"
    )


def chosen_ablations(arguments: argparse.Namespace, names: Collection[str] = ABLATIONS) -> list[str]:
    if arguments.ablations is not None:
        return arguments.ablations
    return ["use_ranker"] if arguments.quick else list(names)


def switch_off(setting: str, recommender: Recommender) -> None:
    recommender._set_setting(setting, 0)
