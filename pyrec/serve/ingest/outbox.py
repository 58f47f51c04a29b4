"""What a partition owes the others, and how much of theirs it has had: a transactional outbox.

A write adds its entries as it is applied, so a replay of the journal gives each the same number. One that arrives again
is known by that number, and counts once.
"""

from bisect import bisect_left
from operator import attrgetter

from pyrec.serve.hashes import HASHES
from pyrec.serve.messages import Addressed, Change, Entry, Record, ReplicationBatch, SharedEvents

MOST_SHARED = 100_000  # events kept for a partition that is down; trends soon forget the older ones anyway
MOST_IN_BATCH = 2000  # events
_number = attrgetter("number")


class StoredOutbox(Record):
    entries: list[Entry] = []
    end: int = 0
    received: list[tuple[int, int]] = []


class Outbox:
    def __init__(self, hashes: range, stored: StoredOutbox) -> None:
        self.hashes = hashes  # of the partition's own users
        self.end = stored.end  # the next entry's number
        self.delivered = 0  # every partition has the entries before this
        self._entries, self._received = stored.entries, dict(stored.received)
        self._n_shared = sum(map(_n_shared, self._entries))

    def stored(self) -> StoredOutbox:
        return StoredOutbox(list(self._entries), self.end, list(self._received.items()))

    @property
    def has_peers(self) -> bool:
        return len(self.hashes) < HASHES

    def is_own(self, to: int) -> bool:
        return to in self.hashes

    def add(self, to: int | None, message: SharedEvents | Addressed | Change) -> None:
        self._entries.append(entry := Entry(self.end, to, message))
        self.end += 1
        self._n_shared += _n_shared(entry)
        if self._n_shared > MOST_SHARED * 1.1:  # so that one pass serves for many
            self._entries = [entry for entry in self._entries if not self._sheds(entry)]

    def _sheds(self, entry: Entry) -> bool:
        """Only shared events may be lost."""
        n_lost = _n_shared(entry) if self._n_shared - _n_shared(entry) >= MOST_SHARED else 0
        self._n_shared -= n_lost
        return n_lost > 0

    def drop_before(self, number: int) -> None:
        self.delivered = max(self.delivered, number)
        n = bisect_left(self._entries, number, key=_number)
        self._n_shared -= sum(map(_n_shared, self._entries[:n]))
        del self._entries[:n]

    def batch(self, start: int, hashes: range) -> tuple[ReplicationBatch, int]:
        """The next entries for the partition of these hashes, and the start of the batch after."""
        batch, size = ReplicationBatch(self.hashes.start, []), 0
        for index in range(bisect_left(self._entries, start, key=_number), len(self._entries)):
            entry = self._entries[index]
            if size >= MOST_IN_BATCH:
                return batch, entry.number
            if entry.to is None or entry.to in hashes:
                batch.entries.append(entry)
                size += _n_shared(entry) or MOST_IN_BATCH  # any other is long work, for which writes wait
        return batch, self.end

    def is_new(self, source: int, entry: Entry) -> bool:
        return entry.number >= self._received.get(source, 0)

    def note_received(self, source: int, entry: Entry) -> None:
        self._received[source] = entry.number + 1

    def narrow(self, hashes: range) -> None:
        """After a split. The half that keeps the lowest hash keeps the debts, and the other has had them all."""
        if hashes.start != self.hashes.start:
            self._received[self.hashes.start] = self.end
            self.drop_before(self.end)
            self.end = self.delivered = 0
        self.hashes = hashes


def _n_shared(entry: Entry) -> int:
    return len(entry.message.events) if isinstance(entry.message, SharedEvents) else 0
