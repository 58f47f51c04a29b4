"""`pyrec replay`."""

import argparse

from pyrec.commands.options import catalogue_arguments, integer_from, log_arguments, path, say


def replay_arguments(command: argparse.ArgumentParser) -> None:
    log_arguments(command)
    add = command.add_argument
    add(
        "--items",
        type=path,
        metavar="ARTICLES",
        help="a table of articles or a .npy or .npz of vectors; else ids alone",
    )
    add("--model", type=path, metavar="FILE", help="save the trained model here")
    add("--plot", type=path, metavar="FILE", help="draw hit rate over time, as .png, .svg or .pdf")
    add("--k", type=integer_from(1), default=10, metavar="N", help="items offered for a click (default: %(default)s)")
    add("--repeat", choices=("never", "learn"), default="never", help="whether a clicked item may be offered again")
    add("--every", type=integer_from(1), default=1, metavar="N", help="score one event in N, and learn from all")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the model")
    catalogue_arguments(command, beside_log=True)


def replay(arguments: argparse.Namespace) -> None:
    """Show how pyrec would have done on a log of clicks, beside simple baselines."""
    from pyrec.replay import replay_files

    say(replay_files(**{name: value for name, value in vars(arguments).items() if name != "run"}, announce=say))
    for saved in filter(None, (arguments.model, arguments.plot)):
        say(f"Saved {saved}.")
