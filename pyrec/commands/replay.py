"""`pyrec replay`."""

import argparse

from pyrec.commands.options import TIME_FORMAT_HELP, catalogue_arguments, integer_from, path, say


def replay_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("log", type=path, metavar="LOG", help="a CSV, JSON lines or Parquet file with a user, an item and a time a row")
    add("--items", type=path, required=True, metavar="ARTICLES", help="a table of articles, or a .npy of vectors")
    add("--model", type=path, metavar="FILE", help="save the trained model here")
    add("--users", type=path, metavar="FILE", help="a table of what users had clicked before the log")
    add("--plot", type=path, metavar="FILE", help="draw hit rate over time, as .png, .svg or .pdf")
    add("--k", type=integer_from(1), default=10, metavar="N", help="items offered for a click (default: %(default)s)")
    add("--repeat", choices=("never", "learn"), default="never", help="whether a clicked item may be offered again")
    add("--every", type=integer_from(1), default=1, metavar="N", help="score one event in N, and learn from all")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the model")
    add("--user-column", metavar="NAME", help="the log's column of users")
    add("--item-column", metavar="NAME", help="the log's column of clicked items")
    add("--time-column", metavar="NAME", help="the log's column of numbers or dates")
    add("--slate-column", metavar="NAME", help="the log's column of the items shown")
    add("--time-format", metavar="FORMAT", help=f"of the log's dates, {TIME_FORMAT_HELP}")
    add("--skip-unknown", action="store_true", help="leave out items that are not in the catalogue")
    catalogue_arguments(command)


def replay(arguments: argparse.Namespace) -> None:
    """Show how pyrec would have done on a log of clicks, beside three baselines."""
    from pyrec.replay import replay_files

    say(replay_files(**{name: value for name, value in vars(arguments).items() if name != "run"}))
    for saved in filter(None, (arguments.model, arguments.plot)):
        say(f"Saved {saved}.")
