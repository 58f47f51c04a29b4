"""Flags and helpers that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyrec.tables.schemas.declared import LOG, USERS
from pyrec.tables.schemas.roles import Schema

if TYPE_CHECKING:
    from pyrec.tables.catalogue import CatalogueSource

say = partial(print, flush=True)
TIME_FORMAT_HELP = 'as for strptime, such as "%%d/%%m/%%Y %%H:%%M"'


def catalogue_arguments(
    command: argparse.ArgumentParser, *, short_time_flags: bool = False, beside_log: bool = False
) -> None:
    """A flag for each field of `CatalogueSource` but `articles`. Beside a log, --time-column is the log's."""
    add = command.add_argument
    prefixes = ("--item-", "--") if short_time_flags else ("--item-",)
    time_column, time_format = ([prefix + name for prefix in prefixes] for name in ("time-column", "time-format"))
    add(
        "--vectors",
        type=path,
        metavar="FILE",
        help="a .npy or .npz with a row for each article, to use in place of its text",
    )
    add(
        "--tag-column",
        action="append",
        metavar="NAME",
        help='a column of tags; repeat it for several. "author:" starts the tags of the column author with author:',
    )
    add(*time_column, metavar="NAME", help="the articles' column of dates or epoch seconds of publication")
    add(*time_format, metavar="FORMAT", help=f"of the articles' dates, {TIME_FORMAT_HELP}")
    timezone_argument(command)
    text_arguments(command, beside_log=beside_log)


def served_catalogue_arguments(command: argparse.ArgumentParser) -> None:
    """For `build` and `sync`, which must read a file alike, and which find tags and times without flags."""
    add = command.add_argument
    add("articles", type=path, metavar="ARTICLES", help="a CSV, JSON or Parquet file, or an RSS, Atom or JSON feed")
    catalogue_arguments(command, short_time_flags=True)
    string_ids_argument(command)
    add("--no-tags", dest="tag_column", action="store_const", const=[], help="look for no column of tags")
    add("--no-times", dest="item_time_column", action="store_const", const="", help="look for no column of times")


def string_ids_argument(command: argparse.ArgumentParser) -> None:
    command.add_argument("--string-ids", action="store_true", help="take ids as strings, which JavaScript cannot round")


def server_argument(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--url", required=True, help="of the server, such as http://localhost:8000; its token is read from PYREC_TOKEN"
    )


def column_arguments(command: argparse.ArgumentParser, schema: Schema, whose: str) -> None:
    for role in schema.roles:
        if role.flag:
            command.add_argument(role.flag, metavar="NAME", help=f"{whose} column for the {role.title}")


def log_arguments(command: argparse.ArgumentParser) -> None:
    """For `replay` and `import`, which read a log alike."""
    add = command.add_argument
    add("log", type=path, metavar="LOG", help="a CSV, JSON lines or Parquet file with a user, an item and a time a row")
    add("--users", type=path, metavar="FILE", help="a table of what users had clicked before the log")
    column_arguments(command, LOG, "the log's")
    column_arguments(command, USERS, "in --users, the")
    add("--no-outcome", dest="outcome_column", action="store_const", const="", help="take every row for a click")
    add("--click-value", dest="click_values", action="append", metavar="VALUE", help="a click's outcome; repeatable")
    add("--shown-value", dest="shown_values", action="append", metavar="VALUE", help="the same for an item shown")
    add("--dislike-value", dest="dislike_values", action="append", metavar="VALUE", help="the same for a dislike")
    add("--columns", type=names, metavar="A,B,C", help="name the columns of a log that has no header")
    add("--history-columns", type=names, metavar="A,B", help="the same for --users")
    add("--time-format", metavar="FORMAT", help=f"of the log's dates, {TIME_FORMAT_HELP}")
    add("--skip-unknown", action="store_true", help="leave out items that are not in the catalogue")
    string_ids_argument(command)


def catalogue_source(arguments: argparse.Namespace) -> "CatalogueSource":
    from pyrec.tables.catalogue import CatalogueSource

    own = {field.name for field in fields(CatalogueSource)}
    return CatalogueSource(**{name: value for name, value in vars(arguments).items() if name in own})


def text_arguments(command: argparse.ArgumentParser, *, beside_log: bool = False) -> None:
    flags = ["--article-columns"] if beside_log else ["--article-columns", "--columns"]
    command.add_argument(*flags, type=names, metavar="A,B,C", help="name the columns of articles that have no header")
    command.add_argument("--id-column", metavar="NAME", help="the articles' column of ids")
    command.add_argument(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="NAME",
        help="a column of text; repeat it to join several (default: headline and description)",
    )
    command.add_argument("--status-column", metavar="NAME", help="the articles' column that marks drafts")
    command.add_argument("--keep-drafts", dest="status_column", action="store_const", const="", help="leave no row out")
    encoder_argument(command)


def timezone_argument(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--timezone", type=timezone, metavar="ZONE", help="of times that name none, such as Asia/Tokyo"
    )


def timezone(text: str) -> str:
    from pyrec.dates.zones import named_zone

    try:
        if named_zone(text) is None:
            raise ValueError("the name is empty")
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def encoder_argument(command: argparse.ArgumentParser) -> None:
    add = partial(command.add_mutually_exclusive_group().add_argument, dest="model_dir")
    add("--encoder", type=encoder, metavar="NAME", help="a text encoder on the Hugging Face Hub, or its folder")
    add("--encoder-dir", type=path, metavar="FOLDER", help="a local copy of the text encoder")


def encoder(text: str) -> Path:
    from pyrec.text.encoder_files import as_model_dir

    return path(text and str(as_model_dir(text)))


def integer_from(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) < 2**63:
            raise argparse.ArgumentTypeError(f"must be at least {least} and below 2**63, got {text}")
        return int(text)

    return integer


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def path(text: str) -> Path:
    # Path("") is the current folder, which an unset shell variable does not mean.
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)
