"""Click rates over time. Places are in percent, so the chart fits any width and its text keeps its size."""

import math
from itertools import groupby
from typing import NamedTuple

from pyrec.serve.experiment.arms import ARMS

_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 180)  # minutes in a point
_MOST_POINTS = 60


class Point(NamedTuple):
    x: float
    y: float
    time: float
    rate: float
    slates: int
    is_joined: bool  # to the one before


class Chart(NamedTuple):
    lines: dict[str, list[Point]]
    rules: list[tuple[float, float]]  # each one's rate and height
    times: tuple[float, float]  # at the two ends
    period: float  # seconds


def chart(minutes: dict[int, list[int]], span: int, now: float) -> Chart | None:
    """Of the last `span` minutes, from the first of them that has feedback."""
    last = int(now // 60)
    shown = {minute: counts for minute, counts in minutes.items() if last - span < minute <= last}
    first = min(shown, default=last)
    step = next(step for step in _STEPS if last - first < step * _MOST_POINTS)
    periods = range(min(first // step, last // step - 4), last // step + 1)
    rates = {arm: own for arm in ARMS if (own := _rates(shown, step, 2 * ARMS.index(arm)))}
    if not rates:
        return None
    highest = max(rate for own in rates.values() for rate, _ in own.values()) or 0.01
    unit = 10 ** math.floor(math.log10(highest / 5))
    tick = next(size * unit for size in (1, 2, 5, 10) if 5 * size * unit >= highest)
    ticks = math.ceil(highest / tick - 1e-9)

    def y(rate: float) -> float:
        return round(100 - 100 * rate / (tick * ticks), 2)

    def point(own: dict[int, tuple[float, int]], period: int) -> Point:
        x = round(100 * periods.index(period) / (len(periods) - 1), 2)
        return Point(x, y(own[period][0]), period * step * 60, *own[period], period - 1 in own)

    lines = {arm: [point(own, period) for period in own] for arm, own in rates.items()}
    rules = [(row * tick, y(row * tick)) for row in range(ticks + 1)]
    return Chart(lines, rules, (periods[0] * step * 60, periods[-1] * step * 60), step * 60)


def _rates(minutes: dict[int, list[int]], step: int, column: int) -> dict[int, tuple[float, int]]:
    """An arm's click rate and slates, in each period that has slates. `minutes` are in order."""
    rates = {}
    for period, group in groupby(minutes, lambda minute: minute // step):
        rows = [minutes[minute] for minute in group]
        if slates := sum(row[column] for row in rows):
            # A late click counts in a later period than its slate.
            rates[period] = min(sum(row[column + 1] for row in rows) / slates, 1), slates
    return rates
