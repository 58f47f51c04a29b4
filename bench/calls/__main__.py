"""The time of every public method and every command, on a small and a large generated input."""

import argparse
import tempfile
from pathlib import Path

from bench.calls.commands import time_commands
from bench.calls.methods import SPARE_ITEMS, time_methods
from bench.helpers import command, machine
from bench.helpers.command import count_from, number, progress
from bench.helpers.measure import Record
from pyrec.sim import generate_catalogue


def _table(title: str, first: str, columns: Record) -> str:
    names = next(iter(columns.values()))
    rows = [[name, *(number(column[name]) for column in columns.values())] for name in names]
    return command.table(title, [first, *columns], rows)


def _measure(arguments: argparse.Namespace) -> None:
    sizes = arguments.items or ([500] if arguments.quick else [2000, 50_000])
    dimensions = arguments.dimensions or ([64] if arguments.quick else [64, 384, 1536])
    results: Record = {"machine": machine.describe(), "methods": {}, "commands": {}}
    for n_items in sizes:
        for dimension in dimensions if arguments.only != "commands" else ():
            progress(f"methods: {n_items:,} items of {dimension:,} dimensions")
            vectors = generate_catalogue(n_items + SPARE_ITEMS, dimension, arguments.seed)
            with tempfile.TemporaryDirectory() as folder:
                times = time_methods(vectors, Path(folder), 0.01 if arguments.quick else 0.2)
            results["methods"][f"{n_items:,} \N{MULTIPLICATION SIGN} {dimension:,}"] = times
        if arguments.only != "methods":
            with tempfile.TemporaryDirectory() as folder:
                vectors = generate_catalogue(n_items, 64 if arguments.quick else 384, arguments.seed)
                results["commands"][f"{n_items:,} items"] = time_commands(vectors, Path(folder))
    titles = {
        "methods": ("Methods, in µs, by items and dimensions", "Call"),
        "commands": ("Commands, in seconds", "Command"),
    }
    sections = [_table(*title, results[name]) for name, title in titles.items() if results[name]]
    command.publish(arguments.output, "calls", results, sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.calls", description=__doc__)
    parser.add_argument("--items", nargs="+", type=count_from(500), metavar="N", help="default: 2,000 and 50,000")
    parser.add_argument("--dimensions", nargs="+", type=count_from(2), metavar="N", help="default: 64, 384 and 1,536")
    parser.add_argument("--only", choices=["methods", "commands"])
    parser.add_argument("--seed", type=count_from(0), default=7, metavar="N", help="default: 7")
    command.add_output_options(parser)
    command.run(parser, _measure)
