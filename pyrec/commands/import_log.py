"""`pyrec import`."""

import argparse
import os

from pyrec.commands.options import log_arguments, say, server_argument, timezone_argument


def import_arguments(command: argparse.ArgumentParser) -> None:
    log_arguments(command)
    server_argument(command)
    timezone_argument(command)


def import_log(arguments: argparse.Namespace) -> None:
    """Teach a running server from an earlier log of clicks."""
    from pyrec.catalogue.client import Client
    from pyrec.catalogue.importing import import_file

    client = Client(arguments.url, os.environ.get("PYREC_TOKEN", ""))
    options = {name: value for name, value in vars(arguments).items() if name not in ("run", "url")}
    say(f"Imported: {import_file(client, announce=say, **options)}.")
