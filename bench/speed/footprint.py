"""Building and loading an index. Memory is read in a process that does nothing else."""

import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.helpers.machine import resident_bytes
from bench.helpers.measure import Record
from bench.helpers.peers import Peer
from pyrec import Recommender
from pyrec.base.extras import require


def timed_build(build: Callable[[], Any], threads: int) -> tuple[Any, Record]:
    with require("threadpoolctl", "bench").threadpool_limits(threads):
        start, cpu_start = time.perf_counter(), time.process_time()
        index = build()
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return index, {"build_seconds": seconds, "build_cpu_seconds": cpu_seconds, "build_threads": threads}


def build_pyrec(vectors_file: Path, model_file: Path, threads: int) -> Record:
    importlib.import_module("hnswlib")  # so that its import counts for neither time nor memory
    vectors = np.load(vectors_file)
    before = resident_bytes()
    rec, times = timed_build(lambda: Recommender(vectors), threads)
    built_bytes = resident_bytes() - before
    rec.save(model_file)
    return times | {"bytes_an_item_as_built": built_bytes / len(vectors)}


def load(peer: type[Peer] | None, path: Path, n_items: int, dimension: int) -> Record:
    """Load a peer's index or, for None, pyrec's model, from the page cache."""
    if peer:
        peer.library()
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass
    before = resident_bytes()
    start = time.perf_counter()
    index = peer.load(path, dimension) if peer else Recommender.load(path)
    seconds = time.perf_counter() - start
    grown = resident_bytes() - before
    del index
    return {
        "load_seconds": seconds,
        "bytes_an_item": grown / n_items,
        "file_bytes_an_item": path.stat().st_size / n_items,
    }
