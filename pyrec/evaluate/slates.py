"""A log's slates as arrays: a row for each slate, and a column for each place."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.ids import Id
from pyrec.tables.schemas.chances import ChanceLog

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
EMPTY = -1


class Picks(NamedTuple):
    """A policy's slate for each logged one."""

    items: Indices
    scores: Floats  # pyrec's, for the reader, before it learned from that slate


@dataclass(frozen=True, eq=False)
class Slates:
    items: Indices  # numbered from 0; EMPTY where the log has no such place
    chances: Floats
    clicks: Floats
    scores: Floats  # as in `Picks`
    readers: Indices  # numbered from 0, with no gaps
    conditional: bool

    @property
    def shown(self) -> NDArray[np.bool_]:
        return self.items != EMPTY

    def take(self, rows: NDArray[np.bool_]) -> Self:
        readers = np.unique(self.readers[rows], return_inverse=True)[1]
        return type(self)(
            self.items[rows], self.chances[rows], self.clicks[rows], self.scores[rows], readers, self.conditional
        )


def slates_of(log: ChanceLog, numbers: Mapping[Id, int]) -> Slates:
    """A slate with no user is a reader of its own. The scores are yet to be filled in."""
    showings = log.showings
    rows = np.repeat(np.arange(len(showings)), [len(showing.items) for showing in showings])
    places = np.array([place for showing in showings for place in showing.places])
    shape = (len(showings), places.max() + 1)
    items, chances, clicks = np.full(shape, EMPTY), np.ones(shape), np.zeros(shape)
    items[rows, places] = [numbers[item] for showing in showings for item in showing.items]
    chances[rows, places] = [chance for showing in showings for chance in showing.chances]
    clicks[rows, places] = [item in showing.clicked for showing in showings for item in showing.items]
    seen: dict[object, int] = {}
    readers = [seen.setdefault((row,) if user is None else user, len(seen)) for row, user in enumerate(log.users)]
    return Slates(items, chances, clicks, np.zeros(shape), np.array(readers), log.conditional)
