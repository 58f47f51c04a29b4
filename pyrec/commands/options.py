"""Flags and helpers that several commands share."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

say = partial(print, flush=True)


def text_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("--id-column", metavar="NAME", help="the articles' column of ids")
    command.add_argument(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="NAME",
        help="a column of text; repeat it to join several (default: headline and description)",
    )
    encoder_argument(command)


def encoder_argument(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--encoder-dir", dest="model_dir", type=path, metavar="FOLDER", help="a local copy of the text encoder"
    )


def integer_from(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) < 2**63:
            raise argparse.ArgumentTypeError(f"must be at least {least} and below 2**63, got {text}")
        return int(text)

    return integer


def path(text: str) -> Path:
    # Path("") is the current folder, which an unset shell variable does not mean.
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)
