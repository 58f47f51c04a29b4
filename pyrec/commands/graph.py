"""`pyrec graph` and `pyrec label`."""

import argparse
import time
from dataclasses import fields

from pyrec.commands.options import catalogue_arguments, catalogue_source, integer_from, names, path, say


def graph_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("dataset", nargs="?", type=path, metavar="DATASET", help="a folder in the form of the AutoGraph challenge")
    add("--output", type=path, metavar="FILE", help="gets the predictions (default for tables: predictions.csv)")
    add("--time-budget", type=float, metavar="S", help="seconds for the whole command (default: config.yml's, or 60)")
    add("--probabilities", type=path, metavar="FILE", help="gets each predicted node's class probabilities")
    add("--score", action="store_true", help="print the accuracy against test_label.tsv, otherwise never opened")
    add("--seed", type=integer_from(0), default=0, metavar="N")
    add = command.add_argument_group("tables, in place of DATASET").add_argument
    add("--edges", type=path, metavar="FILE", help="a source, a target and perhaps a weight in each row")
    add("--labels", type=path, metavar="FILE", help="a node and its class in each row; the other nodes are predicted")
    add("--features", type=path, metavar="FILE", help="a node and its numbers or categories in each row")
    for part in ("source", "target", "weight"):
        add(f"--{part}-column", metavar="NAME", help=f"the edges' column of {part}s")
    add("--id-column", metavar="NAME", help="the column of nodes in the labels and the features")
    add("--label-column", metavar="NAME", help="the labels' column of classes")
    for part in ("edge", "label", "feature"):
        add(f"--{part}-columns", type=names, metavar="A,B,C", help=f"name the columns of {part}s that have no header")
    command.set_defaults(usage_error=command.error)


def graph(arguments: argparse.Namespace) -> None:
    """Predict the classes of a graph's nodes, within a time budget."""
    started = time.monotonic()
    from pyrec.graph.io.folder import classify_folder
    from pyrec.graph.io.nodes import classify_tables
    from pyrec.graph.io.user_tables import GraphSource

    options = {name: getattr(arguments, name) for name in ("time_budget", "probabilities", "seed")}
    tables = {field.name: getattr(arguments, field.name) for field in fields(GraphSource)}
    if arguments.dataset:
        if flag := next((name for name, value in tables.items() if value), None):
            arguments.usage_error(f"--{flag.replace('_', '-')} is for tables; leave out DATASET")
        if not arguments.output:
            arguments.usage_error("DATASET needs --output")
        say(classify_folder(arguments.dataset, arguments.output, score=arguments.score, started=started, **options))
        return
    if not arguments.edges or not arguments.labels:
        arguments.usage_error("give --edges and --labels, or a DATASET folder")
    if arguments.score:
        arguments.usage_error("--score is for a DATASET folder; with tables, see the validation accuracy")
    output = arguments.output or path("predictions.csv")
    say(classify_tables(GraphSource(**tables), output, started=started, **options))


def label_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("articles", type=path, metavar="ARTICLES", help="a CSV, JSON lines or Parquet file")
    add("--output", type=path, default="labels.csv", metavar="FILE", help=".csv, .tsv or .jsonl (default: %(default)s)")
    way = command.add_mutually_exclusive_group().add_argument
    way("--category-column", metavar="NAME", help="the articles' column of categories, whose gaps are filled")
    way("--categories", type=names, metavar="A,B,C", help="label every article, from these names alone")
    way("--clusters", type=integer_from(2), metavar="N", help="find N subjects, and name them")
    add("--other", action="store_true", help='with --categories or --clusters: an article that fits none is "other"')
    add("--keep-columns", action="store_true", help="copy the articles' columns, as --categories and --clusters do")
    add("--time-budget", type=float, default=60, metavar="S", help="seconds for learning (default: %(default)s)")
    add("--seed", type=integer_from(0), default=0, metavar="N")
    catalogue_arguments(command)


def label(arguments: argparse.Namespace) -> None:
    """Give articles categories: from a few labels, from names alone, or by finding subjects."""
    from pyrec.label.catalogue import label_file

    flags = ("category_column", "categories", "clusters", "other", "keep_columns", "time_budget", "seed")
    options = {name: getattr(arguments, name) for name in flags}
    say(label_file(catalogue_source(arguments), arguments.output, **options))
