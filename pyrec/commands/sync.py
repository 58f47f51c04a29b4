"""`pyrec sync`."""

import argparse
import os

from pyrec.commands.options import catalogue_source, say, served_catalogue_arguments, server_argument


def sync_arguments(command: argparse.ArgumentParser) -> None:
    server_argument(command)
    add = command.add_argument
    add("--dry-run", action="store_true", help="count the changes, and make none")
    add("--keep-missing", action="store_true", help="keep the server's items that the file lacks")
    add("--force", action="store_true", help="go ahead even if it removes over a tenth, or seems to misread the file")
    served_catalogue_arguments(command)


def sync(arguments: argparse.Namespace) -> None:
    """Bring a running server's catalogue in line with a file."""
    from pyrec.catalogue.client import Client
    from pyrec.catalogue.sync import sync_file

    client = Client(arguments.url, os.environ.get("PYREC_TOKEN", ""))
    options = {name: getattr(arguments, name) for name in ("dry_run", "keep_missing", "force")}
    changes = sync_file(catalogue_source(arguments), client, announce=say, **options)
    say(f"{'A dry run, which changed nothing' if arguments.dry_run else 'Synced'}: {changes}.")
