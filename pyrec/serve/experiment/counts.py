"""A partition's slates and clicks in each arm: by reader, for the intervals, and by minute, for the dashboard."""

from array import array
from collections.abc import Callable
from heapq import heappop, heappush

from pyrec.base.ids import Id
from pyrec.serve.experiment.arms import ARMS, FEED, Sums, arm_of
from pyrec.serve.hashes import key_of, user_hash
from pyrec.serve.messages import Record

MINUTES_KEPT = 7 * 24 * 60
_HALF = 32  # bits: a reader's key is their hash, then a digest that ends in their arm; their counts are n, then c


class Summary(Record):
    share: float = 0
    since: float | None = None
    sums: list[list[int]] = []


class StoredExperiment(Summary):
    counted_share: float = 0
    resumed: float | None = None
    keys: bytes = b""
    counts: bytes = b""
    minutes: list[tuple[int, list[int]]] = []


class Experiment:
    def __init__(self, stored: StoredExperiment) -> None:
        self.share, self._since = stored.share, stored.since
        self._counted_share = stored.counted_share  # stays while a start has no holdout
        self._resumed = stored.resumed or stored.since or 0  # when readers were last put into arms
        self._readers = dict(zip(array("Q", stored.keys), array("Q", stored.counts), strict=True))
        self._sums = stored.sums or [[*Sums()] for _ in ARMS]
        self._minutes = dict(stored.minutes)  # n and c of each arm
        self._oldest_first = sorted(self._minutes)  # a heap, as feedback may come late

    def stored(self) -> StoredExperiment:
        keys, counts = array("Q", self._readers).tobytes(), array("Q", self._readers.values()).tobytes()
        tables = keys, counts, list(self._minutes.items())
        return StoredExperiment(self.share, self._since, self._sums, self._counted_share, self._resumed, *tables)

    def summary(self) -> Summary:
        """Any thread may ask."""
        return Summary(self.share, self._since, [list(own) for own in self._sums])

    def minutes(self) -> dict[int, list[int]]:
        """By minute since the epoch: the slates and clicks of the feed, and then of the holdout."""
        return self._minutes.copy()

    def hold_out(self, share: float, now: float) -> None:
        """Another share moves readers between the arms, so it starts the counts again."""
        if share == self.share:  # two replicas were started at once
            return
        self.share, self._resumed = share, now
        if share not in (0, self._counted_share):
            self._counted_share, self._since = share, now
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
        for arm in range(len(ARMS)) if self._readers else ():
            self._readers.pop(_key(user, arm), None)

    def keep_only(self, is_own: Callable[[int], bool], keeps_rest: bool) -> None:
        """After a split: the readers with these hashes. One of the two halves keeps what has no reader."""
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
    return user_hash(user) << _HALF | key_of(user) >> _HALF + 1 << 1 | arm
