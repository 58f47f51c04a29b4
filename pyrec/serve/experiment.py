"""A part's counts of slates and clicks in each arm: by reader, for the intervals, and by minute, for the dashboard."""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

from pyrec.recommender import Id
from pyrec.serve.arms import ARMS, FEED, Sums, arm_of
from pyrec.serve.layout import user_hash
from pyrec.serve.ledger import mark_of

MINUTES_KEPT = 7 * 24 * 60
_HALF = 32  # bits: a reader's key is their hash, then a mark that ends in their arm; their counts are n, then c


class Experiment:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.share: float = stored.get("share", 0)
        self._counted_share: float = stored.get("counted_share", 0)  # stays while a start has no holdout
        self._since: float | None = stored.get("since")
        self._resumed: float = stored.get("resumed", self._since or 0)  # when readers were last put into arms
        keys, counts = (array("Q", b64decode(stored.get(name, ""))) for name in ("keys", "counts"))
        self._readers = dict(zip(keys, counts, strict=True))
        self._sums: list[list[int]] = stored.get("sums") or [[*Sums()] for _ in ARMS]
        self._minutes: dict[int, list[int]] = dict(stored.get("minutes", ()))  # n and c of each arm
        self._oldest_first = sorted(self._minutes)  # a heap, as feedback may come late

    def stored(self) -> dict[str, Any]:
        tables = {"keys": array("Q", self._readers), "counts": array("Q", self._readers.values())}
        packed = {name: b64encode(table).decode() for name, table in tables.items()}
        return {**self.summary(), **packed, "resumed": self._resumed, "minutes": list(self._minutes.items())}

    def summary(self) -> dict[str, Any]:
        """Any thread may ask."""
        sums = [list(own) for own in self._sums]
        return {"share": self.share, "counted_share": self._counted_share, "since": self._since, "sums": sums}

    def minutes(self) -> dict[int, list[int]]:
        return self._minutes.copy()

    def hold_out(self, body: dict[str, float]) -> None:
        """Another share moves readers between the arms, so it starts the counts again."""
        self.share, self._resumed = body["share"], body["now"]
        if self.share not in (0, self._counted_share):
            self._counted_share, self._since = self.share, body["now"]
            self._readers, self._sums = {}, [[*Sums()] for _ in ARMS]

    def arm(self, user: Id, now: float, served: float | None) -> str | None:
        """What is dated or was served before the arms is in neither."""
        is_in_arm = bool(self.share) and min(now, now if served is None else served) >= self._resumed
        return arm_of(user, self.share) if is_in_arm else None

    def count(self, user: Id, now: float, served: float | None, slates: int, clicks: int) -> None:
        """A late click comes apart from its slate."""
        name = self.arm(user, now, served)
        arm = ARMS.index(name or FEED)
        self._count_minute(int(now // 60), arm, slates, clicks)
        if name:
            key = _key(user, arm)
            n, c = divmod(self._readers.get(key, 0), 1 << _HALF)
            if c + clicks > n + slates:  # a late click, on a slate from before the arms
                return
            self._readers[key] = (n + slates) << _HALF | c + clicks
            change = zip(self._sums[arm], Sums.of_reader(n + slates, c + clicks), Sums.of_reader(n, c), strict=True)
            self._sums[arm] = [total + new - old for total, new, old in change]

    def _count_minute(self, minute: int, arm: int, slates: int, clicks: int) -> None:
        if minute not in self._minutes:
            heappush(self._oldest_first, minute)
        counts = self._minutes.setdefault(minute, [0] * 2 * len(ARMS))
        counts[2 * arm] += slates
        counts[2 * arm + 1] += clicks
        if len(self._minutes) > MINUTES_KEPT:
            del self._minutes[heappop(self._oldest_first)]

    def forget(self, user: Id) -> None:
        """What they added to the sums stays."""
        for arm in range(len(ARMS)):
            self._readers.pop(_key(user, arm), None)

    def keep_only(self, is_own: Callable[[int], bool], keeps_rest: bool) -> None:
        """After a cut: the readers with these hashes. One of the two halves keeps what has no reader."""
        own = {key: counts for key, counts in self._readers.items() if is_own(key >> _HALF)}
        if keeps_rest:
            moved, sign = self._readers.keys() - own.keys(), -1
        else:
            moved, sign, self._sums, self._minutes = set(own), 1, [[*Sums()] for _ in ARMS], {}
            self._oldest_first = []
        for key in moved:
            reader = Sums.of_reader(*divmod(self._readers[key], 1 << _HALF))
            self._sums[key & 1] = [total + sign * part for total, part in zip(self._sums[key & 1], reader, strict=True)]
        self._readers = own


def _key(user: Id, arm: int) -> int:
    return user_hash(user) << _HALF | mark_of(user) >> _HALF + 1 << 1 | arm
