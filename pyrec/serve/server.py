"""The life of the serving process: check, lock, restore, listen, drain and save."""

import asyncio
import gc
import ipaddress
import logging
import resource
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import uvloop

from pyrec.base.files import check_writable, sync_folder
from pyrec.recommender import Recommender
from pyrec.serve.cluster import jobs
from pyrec.serve.cluster.feed import Feed
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.cluster.partition import Partition
from pyrec.serve.cluster.router import Router
from pyrec.serve.cluster.shards import connect, remote_partitions
from pyrec.serve.errors import Refusal, Unavailable
from pyrec.serve.experiment.log_files import LogFiles
from pyrec.serve.experiment.slate_log import SlateLog
from pyrec.serve.hashes import HASHES
from pyrec.serve.http.app import App
from pyrec.serve.http.auth import FULL_VARIABLE, Tokens
from pyrec.serve.http.connection import Listener
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.routes.dashboard import DashboardRoutes
from pyrec.serve.http.routes.events import EventRoutes
from pyrec.serve.http.routes.items import ItemRoutes
from pyrec.serve.http.routes.slates import SlateRoutes
from pyrec.serve.http.routes.upkeep import UpkeepRoutes
from pyrec.serve.http.routes.users import UserRoutes
from pyrec.serve.http.slate_tokens import SlateTokens
from pyrec.serve.http.texts import Texts
from pyrec.serve.messages import RecordReading
from pyrec.serve.settings import Retention, Settings
from pyrec.serve.storage import earlier_formats, layout
from pyrec.serve.storage.snapshot_file import Snapshot
from pyrec.text.encoder_files import locate
from pyrec.text.record import KEY, files_for

OPEN_FILES = 65_536  # the usual 1,024 would let connections leave none for the journal
DRAIN_SECONDS = 20
_log = logging.getLogger("pyrec.serve")


class Service(NamedTuple):
    """All that `pyrec serve` was asked for."""

    model: Path
    host: str
    port: int
    settings: Settings
    retention: Retention
    log_files: LogFiles | None
    shards: int | None
    ray_address: str | None
    encoder_dir: Path | None
    timezone: str | None


def serve(service: Service, announce: Callable[[str], None]) -> None:
    """Serve until SIGTERM or SIGINT."""
    tokens, host = Tokens(), service.host
    if not tokens and not is_loopback(host):
        raise ValueError(f"listening on {host!r} needs a token: set {FULL_VARIABLE}, or leave out --host for loopback")
    model = service.model.resolve(strict=True)
    logging.basicConfig(format="pyrec: %(message)s")
    _check(model, service)
    sys.setswitchinterval(0.0005)  # how long a background thread's Python can keep a slate waiting
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
    with ExitStack() as stack:
        # A first start makes its folder last, so that a mistake leaves nothing behind.
        if is_first := not layout.state_folder(model).exists():
            Snapshot(layout.PartitionFiles(model, 0, HASHES))  # refuses a file that cannot be served
        else:
            stack.enter_context(_claim(model))
        listening = stack.enter_context(_bind(host, service.port))
        if service.log_files:
            service.log_files.open()
            stack.callback(service.log_files.close)
        ray = stack.enter_context(connect(service.ray_address, service.shards)) if service.shards else None
        if is_first:
            stack.enter_context(_claim(model))
        partitions = _open(model, service, ray)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}"
        running = _Running(service._replace(model=model), Router(partitions))
        uvloop.run(running.run(tokens, listening, lambda: announce(f"Serving {model} at {url}")))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _check(model: Path, service: Service) -> None:
    check_writable(model)
    # A mistyped folder or another encoder than the catalogue's is refused now, and not at the first text.
    if service.encoder_dir:
        files_for(Recommender.load(model).metadata.get(KEY), service.encoder_dir)
    else:
        locate(None)
    if service.settings.stream:
        from pyrec.serve.storage.redis_journal import durability_warning

        try:
            if warning := durability_warning(service.settings.stream.url):
                _log.warning("%s", warning)
        except Unavailable as error:
            raise RuntimeError(str(error)) from None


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


def _open(model: Path, service: Service, ray: Any) -> Sequence[Partition]:
    if service.shards:
        return remote_partitions(ray, model, service.shards, service.settings)
    if len(every := layout.arrange(model, 1)) > 1 and service.settings.stream:
        raise ValueError(f"{model} has been divided into shards, and a journal in Redis serves a model in one piece")
    return [LocalPartition(files, service.settings) for files in every]


class _Running:
    def __init__(self, service: Service, router: Router) -> None:
        self._service, self._router = service, router
        window = service.settings.schedule.join_window
        self._log = SlateLog(service.log_files, window, router.are_erased) if service.log_files else None

    async def run(self, tokens: Tokens, listening: socket.socket, announce: Callable[[], None]) -> None:
        stop, router = asyncio.Event(), self._router
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await self._start()
        listener = Listener(self._app(tokens))
        tasks = [asyncio.create_task(job) for job in self._jobs()]
        for task in tasks:
            task.add_done_callback(lambda ended: None if ended.cancelled() or not ended.exception() else stop.set())
        await listener.start(listening)
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], 200)  # a full collection stops every request, and finds little
        announce()
        await stop.wait()
        # A request for a refit would take all the time that there is to drain.
        await asyncio.gather(listener.drain(DRAIN_SECONDS), router.stop_refits())
        ended = [task for task in tasks if not task.cancel()]
        await self._close()
        for task in ended:
            task.result()

    async def _start(self) -> None:
        await self._router.start()
        earlier_formats.change_file(self._service.model).unlink(missing_ok=True)  # every partition has read it
        if (zone := self._service.timezone) and zone != self._router.facts.timezone:
            try:
                await self._router.change_catalogue(RecordReading(timezone=zone))
            except Refusal as refusal:
                raise RuntimeError(f"cannot record --timezone: {refusal}") from None

    def _app(self, tokens: Tokens) -> App:
        router, log, metrics = self._router, self._log, Metrics(self._log)
        feed, texts = Feed(router, log), Texts(router, self._service.encoder_dir)
        slate_tokens = SlateTokens(router.facts.token_key)
        operations = [
            *SlateRoutes(router, feed, slate_tokens, metrics, texts).operations(),
            *EventRoutes(router, slate_tokens, log).operations(),
            *UserRoutes(router).operations(),
            *ItemRoutes(router, texts, self._service.retention.items).operations(),
            *UpkeepRoutes(router, metrics).operations(),
            *DashboardRoutes(router, feed, metrics).operations(),
        ]
        return App(operations, tokens, metrics)

    def _jobs(self) -> list[Coroutine[Any, Any, None]]:
        """If one of them fails, the server stops."""
        router, log, retention = self._router, self._log, self._service.retention
        due = [jobs.keep_forgetting(router, retention)]
        if retention.items:
            due.append(jobs.keep_expiring(router, retention.items))
        if log:
            due += [log.keep_writing(), jobs.keep_sweeping(router, log)]
        if self._service.settings.stream and isinstance(router.first, LocalPartition):
            due.append(jobs.keep_following(router.first, router, log))
        return due

    async def _close(self) -> None:
        if self._log:
            await self._log.write()
            with suppress(TimeoutError):  # the next start goes on with it
                await asyncio.wait_for(jobs.sweep(self._router, self._log), DRAIN_SECONDS)
        try:
            await self._router.close()
        except Unavailable as error:
            _log.warning("%s; its journal keeps every acknowledged write", error)
