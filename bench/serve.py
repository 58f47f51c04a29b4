"""Requests a second and latency of `pyrec serve`, under wrk on loopback."""

import argparse
import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import command, machine
from bench.measure import Record, WrongResult
from pyrec import Recommender
from pyrec.text.encoder import DIMENSION

BATCH, CONNECTIONS, STEPS = 100, 32, 20
EMPTY, SINGLE, MANY = "empty route", "/recommend", f"/recommend/batch of {BATCH}"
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


class Load(NamedTuple):
    path: str
    bodies: list[Any]
    slates: int = 1
    beside: tuple[str, Any] | None = None  # a request that is repeated meanwhile


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Of this process alone, so without any shards. Other work on the machine sways it less than a rate."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def post(port: int, path: str, body: Any) -> Any:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", path, json.dumps(body))
        reply = connection.getresponse()
        if reply.status != 200:
            raise WrongResult(f"{path} answered {reply.status}: {reply.read()!r}")
        return json.load(reply)


@contextmanager
def serving(model: Path, shards: int) -> Iterator[Server]:
    """A server that has a copy of the model."""
    copy = shutil.copy(model, model.with_name(f"{shards}.pyrec"))
    line = [sys.executable, "-m", "pyrec.run", "serve", "--model", str(copy), "--port", "0"]
    line += ["--shards", str(shards)] if shards else []
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env={**os.environ, "PYREC_TOKEN": ""}) as server:
        try:
            announcement = next((text for text in server.stdout or () if text.startswith("Serving")), None)
            if announcement is None:
                raise WrongResult("the server did not start")
            yield Server(server.pid, int(announcement.rpartition(":")[2]))
        finally:
            server.terminate()


@contextmanager
def repeating(port: int, request: tuple[str, Any] | None) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while request and not stop.is_set():
            post(port, *request)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        job.result()


def run_wrk(server: Server, load: Load, seconds: int, folder: Path) -> Record:
    (script := folder / "load.lua").write_text(_SCRIPT)
    (bodies := folder / "bodies").write_text("".join(json.dumps(body) + "\n" for body in load.bodies))
    line = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "30s", "-s", str(script)]
    port, cpu_before = server.port, server.cpu_seconds()
    with repeating(port, load.beside):
        output = subprocess.check_output([*line, f"http://127.0.0.1:{port}{load.path}", "--", str(bodies)], text=True)
        cpu_seconds = server.cpu_seconds() - cpu_before
    requests, microseconds, p50, p99, errors = map(float, output.splitlines()[-1].split())
    if errors:
        raise WrongResult(f"{errors:.0f} requests to {load.path} failed")
    rate = requests / microseconds * 1e6
    cpu = cpu_seconds / max(requests, 1) * 1e6
    return {"cpu": cpu, "requests": rate, "slates": rate * load.slates, "p50": p50 / 1000, "p99": p99 / 1000}


def train(rec: Recommender, n_users: int, seed: int) -> list[Record]:
    """Give each user a history and some steps, half of them clicked. Returns a further event for each."""
    random, users = np.random.default_rng(seed), np.arange(n_users)
    for user in range(n_users):
        rec.add_user(user, random.choice(rec.n_items, 3, replace=False))
    for _ in range(STEPS):
        slates = rec.recommend_many(users)
        rec.update_many(users, slates, np.where(random.random(n_users) < 0.5, slates[:, 0], -1))
    shown = rec.recommend_many(users).tolist()
    order = random.permutation(n_users).tolist()
    return [{"user_id": user, "slate": shown[user], "clicked": shown[user][0] if user % 2 else None} for user in order]


