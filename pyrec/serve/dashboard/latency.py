"""Latency by route."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate

from pyrec.serve.http.metrics import BOUNDS, RouteMetrics


def latency(routes: Mapping[str, RouteMetrics]) -> list[list[str]]:
    """For each that has been used: its path, requests, failures, and mean, median and 99th percentile in ms."""
    used = [(path, route) for path, route in routes.items() if route.statuses]
    return [_row(*pair) for pair in sorted(used, key=lambda pair: -sum(pair[1].buckets))]


def _row(path: str, route: RouteMetrics) -> list[str]:
    count, failed = sum(route.buckets), sum(n for status, n in route.statuses.items() if status >= 400)
    buckets = [bisect_left([*accumulate(route.buckets)], share * count) for share in (0.5, 0.99)]
    bounds = [f"≤ {BOUNDS[at] * 1000:,g}" if at < len(BOUNDS) else f"> {BOUNDS[-1] * 1000:,g}" for at in buckets]
    return [path, f"{count:,}", f"{failed:,}", f"{route.seconds / count * 1000:,.2f}", *bounds]
