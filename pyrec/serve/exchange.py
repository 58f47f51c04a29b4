"""A part's record of the feedback that it owes the other parts, and of how much of theirs it has counted.

A part numbers its sightings in the order of its journal, so a restart gives each the same number. One that arrives
again is known by that number, and counts once.
"""

from collections import deque
from itertools import islice
from typing import Any, TypedDict

from pyrec.serve.feedback import Sighting

MOST_OWED = 100_000  # sightings kept for a part that is down; trends soon forget the older ones anyway
MOST_IN_PARCEL = 5000


class Parcel(TypedDict):
    source: int  # the lowest hash of the part that took the feedback
    end: int  # the number after that of the last sighting
    sightings: list[Sighting]


class Exchange:
    def __init__(self, source: int, stored: dict[str, Any]) -> None:
        self._source = source
        self._owed: deque[Sighting] = deque(stored.get("owed", ()), MOST_OWED)
        self._end: int = stored.get("end", 0)
        self.first_owed = 0  # as of the last parcel; any thread may read it
        self._counted: dict[int, int] = dict(stored.get("counted", ()))

    def stored(self) -> dict[str, Any]:
        return {"owed": list(self._owed), "end": self._end, "counted": list(self._counted.items())}

    def owe(self, sightings: list[Sighting]) -> None:
        self._owed.extend(sightings)
        self._end += len(sightings)

    def drop_before(self, number: int) -> None:
        while self._owed and self._end - len(self._owed) < number:
            self._owed.popleft()
        self.first_owed = self._end - len(self._owed)

    def parcel(self, start: int, delivered: int) -> Parcel:
        """The next sightings from number `start`. Every other part has those before `delivered`, so they go."""
        self.drop_before(delivered)
        first = self.first_owed
        skipped = max(0, start - first)
        sightings = list(islice(self._owed, skipped, skipped + MOST_IN_PARCEL))
        return {"source": self._source, "end": first + skipped + len(sightings), "sightings": sightings}

    def receive(self, parcel: Parcel) -> list[Sighting]:
        """Those that are new here."""
        n_new = parcel["end"] - self._counted.get(parcel["source"], 0)
        if n_new <= 0:
            return []
        self._counted[parcel["source"]] = parcel["end"]
        return parcel["sightings"][-n_new:]

    def become(self, source: int) -> None:
        """After a cut. The half that keeps the lowest hash keeps the debts, and the other has counted them all."""
        if source != self._source:
            self._counted[self._source] = self._end
            self._source, self._end = source, 0
            self._owed.clear()
