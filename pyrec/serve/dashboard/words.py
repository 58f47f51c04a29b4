"""Figures as an editor would say them."""

import time
from typing import Any

_UNITS = (("day", 86400, 2), ("hour", 3600, 2), ("minute", 60, 0))  # each with the least number that takes it


def counted(number: float, noun: str) -> str:
    return f"{round(number):,} {noun}{'' if round(number) == 1 else 's'}"


def moment(seconds: float) -> str:
    return time.strftime("%d %b %H:%M", time.gmtime(seconds))


def duration(seconds: float) -> str:
    seconds = max(seconds, 0)
    return next(counted(seconds / size, name) for name, size, least in _UNITS if seconds >= least * size)


def lead(outcome: dict[str, Any]) -> str:
    """Whether pyrec wins, by how much, and how sure that is."""
    if outcome["since"] is None:
        return "There is no holdout, so nothing shows whether pyrec wins."
    if outcome["interval"] is None:
        cause = outcome["verdict"].removeprefix("too early: ").replace("each arm", "each group")
        return f"Too early to tell whether pyrec wins: {cause}{'' if cause.endswith('?') else '.'}"
    lift, (low, high) = outcome["lift"], outcome["interval"]
    sure = f"95% sure to be between {low:+.1%} and {high:+.1%}"
    if not outcome["significant"]:
        return f"Too early to name a winner: the difference in click rate from “most read” is {sure}."
    if lift > 0:
        return f"pyrec wins: its click rate is {lift:.1%} higher than that of “most read”, a lead that is {sure}."
    return f"pyrec loses: its click rate is {-lift:.1%} lower than that of “most read”, a gap that is {sure}."
