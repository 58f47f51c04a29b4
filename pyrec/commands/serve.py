"""`pyrec serve`."""

import argparse
import math
import os

from pyrec.base.extras import require
from pyrec.commands.options import encoder_argument, integer_from, path, say, timezone_argument

MAX_SHARDS = 1024
LONGEST_GAP = 1e9  # seconds that the engine takes


def serve_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", type=path, required=True, metavar="FILE", help="the model, which snapshots replace")
    add("--port", type=integer_from(0), default=8000, metavar="N", help="0 takes a free one (default: %(default)s)")
    add("--host", default="127.0.0.1", metavar="H", help="any but loopback needs PYREC_TOKEN (default: %(default)s)")
    growing = "seconds, or 0 for never (default: {}, and more as the model grows)"
    add("--snapshot-every", type=seconds, metavar="S", help=growing.format(300))
    add("--refit-every", type=seconds, metavar="S", help=growing.format(900))
    add(
        "--join-window",
        type=seconds,
        default=300,
        metavar="S",
        help="seconds that a view waits for a click (default: %(default)s)",
    )
    add(
        "--session-gap",
        type=seconds,
        default=1800,
        metavar="S",
        help="idle seconds that end a session, or 0 (default: %(default)s)",
    )
    add("--exploration", type=float, metavar="X", help="from 0, which is greedy, to 100 (default: the model's)")
    add("--expire-after", type=seconds, metavar="S", help="remove the items that are older than so many seconds")
    add(
        "--forget-after",
        type=seconds,
        metavar="S",
        help="forget any reader who is idle for so many seconds, or 0 for nobody "
        "(default: only those with no click, history or block, after 30 days)",
    )
    add(
        "--journal",
        default=os.getenv("PYREC_JOURNAL") or None,
        metavar="URL",
        help="redis://HOST:PORT, which replicas share (default: PYREC_JOURNAL, or else files beside the model)",
    )
    add(
        "--journal-keep",
        type=seconds,
        default=86400,
        metavar="S",
        help="seconds for which a stopped replica or a backup can still catch up (default: %(default)s)",
    )
    add("--holdout", type=float, default=0, metavar="SHARE", help='give this share of readers the "most read" list')
    add("--log", type=path, metavar="FILE", help="draw slates at random, and write them to this .jsonl file")
    add(
        "--log-size",
        type=integer_from(1),
        default=2**28,
        metavar="BYTES",
        help="rotate the log at this size (default: 256 MiB)",
    )
    add("--log-keep", type=integer_from(1), metavar="N", help="rotated log files to keep (default: all)")
    add("--shards", type=integer_from(1), metavar="N", help="divide the users among this many Ray actors")
    add("--ray-address", metavar="A", help="a Ray cluster for the shards (default: start a local Ray)")
    timezone_argument(command)
    encoder_argument(command)


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be 0 or more seconds, got {text}")
    return float(text)


def serve(arguments: argparse.Namespace) -> None:
    """Serve slates and take feedback over HTTP."""
    if arguments.port > 65535:
        raise ValueError(f"--port must be at most 65535, got {arguments.port}")
    if arguments.ray_address is not None and not arguments.shards:
        raise ValueError("--ray-address needs --shards")
    if (arguments.shards or 0) > MAX_SHARDS:
        raise ValueError(f"--shards must be at most {MAX_SHARDS}, got {arguments.shards}")
    if not 0 <= arguments.holdout < 1:
        raise ValueError(f"--holdout must be a share, at least 0 and below 1, such as 0.05; got {arguments.holdout}")
    if not 0 <= (arguments.exploration or 0) <= 100:
        raise ValueError(f"--exploration must be from 0 to 100, got {arguments.exploration}")
    if is_replica := arguments.journal not in (None, "file"):
        if not arguments.journal.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("--journal must be like redis://HOST:PORT, or the word file")
        if arguments.shards:
            raise ValueError("--journal in Redis and --shards do not go together: each replica holds the whole model")
        if arguments.journal_keep < 1:
            raise ValueError(f"--journal-keep must be at least 1 second, got {arguments.journal_keep}")
    for module in ("cryptography", "httptools", "msgspec", "prometheus_client", "redis", "uvloop"):
        require(module, "serve")
    from pyrec.serve import server
    from pyrec.serve.experiment.log_files import LogFiles
    from pyrec.serve.settings import Retention, Schedule, Settings, Stream

    settings = Settings(
        Schedule(arguments.snapshot_every, arguments.refit_every, arguments.join_window),
        holdout=arguments.holdout,
        session_gap=min(arguments.session_gap, LONGEST_GAP),
        exploration=arguments.exploration,
        stream=Stream(arguments.journal, min(arguments.journal_keep, LONGEST_GAP)) if is_replica else None,
        leaves_stream=arguments.journal == "file",
    )
    retention = Retention(arguments.expire_after, arguments.forget_after)
    service = server.Service(
        arguments.model,
        arguments.host,
        arguments.port,
        settings,
        retention._replace(visitors=None) if arguments.forget_after == 0 else retention,
        LogFiles(arguments.log, arguments.log_size, arguments.log_keep) if arguments.log else None,
        arguments.shards,
        arguments.ray_address,
        arguments.model_dir,
        arguments.timezone,
    )
    server.serve(service, say)
