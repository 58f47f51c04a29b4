"""What the earlier pages of a list held. A cursor carries its own page alone, so it does not grow."""

from collections import OrderedDict

from pyrec.recommender import Id
from pyrec.serve.errors import Gone, Refusal
from pyrec.serve.tickets import Ticket

DEEPEST = 4_000  # items in all the pages of one list
MOST_KEPT = 2_000_000  # items over all lists
_OVERHEAD = 20  # of a list, in items


class Pages:
    def __init__(self) -> None:
        self._seen: OrderedDict[int, list[Id]] = OrderedDict()
        self._size = 0

    def turn(self, page: Ticket, place: str) -> tuple[int, list[Id]]:
        """The number of the cursor's page, and the items on it and on those before it."""
        if page.number in self._seen:
            return page.number, self._seen[page.number]
        if page.earlier is not None and page.earlier not in self._seen:
            raise Gone(f"{place}: it has expired; ask for the first page again")
        seen = ([] if page.earlier is None else self._seen[page.earlier]) + page.items
        if len(seen) > DEEPEST:
            raise Refusal(f"{place}: a list can be paged through for at most {DEEPEST:,} items")
        self._seen[page.number] = seen
        self._size += len(seen) + _OVERHEAD
        while self._size > MOST_KEPT:
            self._size -= len(self._seen.popitem(last=False)[1]) + _OVERHEAD
        return page.number, seen
