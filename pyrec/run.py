"""The command line: parses, calls and prints. A command imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyrec.sim.worlds import DEFAULT_WORLD, WORLDS

if TYPE_CHECKING:
    from pyrec.contest.setting import Setting

__all__ = ["main"]

# What bad input, a missing file or a broken environment raises. Anything else is a bug, and keeps its traceback.
_REPORTED_ERRORS = (ValueError, TypeError, OSError, ImportError, RuntimeError, MemoryError)

_say = partial(print, flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except KeyboardInterrupt as interrupt:
        print("pyrec: interrupted", file=sys.stderr)
        return getattr(interrupt, "exit_status", 130)
    except _REPORTED_ERRORS as error:
        print(f"pyrec: error: {_explain(error)}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pyrec", description="An online recommender inside a Python process.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, add_arguments, run in (
        ("train", _train_arguments, _train),
        ("test", _test_arguments, _test),
        ("embed", _embed_arguments, _embed),
    ):
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        add_arguments(command)
        command.add_argument("--no-progress", dest="progress", action="store_false", help="show no progress bars")
        command.set_defaults(run=run)
    return parser


def _train_arguments(command: argparse.ArgumentParser) -> None:
    _contest_arguments(command, steps_help="steps to train for")
    command.add_argument("--fresh", action="store_true", help="replace an existing model instead of continuing it")


def _train(arguments: argparse.Namespace) -> None:
    """Train a model on the contest's environment, or on simulated readers if there is none."""
    from pyrec.contest.jobs import run_training

    run_training(
        _setting(arguments),
        arguments.model,
        steps=arguments.steps,
        seed=arguments.seed,
        fresh=arguments.fresh,
        progress=arguments.progress,
        say=_say,
    )


def _test_arguments(command: argparse.ArgumentParser) -> None:
    _contest_arguments(command, steps_help="steps to train for if there is no model")
    command.add_argument("--episodes", type=_integer_from(1), default=5, metavar="N", help="default: %(default)s")
    command.add_argument(
        "--output", type=_path, default="output/output.csv", metavar="FILE", help="default: %(default)s"
    )


def _test(arguments: argparse.Namespace) -> None:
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
        say=_say,
    )


def _embed_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("articles", type=_path, metavar="ARTICLES", help="a CSV, JSON lines or Parquet file")
    command.add_argument("--output", type=_path, required=True, metavar="FILE.npy", help="gets a row an article")
    command.add_argument("--id-column", metavar="NAME", help="the column of ids")
    command.add_argument(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="NAME",
        help="a column of text; repeat it to join several (default: headline and description)",
    )
    _encoder_argument(command)


def _embed(arguments: argparse.Namespace) -> None:
    """Encode the text of articles as vectors."""
    from pyrec.embedding import embed_file

    counts = embed_file(
        arguments.articles,
        arguments.output,
        model_dir=arguments.model_dir,
        id_column=arguments.id_column,
        text_columns=arguments.text_columns,
        progress=arguments.progress,
    )
    _say(f"Wrote {arguments.output}: {counts.encoded:,} articles encoded, {counts.reused:,} reused.")


def _contest_arguments(command: argparse.ArgumentParser, steps_help: str) -> None:
    add = command.add_argument
    add("--data", type=_path, metavar="FOLDER", help="default: dataset if it exists, else a generated catalogue")
    add("--env", metavar="MODULE", help="default: evaluation.environment if evaluation/ exists, else pyrec.sim")
    add("--world", choices=WORLDS, help=f"the simulated readers (default: {DEFAULT_WORLD})")
    add("--model", type=_path, default="model.pyrec", metavar="FILE", help="default: %(default)s")
    add("--steps", type=_integer_from(0), metavar="N", help=f"{steps_help} (default: 1,000,000; simulated: 250,000)")
    add("--seed", type=_integer_from(0), default=0, metavar="N", help="for a new model and for simulated clicks")
    _encoder_argument(command)


def _encoder_argument(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--encoder-dir", dest="model_dir", type=_path, metavar="FOLDER", help="a local copy of the text encoder"
    )


def _setting(arguments: argparse.Namespace) -> "Setting":
    from pyrec.contest.setting import find_setting

    setting = find_setting(
        arguments.data, arguments.env, arguments.world, model_dir=arguments.model_dir, progress=arguments.progress
    )
    _say(f"Using {setting.description}.")
    return setting


def _integer_from(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) < 2**63:
            raise argparse.ArgumentTypeError(f"must be at least {least} and below 2**63, got {text}")
        return int(text)

    return integer


def _path(text: str) -> Path:
    # Path("") is the current folder, which an unset shell variable does not mean.
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)


def _explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    return str(error)


if __name__ == "__main__":
    sys.exit(main())
