"""A catalogue and the readers who visit it."""

import random
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pyrec.base.ids import Id
from pyrec.sim.catalogue import generate_catalogue
from pyrec.sim.items import as_vectors, hide_items
from pyrec.sim.profiles import draw_profiles
from pyrec.sim.reader import Reader
from pyrec.sim.worlds import DEFAULT_WORLD, World, find_world


class Population:
    """Readers of a catalogue, the same ones for the same arguments.

    Without `vectors` the catalogue is generated. Without `histories` there are `n_users` users, each with three
    earlier clicks. A policy may be given `vectors`, `item_ids` and `histories`: they are the contest's data set.
    """

    def __init__(
        self,
        vectors: ArrayLike | None = None,
        histories: Mapping[Id, Sequence[Id]] | Mapping[int, Sequence[int]] | None = None,
        *,
        item_ids: Iterable[Id] | None = None,
        world: str | World = DEFAULT_WORLD,
        n_users: int = 2000,
        seed: int = 0,
    ) -> None:
        self.world = find_world(world)
        self.vectors = generate_catalogue() if vectors is None else as_vectors(vectors)
        self.item_ids: list[Id] = list(range(len(self.vectors)) if item_ids is None else item_ids)
        self.row_of = _index_items(self.item_ids, len(self.vectors))

        known_rows: dict[Id, list[int] | None] = dict.fromkeys(range(n_users))
        if histories is not None:
            known_rows = {user: self._history_rows(user, history) for user, history in histories.items()}
        if not known_rows:
            raise ValueError("a population needs at least one user")
        self.user_ids = sorted(known_rows, key=lambda user: (isinstance(user, str), user))

        # A stream of its own: the catalogue may have been generated from the same seed.
        rng = np.random.default_rng(seed).spawn(1)[0]
        self._items = hide_items(self.vectors, self.world, rng)
        profiles = draw_profiles(self._items, self.world, [known_rows[user] for user in self.user_ids], rng)
        self._profiles = dict(zip(self.user_ids, profiles, strict=True))
        self.histories = {user: [self.item_ids[row] for row in each.history] for user, each in self._profiles.items()}

    def reader(self, user: Id, rng: random.Random) -> Reader:
        """The user at the start of a new visit. `rng` decides their clicks and their drift."""
        if user not in self._profiles:
            raise ValueError(f"there is no user {user!r}")
        return Reader(self._profiles[user], self._items, self.world, rng)

    def _history_rows(self, user: Id, history: Sequence[Id]) -> list[int]:
        try:
            return [self.row_of[item] for item in history]
        except KeyError as error:
            raise ValueError(f"the history of user {user!r} has the unknown item {error.args[0]!r}") from None


def _index_items(item_ids: list[Id], n_vectors: int) -> dict[Id, int]:
    if len(item_ids) != n_vectors:
        raise ValueError(f"there are {len(item_ids)} item ids for {n_vectors} vectors")
    row_of: dict[Id, int] = {}
    for row, item in enumerate(item_ids):
        if row_of.setdefault(item, row) != row:
            raise ValueError(f"the item id {item!r} is given twice")
    if -1 in row_of:
        raise ValueError("-1 cannot be an item id: it stands for no click")
    return row_of
