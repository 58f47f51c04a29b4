"""`pyrec gym`."""

import argparse

from pyrec.commands.options import integer_from, path, say
from pyrec.sim.worlds import WORLDS


def gym_arguments(command: argparse.ArgumentParser) -> None:
    add, count = command.add_argument, integer_from(1)
    add("--vectors", type=path, metavar="FILE.npy", help="a row for each item (default: 2,000 generated articles)")
    add("--categories", type=path, metavar="FILE", help="UTF-8 text with each item's category on a line")
    add("--episodes", type=count, default=100, metavar="N", help="for each agent (default: %(default)s)")
    add("--horizon", type=count, default=50, metavar="N", help="steps in an episode (default: %(default)s)")
    add("--users", type=count, default=10, metavar="N", help="readers, who take turns (default: %(default)s)")
    add("--world", choices=WORLDS, default="loyal", help="the simulated readers (default: %(default)s)")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the readers, their clicks and the agents")
    add("--output", type=path, default="output/gym", metavar="FOLDER", help="gets the GIFs (default: %(default)s)")


def gym(arguments: argparse.Namespace) -> None:
    """Compare a random agent, pyrec and a greedy oracle on simulated readers, and record a GIF of each."""
    from pyrec.gym.comparison import compare_agents

    compare_agents(**{name: value for name, value in vars(arguments).items() if name != "run"}, say=say)
