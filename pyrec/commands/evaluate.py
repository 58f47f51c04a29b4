"""`pyrec evaluate`."""

import argparse

from pyrec.commands.options import TIME_FORMAT_HELP, catalogue_arguments, integer_from, names, path, say


def evaluate_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("log", type=path, metavar="LOG", help="shown slates with their chances and clicks, as `serve --log` writes")
    add("--items", type=path, metavar="ARTICLES", help="a table of articles, or a .npy or .npz of vectors")
    add("--policy", action="append", default=[], metavar="MODULE:NAME", help="a policy of your own; repeatable")
    add("--plot", type=path, metavar="FILE", help="draw the estimates, as .png, .svg or .pdf")
    add("--chances", choices=("conditional", "marginal"), help="whether a chance is given the places before it")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the model")
    add("--user-column", metavar="NAME", help="the log's column of users")
    add("--item-column", metavar="NAME", help="the log's column of shown items or, beside slates, of clicked ones")
    add("--time-column", metavar="NAME", help="the log's column of numbers or dates")
    add("--slate-column", metavar="NAME", help="the log's column of lists of the items shown")
    add("--position-column", metavar="NAME", help="the log's column of places in a slate")
    add("--chance-column", "--propensity-column", metavar="NAME", help="the log's column of propensities")
    add("--outcome-column", metavar="NAME", help="the log's column that says whether an item was clicked")
    add("--click-value", dest="click_values", action="append", metavar="VALUE", help="a click's outcome; repeatable")
    add("--columns", type=names, metavar="A,B,C", help="name the columns of a log that has no header")
    add("--time-format", metavar="FORMAT", help=f"of the log's dates, {TIME_FORMAT_HELP}")
    add("--skip-unknown", action="store_true", help="hide items that are not in the catalogue from the policies")
    catalogue_arguments(command, beside_log=True)


def evaluate(arguments: argparse.Namespace) -> None:
    """Estimate the click rates of pyrec, most read and your own policy, from a log with propensities."""
    from pyrec.evaluate import evaluate_files
    from pyrec.evaluate.policies import import_policy

    options = {name: value for name, value in vars(arguments).items() if name not in ("run", "policy")}
    say(evaluate_files(**options, policies={name: import_policy(name) for name in arguments.policy}, announce=say))
    if arguments.plot:
        say(f"Saved {arguments.plot}.")
