"""The command line: parses, calls and prints. pyrec/commands has the commands."""

import argparse
import sys
from collections.abc import Sequence

from pyrec.base.cores import blas_within_quota
from pyrec.commands import backup, build, contest, embed, evaluate, export, graph, gym, import_log, replay, serve, sync

__all__ = ["main"]

# What bad input, a missing file or a broken environment raises. Anything else is a bug, and keeps its traceback.
_REPORTED_ERRORS = (ValueError, TypeError, OSError, ImportError, RuntimeError, MemoryError)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        with blas_within_quota():
            arguments.run(arguments)
    except KeyboardInterrupt as interrupt:
        print("pyrec: interrupted", file=sys.stderr)
        return getattr(interrupt, "exit_status", 130)
    except _REPORTED_ERRORS as error:
        print(f"pyrec: error: {_explain(error)}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pyrec", description="An online recommender, in Python or over HTTP.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, add_arguments, run in (
        ("build", build.build_arguments, build.build),
        ("replay", replay.replay_arguments, replay.replay),
        ("serve", serve.serve_arguments, serve.serve),
        ("sync", sync.sync_arguments, sync.sync),
        ("import", import_log.import_arguments, import_log.import_log),
        ("backup", backup.backup_arguments, backup.backup),
        ("evaluate", evaluate.evaluate_arguments, evaluate.evaluate),
        ("embed", embed.embed_arguments, embed.embed),
        ("export", export.export_arguments, export.export),
        ("gym", gym.gym_arguments, gym.gym),
        ("graph", graph.graph_arguments, graph.graph),
        ("label", graph.label_arguments, graph.label),
        ("train", contest.train_arguments, contest.train),
        ("test", contest.test_arguments, contest.test),
        ("report", contest.report_arguments, contest.report),
    ):
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        add_arguments(command)
        command.add_argument("--no-progress", dest="progress", action="store_false", help="show no progress bars")
        command.set_defaults(run=run)
    return parser


def _explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    return str(error)


if __name__ == "__main__":
    sys.exit(main())
