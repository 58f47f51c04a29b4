"""A server, and wrk's load on it."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bench.helpers.measure import Record, WrongResult

# Requests are formatted before the clock starts, so that wrk takes little of the CPU.
_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = body == "null" and wrk.format("GET") or wrk.format("POST", nil, nil, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(run, latency)
  local e = run.errors
  print(run.requests, run.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""
_PACING = "function delay() return math.floor(-%f * math.log(1 - math.random()) + 0.5) end"


class Load(NamedTuple):
    path: str
    bodies: list[Any]
    slates: int = 1


class Server(NamedTuple):
    pid: int
    port: int
    model: Path

    def cpu_seconds(self) -> float:
        """Of this process alone, so without any shards. Other work on the machine sways it less than a rate."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def post(port: int, path: str, body: Any) -> Any:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
        reply = connection.getresponse()
        if reply.status != 200:
            raise WrongResult(f"{path} answered {reply.status}: {reply.read()!r}")
        return json.load(reply)


def serving(model: Path, shards: int, *options: str) -> AbstractContextManager[Server]:
    """A server that has a copy of the model."""
    copy = Path(shutil.copy(model, tempfile.mkdtemp(dir=model.parent)))
    sharding = ["--shards", str(shards)] if shards else []
    return running(["pyrec.run", "serve", "--model", str(copy), "--port", "0", *sharding, *options], copy)


@contextmanager
def running(arguments: list[str], model: Path) -> Iterator[Server]:
    line = [sys.executable, "-m", *arguments]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env={**os.environ, "PYREC_TOKEN": ""}) as server:
        try:
            announcement = next((text for text in server.stdout or () if text.startswith("Serving")), None)
            if announcement is None:
                raise WrongResult("the server did not start")
            yield Server(server.pid, int(announcement.rpartition(":")[2]), model)
        finally:
            server.terminate()


@contextmanager
def repeating(port: int, path: str, bodies: Iterable[Any], pause: float = 0) -> Iterator[list[Any]]:
    """Posts the bodies one after another meanwhile. Yields the replies so far."""
    stop, replies = threading.Event(), []

    def repeat() -> None:
        for body in bodies:
            replies.append(post(port, path, body))
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(repeat)
        try:
            yield replies
        finally:
            stop.set()
        job.result()


@contextmanager
def loading(server: Server, load: Load, connections: int, rate: float | None = None) -> Iterator[Record]:
    """Runs wrk meanwhile, flat out or at random moments, `rate` a second. The record is filled afterwards."""
    record: Record = {}
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "load.lua")).write_text(
            _SCRIPT + (_PACING % (1000 * connections / rate) if rate else "")
        )
        (bodies := Path(folder, "bodies")).write_text("".join(json.dumps(body) + "\n" for body in load.bodies))
        line = ["wrk", "-t1", f"-c{connections}", "-d1h", "--timeout", "30s", "-s", str(script)]
        line += [f"http://127.0.0.1:{server.port}{load.path}", "--", str(bodies)]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as wrk:
            cpu_before = server.cpu_seconds()
            try:
                yield record
            finally:
                wrk.send_signal(signal.SIGINT)
            output = wrk.communicate()[0]
    requests, microseconds, p50, p99, errors = map(float, output.splitlines()[-1].split())
    if errors:
        raise WrongResult(f"{errors:.0f} requests to {load.path} failed")
    record |= {"requests": requests / microseconds * 1e6, "p50": p50 / 1000, "p99": p99 / 1000}
    record["slates"] = record["requests"] * load.slates
    record["cpu"] = (server.cpu_seconds() - cpu_before) / max(requests, 1) * 1e6
