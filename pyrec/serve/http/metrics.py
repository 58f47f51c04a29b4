"""What /metrics reports. Only the event loop counts, so plain numbers do, without the client library's locks."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from pyrec.base.ids import Id
from pyrec.serve.cluster.partition import Status
from pyrec.serve.experiment.lift import outcome
from pyrec.serve.experiment.slate_log import SlateLog

LATEST_SLATES = 500  # that the dashboard judges the feed by
BOUNDS = (0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0)
_COUNTERS = {
    "feedback": "Slates whose join windows have closed",
    "clicks": "Those of them that had a click",
    "snapshots": "Snapshots saved, over all parts",
    "snapshot_failures": "Snapshots and refits that failed, over all parts",
    "refits": "Refits finished, over all parts",
}
_GAUGES = {
    "users": "Users with state",
    "journal_bytes": "In the journal, which no snapshot covers",
    "queued_writes": "Writes that wait for a commit",
    "waiting_events": "Views and reading times that wait for a click",
    "snapshot_failing": "Parts whose latest snapshot or refit failed",
}


class RouteMetrics:
    def __init__(self) -> None:
        self.buckets = [0] * (len(BOUNDS) + 1)
        self.seconds = 0.0
        self.statuses = defaultdict[int, int](int)

    def observe(self, status: int, seconds: float) -> None:
        self.buckets[bisect_left(BOUNDS, seconds)] += 1
        self.seconds += seconds
        self.statuses[status] += 1


class PartitionMetrics:
    """What a partition last said. Its counters neither fall while it is silent, nor start again when it does."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.is_ready = False
        self._runs: defaultdict[float, Counter[str]] = defaultdict(Counter)

    def observe(self, status: Status | None) -> None:
        self.is_ready = status is not None
        if status:
            self.status = status
            # The larger of each, since the answers to two scrapes may cross.
            self._runs[status.opened] |= Counter({name: getattr(status, name) for name in _COUNTERS})

    def total(self, name: str) -> int:
        return sum(run[name] for run in self._runs.values())


class Metrics:
    HEADERS = f"content-type: {CONTENT_TYPE_PLAIN_0_0_4}\r\n".encode()

    def __init__(self, log: SlateLog | None) -> None:
        self._log = log
        self.routes: defaultdict[str, RouteMetrics] = defaultdict(RouteMetrics)
        self.slates = 0
        self.latest_slates = deque[tuple[float, list[Id]]](maxlen=LATEST_SLATES)  # with their times
        self._parts: defaultdict[int, PartitionMetrics] = defaultdict(PartitionMetrics)

    def render(self, statuses: list[Status | None]) -> bytes:
        for number, status in enumerate(statuses):
            self._parts[number].observe(status)
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        latency = HistogramMetricFamily("pyrec_request_duration_seconds", "Latency of requests", labels=["route"])
        requests = CounterMetricFamily("pyrec_requests", "Requests answered", labels=["route", "status"])
        for path, route in self.routes.items():
            buckets = zip([*map(str, BOUNDS), "+Inf"], accumulate(route.buckets), strict=True)
            latency.add_metric([path], list(buckets), route.seconds)
            for status, count in route.statuses.items():
                requests.add_metric([path, str(status)], count)
        yield from (latency, requests)
        yield CounterMetricFamily("pyrec_slates", "Slates served", self.slates)
        parts = self._parts.values()
        totals = {name: sum(part.total(name) for part in parts) for name in _COUNTERS}
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"pyrec_{name}", meaning, totals[name])
        yield GaugeMetricFamily("pyrec_click_rate", "Since the start", totals["clicks"] / max(totals["feedback"], 1))
        if self._log:
            yield CounterMetricFamily("pyrec_logged_slates", "Slates written to the log", self._log.n_written)
            yield CounterMetricFamily("pyrec_unlogged_slates", "Slates that the disk did not take", self._log.n_lost)
        known = [part.status for part in parts if part.status]
        if len(known) == len(parts) and known[0].experiment.since is not None:
            yield from _experiment(outcome([status.experiment for status in known]))

        yield GaugeMetricFamily("pyrec_parts", "Models that the users are divided among", len(parts))
        yield GaugeMetricFamily("pyrec_parts_ready", "Parts that answer", sum(part.is_ready for part in parts))
        yield GaugeMetricFamily("pyrec_items", "Items in the catalogue", max((s.items for s in known), default=0))
        age = max((status.snapshot_age for status in known), default=0)
        yield GaugeMetricFamily("pyrec_snapshot_age_seconds", "Of the last good snapshot, in the oldest part", age)
        if self._log:
            pending = sum(status.log_erasures_pending for status in known)
            yield GaugeMetricFamily("pyrec_log_erasures_pending", "Erased ids that the log has yet to lose", pending)
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"pyrec_{name}", meaning, sum(getattr(status, name) for status in known))


def _experiment(result: dict[str, Any]) -> Iterator[Metric]:
    for name in "readers", "slates", "clicks", "click_rate":
        family = GaugeMetricFamily(f"pyrec_arm_{name}", "Since the holdout began", labels=["arm"])
        for arm, facts in result["arms"].items():
            if facts[name] is not None:
                family.add_metric([arm], facts[name])
        yield family
    if result["lift"] is not None:
        yield GaugeMetricFamily("pyrec_lift", "pyrec's click rate over the holdout's, less 1", result["lift"])
    for name, bound in zip(("low", "high"), result["interval"] or (), strict=False):
        yield GaugeMetricFamily(f"pyrec_lift_{name}", "An end of the lift's 95% interval", bound)
