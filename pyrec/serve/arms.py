"""The two arms of a holdout, and what their counts say. A reader, and not a click, is the independent unit."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pyrec.recommender import Id
from pyrec.serve.layout import HASHES, user_hash

ARMS = FEED, HELD_OUT = "pyrec", "most_read"
FEWEST_READERS, FEWEST_CLICKS = 30, 10  # in each arm, for an interval


def arm_of(user: Id, share: float) -> str:
    """Independent of the reader's shard. A larger share keeps those of a smaller one."""
    return HELD_OUT if share and user_hash(user, b"holdout") < share * HASHES else FEED


class Sums(NamedTuple):
    """Over an arm's readers, of their slates `n` and of how many had a click, `c`. Those of shards add up."""

    readers: int = 0
    n: int = 0
    c: int = 0
    nn: int = 0
    cc: int = 0
    nc: int = 0

    @classmethod
    def of_reader(cls, n: int, c: int) -> "Sums":
        return cls(bool(n), n, c, n * n, c * c, n * c)

    @classmethod
    def total(cls, parts: Sequence[Sequence[int]]) -> "Sums":
        return cls(*map(sum, zip(*parts, strict=True)))

    def variance(self) -> float:
        """Of the click rate c / n, by the delta method."""
        squares = self.cc * self.n**2 - 2 * self.c * self.n * self.nc + self.c**2 * self.nn
        return squares / self.n**4 * self.readers / (self.readers - 1)


def outcome(statuses: Sequence[dict[str, Any] | None]) -> dict[str, Any] | None:
    """From the parts' statuses; None unless each has one."""
    parts = [status["experiment"] for status in statuses if status]
    if len(parts) < len(statuses):
        return None
    result = verdict(*(Sums.total([part["sums"][arm] for part in parts]) for arm in range(len(ARMS))))
    if parts[0]["since"] is None:
        result["verdict"] = "there is no holdout; start the server with --holdout"
    return {"holdout": parts[0]["share"], "since": parts[0]["since"], **result}


def verdict(feed: Sums, held_out: Sums) -> dict[str, Any]:
    """Each arm's click rate, and the lift of the first over the second, with 95% intervals."""
    arms = dict(zip(ARMS, (feed, held_out), strict=True))
    result: dict[str, Any] = {"arms": {name: _arm(sums) for name, sums in arms.items()}, "significant": False}
    if not all(map(_is_enough, arms.values())):
        lift = feed.c * held_out.n / (feed.n * held_out.c) - 1 if feed.n and held_out.c else None
        cause = f"too early: each arm needs {FEWEST_READERS} readers and {FEWEST_CLICKS} clicks"
        return {**result, "lift": lift, "interval": None, "verdict": cause}
    ratio = (feed.c / feed.n) / (held_out.c / held_out.n)
    shares = [(sums.variance() * (sums.n / sums.c) ** 2, sums.readers - 1) for sums in arms.values()]
    variance = sum(share for share, _ in shares)
    freedom = variance**2 / sum(share**2 / own for share, own in shares) if variance else math.inf
    margin = math.exp(_quantile(freedom) * math.sqrt(variance))
    low, high = ratio / margin - 1, ratio * margin - 1
    text = "pyrec gets more clicks" if low > 0 else "most read gets more clicks" if high < 0 else "no clear difference"
    return {**result, "lift": ratio - 1, "interval": [low, high], "significant": low > 0 or high < 0, "verdict": text}


def _arm(sums: Sums) -> dict[str, Any]:
    rate = sums.c / sums.n if sums.n else None
    facts = {"readers": sums.readers, "slates": sums.n, "clicks": sums.c, "click_rate": rate, "interval": None}
    if rate is None or not _is_enough(sums):
        return facts
    margin = _quantile(sums.readers - 1) * math.sqrt(sums.variance())
    return {**facts, "interval": [max(rate - margin, 0), min(rate + margin, 1)]}


def _is_enough(sums: Sums) -> bool:
    return sums.readers >= FEWEST_READERS and sums.c >= FEWEST_CLICKS


def _quantile(freedom: float) -> float:
    """Student's t at 97.5%, to 0.001 from 29 degrees of freedom. Importing SciPy for it would stall the server."""
    return 1.95996 + 2.3723 / freedom + 2.8227 / freedom**2
