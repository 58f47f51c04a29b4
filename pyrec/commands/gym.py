"""`pyrec gym`."""

import argparse

from pyrec.commands.options import integer_from, path, say
from pyrec.sim.worlds import WORLDS


def gym_arguments(command: argparse.ArgumentParser) -> None:
    add, count = command.add_argument, integer_from(1)
    add(
        "--agent",
        dest="agents",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="an agent of your own, found from the current folder; repeatable",
    )
    add("--vectors", type=path, metavar="FILE", help=".npy or .npz, a row for each item (default: generated articles)")
    add("--categories", type=path, metavar="FILE", help="UTF-8 text with each item's category on a line")
    add("--episodes", type=count, default=100, metavar="N", help="for each agent and seed (default: %(default)s)")
    add("--horizon", type=count, default=50, metavar="N", help="steps in an episode (default: %(default)s)")
    add("--users", type=count, default=10, metavar="N", help="readers, who take turns (default: %(default)s)")
    add(
        "--world",
        choices=[*WORLDS, "news", "all"],
        default="loyal",
        help="the simulated readers; news is a site, which sets its own visits (default: %(default)s)",
    )
    add("--seeds", type=count, default=10, metavar="N", help="of the world, for the intervals (default: %(default)s)")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="the first, for readers, clicks and agents")
    add("--no-gifs", dest="gifs", action="store_false", help="record nothing, as with the worlds news and all")
    add("--output", type=path, default="output/gym", metavar="FOLDER", help="gets the GIFs (default: %(default)s)")


def gym(arguments: argparse.Namespace) -> None:
    """Compare your agents with a random one, pyrec and a greedy oracle on simulated readers, and record GIFs."""
    from pyrec.gym.comparison import compare_agents

    compare_agents(**{name: value for name, value in vars(arguments).items() if name != "run"}, say=say)