def measure(arguments: argparse.Namespace) -> None:
    if not shutil.which("wrk"):
        raise OSError("the load generator wrk is missing; on Debian: apt-get install wrk")
    command.fill_sizes(arguments, users=(2000, BATCH), seconds=(1, 1), rounds=(15, 1))
    results: Record = {"machine": machine.describe(["starlette", "uvicorn", "ray"]), "rows": []}
    rec = Recommender(command.catalogue(arguments), seed=arguments.seed)
    events = train(rec, arguments.users, arguments.seed)
    users = [event["user_id"] for event in events]
    starts = range(0, len(users) - BATCH + 1, BATCH)
    single = Load("/recommend", [{"user_id": user} for user in users])
    reads = {
        EMPTY: Load("/ping", [None], 0),
        SINGLE: single,
        MANY: Load("/recommend/batch", [{"user_ids": users[at : at + BATCH]} for at in starts], BATCH),
    }
    busy = {"/recommend beside refits": single._replace(beside=("/refit", {}))}
    if rec.dimension == DIMENSION:
        texts = [{"item_id": f"new-{n}", "text": f"Rates rise for the {n}th time, and markets fall"} for n in range(50)]
        busy["/recommend beside encoding"] = single._replace(beside=("/items", {"items": texts}))
    writes = {"/feedback": Load("/feedback", events)}

    with tempfile.TemporaryDirectory() as scratch:
        rec.save(model := Path(scratch, "model.pyrec"))
        expected = rec.recommend_many(users[:BATCH]).tolist()
        for shards in arguments.shards:
            name = f"{shards} on Ray" if shards else "one process"
            command.progress(name)
            with serving(model, shards) as server:
                if post(server.port, "/recommend/batch", {"user_ids": users[:BATCH]})["slates"] != expected:
                    raise WrongResult(f"the slates of {name} differ from the class's")
                stages = [(reads, arguments.rounds), *([] if shards or arguments.quick else [(busy, 1)]), (writes, 1)]
                for loads, rounds in stages:
                    runs: dict[str, list[Record]] = {label: [] for label in loads if not (shards and label == EMPTY)}
                    for _ in range(rounds):  # in turns, so that a busy spell falls on all alike
                        for label in runs:
                            runs[label].append(run_wrk(server, loads[label], arguments.seconds, Path(scratch)))
                    for label, own in runs.items():
                        medians = {key: statistics.median(run[key] for run in own) for key in own[0]}
                        results["rows"].append({"shards": name, "load": label, **medians, "runs": own})
    title = f"{rec.n_items:,} items ({command.source(arguments)}), {len(users):,} users, {CONNECTIONS} connections"
    command.publish(arguments.output, "serve", results, [report(title, results["rows"])])


def _by_round(row: Record, base: Record, key: str) -> list[float]:
    """Ratios of runs that were neighbours in time, since the machine's speed drifts from round to round."""
    return [run[key] / other[key] for run, other in zip(row["runs"], base["runs"], strict=True)]


def report(title: str, rows: list[Record]) -> str:
    columns = {"requests": "Requests/s", "slates": "Slates/s", "p50": "p50, ms", "p99": "p99, ms", "cpu": "CPU, µs"}
    cells = [[row["shards"], row["load"], *(command.number(row[key]) for key in columns)] for row in rows]
    notes = ["CPU is the HTTP process's, for a request; it includes any refits and encoding, and no shards."]
    if own := {row["load"]: row for row in rows if row["shards"] == "one process"}:
        shares, gains = _by_round(own[SINGLE], own[EMPTY], "requests"), _by_round(own[MANY], own[SINGLE], "slates")
        share, gain = statistics.median(shares), statistics.median(gains)
        notes += [
            f"/recommend has {share:.0%} of the empty route's rate, from {min(shares):.0%} to {max(shares):.0%} in "
            f"single rounds: 70% is {'met' if share >= 0.7 else 'missed'}.",
            f"Batches give {gain:.1f} times the slates a second: 10 is {'met' if gain >= 10 else 'missed'}.",
        ]
    return command.table(title, ["Shards", "Load", *columns.values()], cells, *notes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serve", description=__doc__)
    add = parser.add_argument
    add("vectors", type=Path, nargs="?", help="a .npy or .npz file (default: generated vectors)")
    add("--items", type=command.count_from(100), metavar="N")
    add("--users", type=command.count_from(BATCH), metavar="N")
    add("--seconds", type=command.count_from(1), metavar="N", help="of each run")
    add("--rounds", type=command.count_from(1), metavar="N", help="runs of each kind of read; the median counts")
    add("--shards", type=command.count_from(0), nargs="+", default=[0, 1, 2], metavar="N", help="0 is without Ray")
    add("--seed", type=command.count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    command.run(parser, measure)


if __name__ == "__main__":
    main()
