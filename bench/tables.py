"""How long `read_log` takes on made-up logs of each form, at two sizes, to show that it grows linearly."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.helpers import command
from bench.helpers.machine import describe, in_fresh_process, peak_resident_bytes
from bench.helpers.measure import WrongResult
from pyrec.tables import read_log

N_ITEMS, GROUP = 50_000, 5  # a group is a slate, or a session
START = 1_712_000_000


def clicks(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    users = rng.integers(n_rows // 20, size=n_rows // GROUP).repeat(GROUP)
    items = (rng.integers(N_ITEMS, size=n_rows // GROUP).repeat(GROUP) + np.arange(n_rows)) % N_ITEMS
    return pd.DataFrame({"user_id": users, "item_id": items, "timestamp": START + np.arange(n_rows)})


def dated(log: pd.DataFrame) -> pd.DataFrame:
    return log.assign(timestamp=np.datetime_as_string(log["timestamp"].to_numpy().astype("M8[s]"), timezone="UTC"))


def analytics(log: pd.DataFrame) -> pd.DataFrame:
    """Anonymous readers, addresses with tracking parameters, and a kind of event under an unusual name."""
    rows = np.arange(len(log))
    pages: Any = "https://news.example/" + log["item_id"].astype(str) + np.where(rows % 3, "", "/?utm_source=letter")
    readers = log["user_id"].astype(str).where(log["user_id"] % 2 == 0, "NULL")
    return log.assign(
        user_id=readers, session_id=rows // GROUP, item_id=pages, what=np.where(rows % GROUP, "scroll", "read")
    )


def impressions(log: pd.DataFrame) -> pd.DataFrame:
    return log.assign(timestamp=log["timestamp"] // GROUP * GROUP, clicked=(log.index % GROUP == 0).astype(int))


def write_sessions(log: pd.DataFrame, path: Path) -> None:
    with path.open("w") as file:
        for group in log.to_numpy().reshape(-1, GROUP, 3):
            events = ",".join(f'{{"aid":{item},"ts":{moment}}}' for _, item, moment in group.tolist())
            file.write(f'{{"session":{group[0, 0]},"events":[{events}]}}\n')


# Each form's writer, and how many of its rows there are to a click.
FORMS: dict[str, tuple[Callable[[pd.DataFrame, Path], object], int]] = {
    "clicks.csv": (lambda log, path: log.to_csv(path, index=False), 1),
    "dates.csv": (lambda log, path: dated(log).to_csv(path, index=False), 1),
    "analytics.csv": (lambda log, path: analytics(log).to_csv(path, index=False), GROUP),
    "impressions.csv": (lambda log, path: impressions(log).to_csv(path, index=False), GROUP),
    "clicks.parquet": (
        lambda log, path: log.assign(timestamp=pd.to_datetime(log["timestamp"], unit="s", utc=True)).to_parquet(path),
        1,
    ),
    "clicks.jsonl": (lambda log, path: log.to_json(path, orient="records", lines=True), 1),
    "sessions.jsonl": (write_sessions, 1),
}


def write(path: Path, n_rows: int) -> None:
    FORMS[path.name][0](clicks(n_rows), path)


def read(path: Path, n_rows: int) -> tuple[float, float]:
    """Seconds, and the most gigabytes that the process has held."""
    started = time.perf_counter()
    log = read_log(path, None)
    seconds, peak = time.perf_counter() - started, peak_resident_bytes() / 2**30
    if sum(len(event.clicks) for event in log.events) * FORMS[path.name][1] != n_rows or len(log.item_ids) > N_ITEMS:
        raise WrongResult(f"{path.name} was misread")
    return seconds, peak


def measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, rows=(10_000_000, 5000))
    sizes = [arguments.rows // 100 * 100 // part for part in (10, 1)][arguments.quick :]
    results: dict[str, Any] = {"machine": describe(), "rows": sizes, "forms": {}}
    for name in arguments.forms:
        command.progress(name)
        for n_rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                in_fresh_process(write, path := Path(folder, name), n_rows)
                results["forms"].setdefault(name, []).append(in_fresh_process(read, path, n_rows))
    header = ["Log", *(f"Seconds for {n_rows:,} rows" for n_rows in sizes), "Most memory, GiB"]
    rows = [
        [name, *(command.number(seconds) for seconds, _ in runs), command.number(runs[-1][1])]
        for name, runs in results["forms"].items()
    ]
    command.publish(arguments.output, "tables", results, [command.table("Reading made-up logs", header, rows)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=command.count_from(1000), metavar="N", help="default: 10,000,000")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS), metavar="NAME")
    command.add_output_options(parser)
    command.run(parser, measure)
