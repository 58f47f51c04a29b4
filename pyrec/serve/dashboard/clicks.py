"""The panels of the holdout's result, and of click rate over time."""

import math
import time
from itertools import groupby
from typing import Any

from pyrec.serve.dashboard.markup import Markup, join, note, tag
from pyrec.serve.experiment.arms import ARMS, FEED, HELD_OUT

_NAMES = {FEED: "pyrec", HELD_OUT: "Most read"}
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 180)  # minutes in a point
_MOST_POINTS = 60
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 1080, 260, 48, 1030, 12, 230


def moment(seconds: float) -> str:
    return time.strftime("%d %b %H:%M", time.gmtime(seconds))


def result(outcome: dict[str, Any] | None) -> Markup:
    if outcome is None:
        return note("A shard is not answering, and the counts would lack its readers.")
    if outcome["since"] is None:
        return note("There is no holdout, so no lift. To measure it, start the server with --holdout 0.05.")
    lift = "no data" if outcome["lift"] is None else f"{outcome['lift']:+.1%}"
    style = "" if not outcome["significant"] else "gain" if outcome["lift"] > 0 else "loss"
    cards = [_card(style, "Lift over most read", lift, _interval(outcome, "+.1%"), outcome["verdict"])]
    for arm, facts in outcome["arms"].items():
        rate = "no data" if facts["click_rate"] is None else f"{facts['click_rate']:.2%}"
        counts = "{readers:,} readers · {slates:,} slates · {clicks:,} clicked".format_map(facts)
        cards.append(_card(arm, _NAMES[arm], rate, _interval(facts, ".2%"), counts))
    share = f"{outcome['holdout'] * 100:g}% of readers are held out" if outcome["holdout"] else "The holdout is paused"
    return join(tag("div", "cards", *cards), note(f"{share}. Counted since {moment(outcome['since'])} UTC."))


def _card(style: str, title: str, figure: str, *lines: str) -> Markup:
    return tag("div", "card", tag("h3", "", title), tag("p", f"figure {style}", figure), *map(note, lines))


def _interval(facts: dict[str, Any], form: str) -> str:
    ends = facts["interval"]
    return f"95% interval: {ends[0]:{form}} to {ends[1]:{form}}" if ends else "No interval yet"


def chart(minutes: dict[int, list[int]], span: int, now: float) -> Markup:
    """Of the last `span` minutes, from the first of them that has feedback."""
    last = int(now // 60)
    shown = {minute: counts for minute, counts in minutes.items() if last - span < minute <= last}
    first = min(shown, default=last)
    step = next(step for step in _STEPS if last - first < step * _MOST_POINTS)
    periods = range(min(first // step, last // step - 4), last // step + 1)
    lines = {arm: points for arm in ARMS if (points := _points(shown, step, 2 * ARMS.index(arm)))}
    if not lines:
        return note("No feedback on slates in this time. A slate counts once its join window has closed.")
    highest = max(_rate(*counts) for points in lines.values() for counts in points.values()) or 0.01
    unit = 10 ** math.floor(math.log10(highest / 5))
    tick = next(size * unit for size in (1, 2, 5, 10) if 5 * size * unit >= highest)
    ticks = math.ceil(highest / tick - 1e-9)

    def x(period: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * periods.index(period) / (len(periods) - 1), 1)

    def y(rate: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * rate / (tick * ticks), 1)

    shapes = []
    for rate in (row * tick for row in range(ticks + 1)):
        shapes.append(tag("line", "rule", x1=_LEFT, x2=_RIGHT, y1=y(rate), y2=y(rate)))
        shapes.append(tag("text", "", f"{rate * 100:g}%", x=_LEFT - 8, y=y(rate) + 4, text_anchor="end"))
    for period in periods[:: math.ceil(len(periods) / 7)]:
        shapes.append(tag("text", "", moment(period * step * 60), x=x(period), y=_HEIGHT - 8, text_anchor="middle"))
    for arm, points in reversed(lines.items()):
        path, dots = [], []
        for period, (slates, clicks) in points.items():
            rate = _rate(slates, clicks)
            path.append(f"{'L' if period - 1 in points else 'M'}{x(period)} {y(rate)}")
            label = f"{_NAMES[arm]}, {moment(period * step * 60)}: {rate:.1%} of {slates:,} slates"
            dots.append(tag("circle", "", tag("title", "", label), cx=x(period), cy=y(rate), r=3))
        shapes.append(tag("g", arm, tag("path", d="".join(path)), *dots))
    drawing = tag(
        "svg", "chart", *shapes, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label="Click rate by arm"
    )
    keys = (tag("span", f"key {arm}", _NAMES[arm]) for arm in lines)
    count, name = (step, "minute") if step < 60 else (step // 60, "hour")
    period_name = name if count == 1 else f"{count} {name}s"
    return join(
        tag("div", "scrolls", drawing), note(*keys, f"The share of slates with a click, per {period_name}. UTC.")
    )


def _points(minutes: dict[int, list[int]], step: int, column: int) -> dict[int, tuple[int, int]]:
    """An arm's slates and clicks, in each period that has slates. `minutes` are in order."""
    points = {}
    for period, group in groupby(minutes, lambda minute: minute // step):
        rows = [minutes[minute] for minute in group]
        if slates := sum(row[column] for row in rows):
            points[period] = slates, sum(row[column + 1] for row in rows)
    return points


def _rate(slates: int, clicks: int) -> float:
    return min(clicks / slates, 1)  # a late click counts in a later period than its slate
