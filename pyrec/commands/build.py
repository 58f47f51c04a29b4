"""`pyrec build`."""

import argparse

from pyrec.commands.options import integer_from, path, say, text_arguments


def build_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("articles", type=path, metavar="ARTICLES", help="a CSV, JSON lines or Parquet file")
    add("--model", "--output", type=path, required=True, metavar="FILE", help="the model to write")
    add("--vectors", type=path, metavar="FILE.npy", help="a row for each article, used instead of encoding the text")
    add("--tag-column", metavar="NAME", help="the articles' column of tags, for filters")
    add("--time-column", metavar="NAME", help="the articles' column of dates or epoch seconds, for filters")
    add("--time-format", metavar="FORMAT", help='as for strptime, such as "%%d/%%m/%%Y %%H:%%M"')
    add("--slate-size", type=integer_from(1), default=5, metavar="N", help="the default k (default: %(default)s)")
    add("--repeat", choices=("never", "learn"), default="never", help="whether a clicked item may be offered again")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the model")
    text_arguments(command)


def build(arguments: argparse.Namespace) -> None:
    """Build a model from articles alone, ready to serve."""
    from pyrec.serve.building import build_file

    recommender = build_file(**{name: value for name, value in vars(arguments).items() if name != "run"})
    say(f"Wrote {arguments.model}: {recommender.n_items:,} articles of dimension {recommender.dimension}.")
