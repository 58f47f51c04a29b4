"""What the earlier pages of a list held.

A cursor carries them, so it works on any replica and after a restart. Once it is long, the server takes them over.
"""

from collections import OrderedDict
from typing import NamedTuple

from pyrec.base.ids import Id
from pyrec.serve.errors import Gone, Refusal
from pyrec.serve.http.slate_tokens import SlateToken, SlateTokens, next_number

DEEPEST = 4_000  # items in all the pages of one list
LONG_CURSOR = 1000  # characters; any address can hold it and one more page
MOST_KEPT = 2_000_000  # items over all lists
_OVERHEAD = 20  # of a list, in items


class Earlier(NamedTuple):
    items: list[Id]
    kept: int | None  # the number under which the server has the first of them
    carried: list[Id]  # the rest


class Pages:
    def __init__(self, tokens: SlateTokens) -> None:
        self._tokens = tokens
        self._kept: OrderedDict[int, list[Id]] = OrderedDict()
        self._size = 0

    def before(self, cursor: str, place: str) -> Earlier:
        token = self._tokens.open(cursor, place)
        if token.number in self._kept:
            return Earlier(self._kept[token.number], token.number, [])
        if token.earlier is not None and token.earlier not in self._kept:
            raise Gone(f"{place}: it has expired, or is another replica's; ask for the first page again")
        items = ([] if token.earlier is None else self._kept[token.earlier]) + token.items
        if len(items) > DEEPEST:
            raise Refusal(f"{place}: a list can be paged through for at most {DEEPEST:,} items")
        if len(cursor) < LONG_CURSOR:
            return Earlier(items, token.earlier, token.items)
        self._kept[token.number] = items
        self._size += len(items) + _OVERHEAD
        while self._size > MOST_KEPT:
            self._size -= len(self._kept.popitem(last=False)[1]) + _OVERHEAD
        return Earlier(items, token.number, [])

    def cursor(self, earlier: Earlier | None, page: list[Id]) -> str:
        kept, carried = earlier[1:] if earlier else (None, [])
        return self._tokens.seal(SlateToken(next_number(), None, 0, carried + page, earlier=kept))
