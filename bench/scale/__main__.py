"""How pyrec scales: memory and time with very many users, and the time of a step on ten times the catalogue."""

import argparse
from pathlib import Path

from bench.helpers import command
from bench.helpers.command import count_from
from bench.helpers.workload import FEWEST_ITEMS
from bench.scale.items import measure_items
from bench.scale.users import measure_users


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    studies = parser.add_subparsers(required=True)

    users = studies.add_parser("users", help="resident memory for a user, and the time of a step among very many")
    users.add_argument("vectors", nargs="?", type=Path, help=".npy, or .npz with `vectors` (default: generated)")
    users.add_argument("--users", type=count_from(100), metavar="N", help="default: a million, or as many as fit")
    users.add_argument("--items", type=count_from(FEWEST_ITEMS), metavar="N", help="the first N vectors, or generate N")
    users.set_defaults(measure=measure_users)

    items = studies.add_parser("items", help="a generated catalogue against a tenth of it, at the same recall")
    items.add_argument("--items", type=count_from(10 * FEWEST_ITEMS), metavar="N", help="default: 2,000,000")
    items.add_argument("--dimension", type=count_from(2), metavar="N", help="default: 384")
    items.add_argument("--users", type=count_from(10), metavar="N", help="default: 2,000")
    items.add_argument("--checks", type=count_from(10), metavar="N", help="steps checked for recall (default: 600)")
    items.add_argument("--recall", type=float, default=0.9, metavar="X", help="default: 0.9")
    command.add_cache_options(items, "the histories, graphs, models and recalls")
    items.set_defaults(measure=measure_items)

    for study in (users, items):
        command.add_common_options(study)
    return parser


if __name__ == "__main__":
    command.run(_parser(), lambda arguments: arguments.measure(arguments))
