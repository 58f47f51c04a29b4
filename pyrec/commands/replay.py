"""`pyrec replay`."""

import argparse

from pyrec.commands.options import TIME_FORMAT_HELP, catalogue_arguments, integer_from, names, path, say


def replay_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("log", type=path, metavar="LOG", help="a CSV, JSON lines or Parquet file with a user, an item and a time a row")
    add("--items", type=path, metavar="ARTICLES", help="a table of articles or a .npy of vectors; else ids alone")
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
    add("--outcome-column", metavar="NAME", help="the log's column that says whether a row is a click")
    add("--no-outcome", dest="outcome_column", action="store_const", const="", help="take every row for a click")
    add("--click-value", dest="click_values", action="append", metavar="VALUE", help="a click's outcome; repeatable")
    add("--columns", type=names, metavar="A,B,C", help="name the columns of a log that has no header")
    add("--history-columns", type=names, metavar="A,B", help="the same for --users")
    add("--time-format", metavar="FORMAT", help=f"of the log's dates, {TIME_FORMAT_HELP}")
    add("--skip-unknown", action="store_true", help="leave out items that are not in the catalogue")
    catalogue_arguments(command, beside_log=True)


def replay(arguments: argparse.Namespace) -> None:
    """Show how pyrec would have done on a log of clicks, beside simple baselines."""
    from pyrec.replay import replay_files

    say(replay_files(**{name: value for name, value in vars(arguments).items() if name != "run"}, announce=say))
    for saved in filter(None, (arguments.model, arguments.plot)):
        say(f"Saved {saved}.")
