"""`pyrec graph` and `pyrec label`."""

import argparse
import time

from pyrec.commands.options import catalogue_arguments, catalogue_source, integer_from, path, say


def graph_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("dataset", type=path, metavar="DATASET", help="a folder in the form of the AutoGraph challenge")
    add("--output", type=path, required=True, metavar="FILE", help="gets a class for each test node")
    add("--time-budget", type=float, metavar="S", help="seconds for the whole command (default: from config.yml)")
    add("--probabilities", type=path, metavar="FILE", help="gets each test node's class probabilities, as TSV")
    add("--score", action="store_true", help="print the accuracy against test_label.tsv, otherwise never opened")
    add("--seed", type=integer_from(0), default=0, metavar="N")


def graph(arguments: argparse.Namespace) -> None:
    """Predict the classes of a graph's nodes, within a time budget."""
    started = time.monotonic()
    from pyrec.graph.folder import classify_folder

    options = {name: getattr(arguments, name) for name in ("time_budget", "probabilities", "score", "seed")}
    say(classify_folder(arguments.dataset, arguments.output, started=started, **options))


def label_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("articles", type=path, metavar="ARTICLES", help="a CSV, JSON lines or Parquet file; some rows have a category")
    add("--output", type=path, default="labels.csv", metavar="FILE", help=".csv or .jsonl (default: %(default)s)")
    add("--category-column", metavar="NAME", help="the articles' column of categories")
    add("--time-budget", type=float, default=60, metavar="S", help="seconds for learning (default: %(default)s)")
    add("--seed", type=integer_from(0), default=0, metavar="N")
    catalogue_arguments(command)


def label(arguments: argparse.Namespace) -> None:
    """Fill in articles' missing categories, with a confidence for each."""
    from pyrec.graph.catalogue import label_file

    options = {name: getattr(arguments, name) for name in ("category_column", "time_budget", "seed")}
    say(label_file(catalogue_source(arguments), arguments.output, **options))
