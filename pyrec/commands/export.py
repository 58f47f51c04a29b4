"""`pyrec export`."""

import argparse

from pyrec.commands.options import path, say


def export_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="NAME", help="a sentence-embedding model on the Hugging Face Hub, or a folder")
    add("--output", type=path, metavar="FOLDER", help="a new folder (default: where --encoder NAME looks)")


def export(arguments: argparse.Namespace) -> None:
    """Turn a sentence-embedding model into an int8 ONNX one, for --encoder."""
    from pyrec.text.export import export_model

    folder, dimension, cosine = export_model(arguments.name, arguments.output)
    say(f"Wrote {folder}: {dimension} dimensions, at a cosine of {cosine:.3f} to the original.")
    say(f"Use it with --encoder {arguments.output or arguments.name}")
