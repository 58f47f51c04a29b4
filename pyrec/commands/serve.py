"""`pyrec serve`."""

import argparse
import math

from pyrec.base.extras import require
from pyrec.commands.options import encoder_argument, integer_from, path, say, timezone_argument

MAX_SHARDS = 1024
LONGEST_GAP = 1e9  # seconds that the engine takes


def serve_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", type=path, required=True, metavar="FILE", help="the model, which snapshots replace")
    add("--port", type=integer_from(0), default=8000, metavar="N", help="0 takes a free one (default: %(default)s)")
    add("--host", default="127.0.0.1", metavar="H", help="any but loopback needs PYREC_TOKEN (default: %(default)s)")
    add("--snapshot-every", type=seconds, default=300, metavar="S", help="seconds, or 0 (default: %(default)s)")
    add("--refit-every", type=seconds, default=900, metavar="S", help="seconds, or 0 (default: %(default)s)")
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
    add("--holdout", type=float, default=0, metavar="SHARE", help='of readers who get the "most read" box')
    add("--log", type=path, metavar="FILE", help="draw slates at random, and write them to this .jsonl file")
    add("--log-size", type=integer_from(1), default=2**28, metavar="BYTES", help="of a file (default: 256 MiB)")
    add("--log-keep", type=integer_from(1), metavar="N", help="full files, past which the oldest go (default: all)")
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
    settings = {"session_gap": min(arguments.session_gap, LONGEST_GAP), "holdout": arguments.holdout}
    if arguments.exploration is not None:
        if not 0 <= arguments.exploration <= 100:
            raise ValueError(f"--exploration must be from 0 to 100, got {arguments.exploration}")
        settings["exploration"] = arguments.exploration
    for module in ("cryptography", "httptools", "prometheus_client", "pydantic", "starlette", "uvicorn", "uvloop"):
        require(module, "serve")
    from pyrec.serve import server
    from pyrec.serve.log_files import LogFiles
    from pyrec.serve.part import Schedule

    server.serve(
        arguments.model,
        host=arguments.host,
        port=arguments.port,
        schedule=Schedule(arguments.snapshot_every, arguments.refit_every, arguments.join_window),
        settings=settings,
        expire_after=arguments.expire_after,
        log_files=LogFiles(arguments.log, arguments.log_size, arguments.log_keep) if arguments.log else None,
        shards=arguments.shards,
        ray_address=arguments.ray_address,
        encoder_dir=arguments.model_dir,
        timezone=arguments.timezone,
        announce=say,
    )
