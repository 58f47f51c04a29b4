"""Building and loading an index. Each function is meant to run in a process of its own."""

import importlib
import time
from pathlib import Path

import numpy as np

from bench.machine import resident_bytes
from bench.measure import Record
from bench.speed.peers import Peer
from pyrec import Recommender
from pyrec.extras import require


def build_pyrec(vectors_file: Path, model_file: Path, threads: int) -> Record:
    importlib.import_module("hnswlib")  # so that its import counts for neither time nor memory
    vectors = np.load(vectors_file)
    before = resident_bytes()
    with require("threadpoolctl", "bench").threadpool_limits(threads):
        start = time.perf_counter()
        rec = Recommender(vectors)
        seconds = time.perf_counter() - start
    built_bytes = resident_bytes() - before
    rec.save(model_file)
    return {"build_seconds": seconds, "build_threads": threads, "bytes_an_item_as_built": built_bytes / len(vectors)}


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
