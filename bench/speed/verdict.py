"""From the figures: the ratios that the project aims at, and any wrong answers."""

from collections.abc import Iterator

from bench.measure import Record
from bench.peers import Exact, Hnswlib, VowpalWabbit
from bench.speed.study import TARGETS


def default_row(results: Record) -> Record:
    return next(row for row in results["pyrec"] if row["default"])


def fastest(rows: list[Record], recall: float) -> Record | None:
    return min((row for row in rows if row["recall"] >= recall), key=lambda row: row["step"]["mean"], default=None)


def ratios(results: Record) -> list[Record]:
    """Each ratio is turned so that more is better, unless it has `at_most`."""
    return [*_step_ratios(results), *_other_ratios(results)]


def _ratio(measure: str, value: float, basis: str, *, valid: bool = True, **bound: float) -> Record:
    met = valid and bound.get("at_least", 0) <= value <= bound.get("at_most", value)
    return {"measure": measure, "ratio": value, "basis": basis, "met": met if bound else None} | bound


def _step_ratios(results: Record) -> Iterator[Record]:
    def against(own: Record, peer: Record) -> str:
        return f"pyrec {own['setting']} at {own['recall']:.3f}; {peer['system']} at {peer['recall']:.3f}"

    low, high = TARGETS
    own, peers = default_row(results), results["peers"]
    valid = own["recall"] >= low
    if peer := fastest(peers, low):
        basis, step = against(own, peer), own["step"]
        title = f"Mean step, recall ≥ {low:.2f}: fastest peer / pyrec"
        yield _ratio(title, peer["step"]["mean"] / step["mean"], basis, valid=valid, at_least=25)
        with_users = peer["step_with_add_user"] / own["step_with_add_user"]
        yield _ratio("The same with add_user spread over the steps", with_users, basis)
        tail = step["p99"] / peer["step"]["median"]
        yield _ratio("pyrec's p99 step / fastest peer's median", tail, basis, valid=valid, at_most=0.2)
    if peer := fastest([row for row in peers if row["system"] == Hnswlib.name], low):
        gain = peer["step"]["mean"] / own["step"]["mean"]
        yield _ratio(
            f"Mean step, recall ≥ {low:.2f}: hnswlib / pyrec", gain, against(own, peer), valid=valid, at_least=10
        )
    if peer := fastest(peers, high):
        keen = fastest(results["pyrec"], high) or results["pyrec"][-1]
        title, gain = (
            f"Mean step, recall ≥ {high:.2f}: fastest peer / pyrec",
            peer["step"]["mean"] / keen["step"]["mean"],
        )
        yield _ratio(title, gain, against(keen, peer), valid=keen["recall"] >= high, at_least=50)


def _other_ratios(results: Record) -> Iterator[Record]:
    one, two = results["batches"]
    same = one["same_slates"] and two["same_slates"]
    basis = f"slates {one['slate'] / two['slate']:.2f}, updates {one['update'] / two['update']:.2f}"
    yield _ratio("Batch step: one thread / two", one["step"] / two["step"], basis, valid=same, at_least=1.7)
    own, *peers = results["footprints"]
    if sizes := [row["bytes_an_item"] for row in peers if row["system"] == Hnswlib.name]:
        share = own["bytes_an_item"] / min(sizes)
        yield _ratio("Resident memory for an item: pyrec / hnswlib", share, "both as loaded", at_most=0.45)
    yield _ratio("pyrec's build / load", own["build_seconds"] / own["load_seconds"], "a cached file", at_least=20)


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
        rows = [default_row(results), *(row for row in results["peers"] if row["system"] != VowpalWabbit.name)]
        for system in sorted({row["system"] for row in rows}):
            if (best := max(row["recall"] for row in rows if row["system"] == system)) < TARGETS[0]:
                yield f"{system} reaches only recall {best:.3f}"
