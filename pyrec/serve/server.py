"""The life of the serving process: check, lock, restore, listen, drain and save."""

import asyncio
import gc
import ipaddress
import logging
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import uvicorn
import uvloop

from pyrec.base.files import check_writable, sync_folder
from pyrec.recommender import Recommender
from pyrec.serve import layout
from pyrec.serve.app import create_app
from pyrec.serve.connection import Connection, keep_checking
from pyrec.serve.errors import Unavailable
from pyrec.serve.feed import Feed
from pyrec.serve.log_files import LogFiles
from pyrec.serve.part import Part, Schedule
from pyrec.serve.router import Router
from pyrec.serve.shards import connect, ray_parts
from pyrec.serve.slate_log import SlateLog
from pyrec.serve.state import State
from pyrec.serve.sweeping import keep_sweeping, sweep
from pyrec.serve.tokens import FULL_VARIABLE, Tokens
from pyrec.text.encoder_files import locate
from pyrec.text.record import KEY, files_for

MAX_CONNECTIONS = 10_000
OPEN_FILES = 65_536  # the usual 1,024 would let connections leave none for the journal
DRAIN_SECONDS = 20


def serve(
    model: Path,
    *,
    host: str,
    port: int,
    schedule: Schedule,
    settings: dict[str, float],
    expire_after: float | None,
    log_files: LogFiles | None,
    shards: int | None,
    ray_address: str | None,
    encoder_dir: Path | None,
    timezone: str | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until SIGTERM or SIGINT."""
    tokens = Tokens()
    if not tokens and not is_loopback(host):
        raise ValueError(f"listening on {host!r} needs a token: set {FULL_VARIABLE}, or leave out --host for loopback")
    model = model.resolve(strict=True)
    check_writable(model)
    # A mistyped folder or another encoder than the catalogue's is refused now, and not at the first text.
    if encoder_dir:
        files_for(Recommender.load(model).metadata.get(KEY), encoder_dir)
    else:
        locate(None)
    logging.basicConfig(format="pyrec: %(message)s")
    sys.setswitchinterval(0.0005)  # how long a background thread's Python can keep a slate waiting
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
    with ExitStack() as stack:
        # A first start makes its folder last, so that a mistake leaves nothing behind.
        if is_first := not layout.state_folder(model).exists():
            State(layout.Place(model, 0, layout.HASHES))  # refuses a file that cannot be served
        else:
            stack.enter_context(_claim(model))
        listener = stack.enter_context(_bind(host, port))
        if log_files:
            log_files.open()
            stack.callback(log_files.close)
        ray = stack.enter_context(connect(ray_address, shards)) if shards else None
        if is_first:
            stack.enter_context(_claim(model))
        if shards:
            places, parts = ray_parts(ray, model, shards, schedule, settings)
        else:
            places = layout.arrange(model, 1)
            parts = [Part(place, schedule, settings) for place in places]
        router = Router(places, parts, expire_after, timezone)
        log = SlateLog(log_files, schedule.join_window, router.are_erased) if log_files else None
        config = uvicorn.Config(
            create_app(router, Feed(router, settings.get("holdout", 0), log), tokens, encoder_dir),
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        uvloop.run(_run(_Server(config, router), router, log, listener, lambda: announce(f"Serving {model} at {url}")))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, router: Router) -> None:
        super().__init__(config)
        self._router = router

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A request for a refit would take all the time that there is to drain."""
        await asyncio.gather(self._router.stop_refits(), super().shutdown(sockets))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _claim(model: Path) -> IO[bytes]:
    """Lock the model's folder against other servers, making it if need be."""
    folder = layout.state_folder(model)
    folder.mkdir(0o700, exist_ok=True)
    sync_folder(folder.parent)
    return layout.lock(folder / "lock", model)


def _bind(host: str, port: int) -> socket.socket:
    """Before the slow restore, so that a port in use is reported at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise OSError(f"cannot listen on {host} port {port}: {error.strerror}") from None


async def _run(
    server: uvicorn.Server, router: Router, log: SlateLog | None, listener: socket.socket, announce: Callable[[], None]
) -> None:
    # uvicorn raises the signal again after it has drained, and the default handler would skip the save.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    await router.start()
    gc.freeze()
    announce()
    jobs = [
        keep_checking(server.server_state.connections),
        *([log.keep_writing(), keep_sweeping(router, log)] if log else []),
    ]
    tasks = list(map(asyncio.create_task, jobs))
    await server.serve([listener])
    for task in tasks:
        task.cancel()
    if log:
        await log.write()
        with suppress(TimeoutError):  # the next start goes on with it
            await asyncio.wait_for(sweep(router, log), DRAIN_SECONDS)
    try:
        await router.close()
    except Unavailable as error:
        logging.getLogger("pyrec.serve").warning("%s; its journal keeps every acknowledged write", error)
