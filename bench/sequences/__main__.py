"""Predict each user's or session's next item out of all, from ids alone, beside the published figures."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from bench.helpers import command, machine
from bench.helpers.command import number, table
from bench.helpers.measure import Record, WrongResult
from bench.helpers.terms import add_ablations_option, chosen_ablations
from bench.sequences.published import CREDITS, PUBLISHED, SOURCES
from bench.sequences.runs import ABLATIONS, POPULAR, PYREC, set_figures
from bench.sequences.sets import find_files, made_up_splits, read_split


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.sequences", description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="FOLDER", help="of .npz files, or such files (default: made-up sets)"
    )
    add_ablations_option(parser, ABLATIONS)
    command.add_output_options(parser)
    return parser


def _measure(arguments: argparse.Namespace) -> None:
    if arguments.quick and arguments.paths:
        raise ValueError("--quick makes up its own sets, so it takes no folder")
    splits = [read_split(file) for file in find_files(arguments.paths)]
    results: Record = {"machine": machine.describe(), "sets": []}
    for split in splits or made_up_splits(1000 if arguments.quick else 10_000):
        sizes = {"items": len(split.items), "events": sum(map(len, split.training.values()))}
        facts = {"name": split.name, "k": split.k, "tests": len(split.questions)} | sizes
        results["sets"].append(facts | {"methods": set_figures(split, chosen_ablations(arguments, ABLATIONS))})
    command.publish(arguments.output, "sequences", results, _sections(results["sets"]))
    for each in [] if splits else results["sets"]:
        if each["methods"][PYREC]["hit_rate"] <= each["methods"][POPULAR]["hit_rate"]:
            raise WrongResult(f"on the {each['name']}, pyrec does no better than the most popular items")


def _sections(sets: list[Record]) -> Iterator[str]:
    measured = [
        [method, *(f"{each['methods'][method]['hit_rate']:.3f}" for each in sets)] for method in sets[0]["methods"]
    ]
    published = [
        [f"{method} (published{', second-hand' * is_second_hand})", *cells]
        for method, rates, is_second_hand in PUBLISHED
        if any(cells := [f"{rates[each['name']]:.3f}" if each["name"] in rates else "" for each in sets])
    ]
    yield table(
        "The next item, out of all",
        ["Method", *(f"{each['name']}: hit@{each['k']}" for each in sets)],
        published + measured,
        *[SOURCES] * bool(published),
    )

    def details(each: Record) -> list[str]:
        own = each["methods"][PYREC]
        return [
            each["name"],
            *(f"{each[size]:,}" for size in ("items", "events", "tests")),
            *(f"{own[figure]:.4f}" for figure in ("hit_rate", "ndcg", "mrr")),
            *(number(own[phase]) for phase in ("training_seconds", "testing_seconds")),
        ]

    yield table(
        "pyrec on each set",
        ["Set", "Items", "Training events", "Tests", "Hit rate", "NDCG", "MRR", "Training, CPU s", "Testing, CPU s"],
        map(details, sets),
        *(f"- {each['name']}: {CREDITS[each['name']]}" for each in sets if each["name"] in CREDITS),
    )


if __name__ == "__main__":
    command.run(_parser(), _measure)
