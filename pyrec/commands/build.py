"""`pyrec build`."""

import argparse

from pyrec.commands.options import catalogue_source, integer_from, path, say, served_catalogue_arguments


def build_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", "--output", type=path, required=True, metavar="FILE", help="the model to write")
    add("--slate-size", type=integer_from(1), default=5, metavar="N", help="the default k (default: %(default)s)")
    add("--repeat", choices=("never", "learn"), default="never", help="whether a clicked item may be offered again")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the model")
    add("--keep-copies", dest="hide_copies", action="store_false", help="let a slate hold one story twice")
    served_catalogue_arguments(command)


def build(arguments: argparse.Namespace) -> None:
    """Build a model from articles alone, ready to serve."""
    from pyrec.catalogue.build import build_file

    options = {name: getattr(arguments, name) for name in ("slate_size", "repeat", "seed", "hide_copies")}
    recommender = build_file(catalogue_source(arguments), arguments.model, announce=say, **options)
    say(f"Wrote {arguments.model}: {recommender.n_items:,} articles of dimension {recommender.dimension}.")
