"""`pyrec embed`."""

import argparse

from pyrec.commands.options import path, say, text_arguments


def embed_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("articles", type=path, metavar="ARTICLES", help="a CSV, JSON lines or Parquet file")
    command.add_argument(
        "--output", type=path, required=True, metavar="FILE", help="a .npy or .npz, with a row an article"
    )
    text_arguments(command)


def embed(arguments: argparse.Namespace) -> None:
    """Encode the text of articles as vectors."""
    from pyrec.tables.embedding import embed_file

    counts = embed_file(
        arguments.articles,
        arguments.output,
        model_dir=arguments.model_dir,
        id_column=arguments.id_column,
        text_columns=arguments.text_columns,
        progress=arguments.progress,
        columns=arguments.article_columns,
        status_column=arguments.status_column,
        announce=say,
    )
    say(f"Wrote {arguments.output}: {counts.encoded:,} articles encoded, {counts.reused:,} reused.")
