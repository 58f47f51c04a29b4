"""What the arms' counts say. A reader, and not a click, is the independent unit.

A rate's variance is the delta method's, with two allowances for readers who differ in size. Both go by Kish's effective
number of readers, `(Σn)² / Σn²`, and vanish as it grows.
"""

import math
from collections.abc import Sequence
from typing import Any

from pyrec.base.intervals import t_quantile
from pyrec.serve.experiment.arms import ARMS, Sums
from pyrec.serve.experiment.counts import Summary

FEWEST_READERS, FEWEST_CLICKS = 30, 10  # in each arm, for an interval; it needs as many misses as clicks
_KURTOSIS = 5  # of readers' click rates, which are skewed; a normal variable has 3
_FEWEST_EFFECTIVE = 3  # readers, which give one degree of freedom


def outcome(summaries: Sequence[Summary]) -> dict[str, Any]:
    """From those of all the partitions."""
    result = verdict(*(Sums.total([summary.sums[arm] for summary in summaries]) for arm in range(len(ARMS))))
    if summaries[0].since is None:
        result["verdict"] = "there is no holdout; start the server with --holdout"
    return {"holdout": summaries[0].share, "since": summaries[0].since, **result}


def verdict(feed: Sums, held_out: Sums) -> dict[str, Any]:
    """Each arm's click rate, and the lift of the first over the second, with 95% intervals."""
    arms = dict(zip(ARMS, (feed, held_out), strict=True))
    result: dict[str, Any] = {"arms": {name: _arm(sums) for name, sums in arms.items()}, "significant": False}
    if cause := _lack(feed) or _lack(held_out):
        lift = feed.c * held_out.n / (feed.n * held_out.c) - 1 if feed.n and held_out.c else None
        return {**result, "lift": lift, "interval": None, "verdict": f"too early: {cause}"}
    ratio = (feed.c / feed.n) / (held_out.c / held_out.n)
    shares = [(_variance(sums) * (sums.n / sums.c) ** 2, _freedom(sums)) for sums in arms.values()]
    variance = sum(share for share, _ in shares)
    freedom = variance**2 / sum(share**2 / own for share, own in shares) if variance else math.inf  # Welch's
    margin = math.exp(t_quantile(freedom) * math.sqrt(variance))
    low, high = ratio / margin - 1, ratio * margin - 1
    text = "pyrec gets more clicks" if low > 0 else "most read gets more clicks" if high < 0 else "no clear difference"
    return {**result, "lift": ratio - 1, "interval": [low, high], "significant": low > 0 or high < 0, "verdict": text}


def _arm(sums: Sums) -> dict[str, Any]:
    rate = sums.c / sums.n if sums.n else None
    facts = {"readers": sums.readers, "slates": sums.n, "clicks": sums.c, "click_rate": rate, "interval": None}
    if rate is None or _lack(sums):
        return facts
    margin = t_quantile(_freedom(sums)) * math.sqrt(_variance(sums))
    return {**facts, "interval": [max(rate - margin, 0), min(rate + margin, 1)]}


def _lack(sums: Sums) -> str | None:
    """Why an arm can have no interval yet."""
    if sums.readers < FEWEST_READERS or sums.c < FEWEST_CLICKS:
        return f"each arm needs {FEWEST_READERS} readers and {FEWEST_CLICKS} clicks"
    if sums.n - sums.c < FEWEST_CLICKS:
        return f"each arm needs {FEWEST_CLICKS} slates with no click; does the site report views?"
    return "one or two readers have most of an arm's slates" if _effective(sums) < _FEWEST_EFFECTIVE else None


def _effective(sums: Sums) -> float:
    return sums.n**2 / sums.nn


def _variance(sums: Sums) -> float:
    """Of the click rate. A heavy reader pulls the rate toward their own, so residuals are too small.

    The jackknife divides each by `1 - leverage`, and the typical slate's reader has a leverage of `1 / effective`.
    """
    squares = sums.cc * sums.n**2 - 2 * sums.c * sums.n * sums.nc + sums.c**2 * sums.nn
    return squares / sums.n**4 / (1 - 1 / _effective(sums)) ** 2


def _freedom(sums: Sums) -> float:
    """Of that variance, which rests on the heavy readers alone."""
    return 2 * (_effective(sums) - 1) / (_KURTOSIS - 1)
