"""`pyrec train`, `pyrec test` and `pyrec report`."""

import argparse
from typing import TYPE_CHECKING

from pyrec.commands.options import encoder_argument, integer_from, path, say
from pyrec.sim.worlds import DEFAULT_WORLD, WORLDS

if TYPE_CHECKING:
    from pyrec.contest.setting import Setting


def train_arguments(command: argparse.ArgumentParser) -> None:
    _contest_arguments(command, steps_help="steps to train for")
    command.add_argument("--fresh", action="store_true", help="replace an existing model instead of continuing it")


def train(arguments: argparse.Namespace) -> None:
    """Train a model on the contest's environment, or on simulated readers if there is none."""
    from pyrec.contest.jobs import run_training

    run_training(
        _setting(arguments),
        arguments.model,
        steps=arguments.steps,
        seed=arguments.seed,
        fresh=arguments.fresh,
        progress=arguments.progress,
        say=say,
    )


def test_arguments(command: argparse.ArgumentParser) -> None:
    _contest_arguments(command, steps_help="steps to train for if there is no model")
    command.add_argument("--episodes", type=integer_from(1), default=5, metavar="N", help="default: %(default)s")
    command.add_argument(
        "--output", type=path, default="output/output.csv", metavar="FILE", help="default: %(default)s"
    )


def test(arguments: argparse.Namespace) -> None:
    """Score a model and write each user's score. Trains first if there is no model."""
    from pyrec.contest.jobs import run_test

    run_test(
        _setting(arguments),
        arguments.model,
        arguments.output,
        episodes=arguments.episodes,
        steps=arguments.steps,
        seed=arguments.seed,
        progress=arguments.progress,
        say=say,
    )


def report_arguments(command: argparse.ArgumentParser) -> None:
    _setting_arguments(command)
    add = command.add_argument
    add("--team", metavar="NAME", help="names the notebook DL_comp4_NAME_report.ipynb")
    add("--output", type=path, metavar="FILE", help="where to write the notebook instead")
    add("--model", type=path, metavar="FILE", help="report on this model of `pyrec train`, which is left unchanged")
    add("--steps", type=integer_from(1), metavar="N", help="steps to train pyrec for; with --model, for the curves")
    add("--episodes", type=integer_from(1), default=1, metavar="N", help="test episodes (default: %(default)s)")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for the models and for simulated clicks")
    encoder_argument(command)


def report(arguments: argparse.Namespace) -> None:
    """Train and test pyrec and its baselines, and write the contest's notebook."""
    from pyrec.report import write_report

    notebook = write_report(
        team=arguments.team,
        output=arguments.output,
        steps=arguments.steps,
        episodes=arguments.episodes,
        data=arguments.data,
        env=arguments.env,
        world=arguments.world,
        seed=arguments.seed,
        progress=arguments.progress,
        model=arguments.model,
        model_dir=arguments.model_dir,
        say=say,
    )
    say(f"Wrote {notebook}.")


def _setting_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--data", type=path, metavar="FOLDER", help="default: dataset if it exists, else a generated catalogue")
    add("--env", metavar="MODULE", help="default: evaluation.environment if evaluation/ exists, else pyrec.sim")
    add("--world", choices=WORLDS, help=f"the simulated readers (default: {DEFAULT_WORLD})")


def _contest_arguments(command: argparse.ArgumentParser, steps_help: str) -> None:
    _setting_arguments(command)
    add = command.add_argument
    add("--model", type=path, default="model.pyrec", metavar="FILE", help="default: %(default)s")
    add("--steps", type=integer_from(0), metavar="N", help=f"{steps_help} (default: 1,000,000; simulated: 250,000)")
    add("--seed", type=integer_from(0), default=0, metavar="N", help="for a new model and for simulated clicks")
    encoder_argument(command)


def _setting(arguments: argparse.Namespace) -> "Setting":
    from pyrec.contest.setting import find_setting

    setting = find_setting(
        arguments.data, arguments.env, arguments.world, model_dir=arguments.model_dir, progress=arguments.progress
    )
    say(f"Using {setting.description}.")
    for note in setting.dataset.notes:
        say(note)
    return setting
