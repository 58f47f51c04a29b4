"""Which item was read after which, laid out for counting."""

from typing import NamedTuple

import numpy as np

from pyrec.replay.clicks import Clicks, Indices


class Pairs(NamedTuple):
    """A cell for each pair of items that one user clicks in turn. Cells hold no counts, so they give nothing away."""

    earlier: Indices  # for each click, its user's last items before that turn, latest first; -1 for none
    cells: Indices  # of each of those pairs
    starts: Indices  # for each item, the first cell of what follows it, and then the end
    followers: Indices  # for each cell


def pairs_of(clicks: Clicks, n_items: int, last_clicks: int) -> Pairs:
    order = np.argsort(clicks.users, kind="stable")
    places = np.argsort(order)
    firsts = np.repeat(clicks.turn_starts[:-1], np.diff(clicks.turn_starts))
    before = places[firsts, None] - 1 - np.arange(last_clicks)
    previous = order[np.maximum(before, 0)]
    exists = (before >= 0) & (clicks.users[previous] == clicks.users[:, None])
    earlier = np.where(exists, clicks.items[previous], -1)
    keys = earlier * n_items + clicks.items[:, None]
    distinct = np.unique(keys[exists & (clicks.events >= 0)[:, None]])
    starts = distinct.searchsorted(np.arange(n_items + 1) * n_items)
    return Pairs(earlier, distinct.searchsorted(keys), starts, distinct % n_items)
