"""From the figures: the ratios, and any wrong answers."""

from collections.abc import Iterator

from bench.helpers.measure import Record, time_at
from bench.helpers.peers import Exact, Hnswlib
from bench.speed.study import TARGETS


def default_row(results: Record) -> Record:
    return next(row for row in results["pyrec"] if row["default"])


def fastest(rows: list[Record], recall: float) -> Record | None:
    return min((row for row in rows if row["recall"] >= recall), key=lambda row: row["step"]["mean"], default=None)


def ratios(results: Record) -> list[Record]:
    return [*_step_ratios(results), *_other_ratios(results)]


def _ratio(measure: str, value: float, basis: str) -> Record:
    return {"measure": measure, "ratio": value, "basis": basis}


def matched(results: Record, peer: Record) -> float | None:
    """How many times as long as pyrec's the peer's step takes, with pyrec's effort set for the peer's recall."""
    own = time_at([(row["recall"], row["step"]["mean"]) for row in results["pyrec"]], peer["recall"])
    return peer["step"]["mean"] / own if own else None


def _step_ratios(results: Record) -> Iterator[Record]:
    low, high = TARGETS
    own, peers = default_row(results), results["peers"]
    for name, rows, recall in [
        ("fastest peer", peers, low),
        (Hnswlib.name, [row for row in peers if row["system"] == Hnswlib.name], low),
        ("fastest peer", peers, high),
    ]:
        if (peer := fastest(rows, recall)) and (gain := matched(results, peer)):
            basis = f"{peer['system']} and pyrec, both at {peer['recall']:.3f}"
            yield _ratio(f"Mean step, recall ≥ {recall:.2f}: {name} / pyrec", gain, basis)
    if peer := fastest(peers, low):
        basis = f"pyrec {own['setting']} at {own['recall']:.3f}; {peer['system']} at {peer['recall']:.3f}"
        tail = own["step"]["p99"] / peer["step"]["median"]
        yield _ratio("pyrec's p99 step / fastest peer's median", tail, basis)


def _other_ratios(results: Record) -> Iterator[Record]:
    one, two = results["batches"]
    basis = f"slates {one['slate'] / two['slate']:.2f}, updates {one['update'] / two['update']:.2f}"
    yield _ratio("Batch step: one thread / two", one["step"] / two["step"], basis)
    share = one["step"] / default_row(results)["step"]["mean"]
    yield _ratio("Batch step on one thread / single calls", share, "the same users")
    own, *peers = results["footprints"]
    if sizes := [row["bytes_an_item"] for row in peers if row["system"] == Hnswlib.name]:
        share = own["bytes_an_item"] / min(sizes)
        yield _ratio("Resident memory for an item: pyrec / hnswlib", share, "both as loaded")
    yield _ratio("pyrec's build / load", own["build_seconds"] / own["load_seconds"], "a cached file")


def faults(results: Record, check_recall: bool) -> Iterator[str]:
    """What no machine excuses. With `check_recall`, also a system that misses the lower recall."""
    if results["exact_recall"] != 1:
        yield f"pyrec with exact=True has recall {results['exact_recall']:.3f}"
    for row in results["peers"]:
        if row["system"] == Exact.name and row["recall"] != 1:
            yield f"{Exact.name} has recall {row['recall']:.3f}"
    for row in results["levels"]:
        if not row["same_slates"]:
            yield f"SIMD level {row['level']} gives other slates than {results['levels'][0]['level']}"
    for row in results["batches"]:
        if not row["same_slates"]:
            yield f"batch calls on {row['threads']} thread(s) give other slates than single calls"
    if check_recall:
        rows = [default_row(results), *results["peers"]]
        for system in sorted({row["system"] for row in rows}):
            if (best := max(row["recall"] for row in rows if row["system"] == system)) < TARGETS[0]:
                yield f"{system} reaches only recall {best:.3f}"
