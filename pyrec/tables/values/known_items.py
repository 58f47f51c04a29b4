"""Find the catalogue's item for an id as another file spells it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pyrec.base.ids import Id
from pyrec.tables.table import Table, shown
from pyrec.tables.values.addresses import is_address, page_of, without_tracking


class KnownItems:
    """Iterates over a catalogue's ids. `links` has their addresses, and `left_out` its drafts' ids and links."""

    def __init__(self, ids: Iterable[Id], links: Sequence[str] | None = None, left_out: Sequence[Id] = ()) -> None:
        self.ids, self._links = list(ids), links or ()
        self._left_out = KnownItems(left_out) if left_out else None
        self._by_spelling: dict[Id, Id] = {str(item): item for item in self.ids}
        self._by_spelling.update(zip(self.ids, self.ids, strict=True))

    @classmethod
    def of(cls, ids: Iterable[Id]) -> "KnownItems":
        return ids if isinstance(ids, KnownItems) else cls(ids)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.ids)

    def __contains__(self, item: Id) -> bool:
        """Whether it is spelled just so."""
        return item in self._by_spelling

    def is_left_out(self, item: Id) -> bool:
        return self._left_out is not None and self._left_out.find(item) is not None

    def with_others(self, named: Iterable[Id]) -> "KnownItems":
        """Also with those `named` that are not found. The addresses of one page become one item."""
        others: dict[object, Id] = {}
        for item in named:
            if self.find(item) is None:
                key, spelling = (page_of(str(item)), without_tracking(str(item))) if is_address(item) else (item, item)
                others.setdefault(key, spelling)
        return KnownItems([*self.ids, *others.values()])

    def find(self, item: Id) -> Id | None:
        """The same id, else its twin of the other type, as 7 is for "7", else the only item at that address."""
        found = self._by_spelling.get(item, self._by_spelling.get(str(item)))
        if found is None and is_address(item):
            host, page = page_of(str(item))
            places = self._by_page.get(page) or self._by_page.get(page_of(str(item), loosely=True)[1], [])
            at_page = {known for own, known in places if own == host} or {
                known for own, known in places if not (own and host)
            }
            return at_page.pop() if len(at_page) == 1 else None
        return found

    def resolve(
        self, table: Table, lists: Sequence[Sequence[Id]], *, skip_unknown: bool, advice: str = ""
    ) -> list[tuple[Id | None, ...]]:
        """Each row's list as the catalogue has it, with None for an item to leave out."""
        found: dict[Id, Id | None] = {-1: None, "-1": None}
        for row, items in enumerate(lists):
            for item in items:
                if item not in found:
                    found[item] = self.find(item)
                    if found[item] is None and not skip_unknown and not self.is_left_out(item):
                        raise table.error(row, f"item {shown.repr(item)} is not in the catalogue{advice}")
        return [tuple(map(found.__getitem__, items)) for items in lists]

    @cached_property
    def _by_page(self) -> dict[str, list[tuple[str, Id]]]:
        pages: dict[str, list[tuple[str, Id]]] = {}
        for address, item in (*zip(self.ids, self.ids, strict=True), *zip(self._links, self.ids, strict=False)):
            if is_address(address):
                host, page = page_of(str(address))
                pages.setdefault(page, []).append((host, item))
        return pages
