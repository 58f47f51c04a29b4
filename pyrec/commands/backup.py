"""`pyrec backup`."""

import argparse

from pyrec.commands.options import path, say


def backup_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", type=path, metavar="FOLDER", help="a new folder for the copy")
    command.add_argument("--model", type=path, required=True, metavar="FILE", help="the model that is being served")


def backup(arguments: argparse.Namespace) -> None:
    """Copy a service's files, while it runs or not."""
    from pyrec.serve.storage.backup import back_up

    say(f"Backed up {arguments.model}. To restore it, serve {back_up(arguments.model, arguments.folder)}")
