"""One reader during one visit."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pyrec.sim.items import HiddenItems
from pyrec.sim.warps import Matrix
from pyrec.sim.worlds import World


@dataclass(frozen=True)
class Profile:
    """What a reader brings to every visit. Their tastes are unit rows, and their history holds catalogue rows."""

    tastes: Matrix
    gain: float
    bar: float
    history: Sequence[int]


class Reader:
    """Values items and remembers the visit. Items are catalogue rows, and a slate may have any length.

    utility = gain * max over tastes of (taste . traits) + appeal - bar - repeat loss - fatigue

    All of this is hidden state: it is for environments and for oracles that are labelled as such, not for policies.
    """

    def __init__(self, profile: Profile, items: HiddenItems, world: World, rng: random.Random) -> None:
        self._profile, self._items, self._world, self._rng = profile, items, world, rng
        self._tastes = profile.tastes.copy()
        self._clicked_at = dict.fromkeys(profile.history, 0)
        self._times_ignored: dict[int, int] = {}
        self.steps = 0

    def utilities(self, rows: Sequence[int]) -> list[float]:
        """What each of a few items is worth now, on the scale of the choice model."""
        # Plain Python beats NumPy at the size of a slate.
        matches = self._items.traits.take(rows, axis=0).dot(self._tastes.T).tolist()
        gain, bar, appeal = self._profile.gain, self._profile.bar, self._items.appeal.item
        return [
            gain * max(match) + appeal(row) - bar - self._weariness(row)
            for row, match in zip(rows, matches, strict=True)
        ]

    def all_utilities(self) -> NDArray[np.float32]:
        """What every item of the catalogue is worth now."""
        match = (self._tastes @ self._items.traits.T).max(axis=0)
        utilities = self._profile.gain * match + self._items.appeal - self._profile.bar
        for row in self._clicked_at.keys() | self._times_ignored.keys():
            utilities[row] -= self._weariness(row)
        return utilities

    def respond(self, rows: Sequence[int]) -> int | None:
        """Look at a slate, and return the slot that was clicked, if any."""
        luck = self._rng.random()
        clicked = None
        for slot, chance in enumerate(self._world.choice.probabilities(self.utilities(rows))):
            luck -= chance
            if luck < 0:
                clicked = slot
                break
        self.experience(rows, clicked)
        return clicked

    def experience(self, rows: Sequence[int], clicked_slot: int | None) -> None:
        """Move one step on, after a choice that was made here or elsewhere."""
        world = self._world
        self.steps += 1
        if world.fatigue:
            for row in rows:
                self._times_ignored[row] = self._times_ignored.get(row, 0) + 1
        if clicked_slot is not None:
            row = rows[clicked_slot]
            self._clicked_at[row] = self.steps
            self._times_ignored.pop(row, None)
            if world.pull:
                self._move_taste(int(self._tastes.dot(self._items.traits[row]).argmax()), row, world.pull)
        if world.drift:
            self._move_taste(self.steps % world.tastes, self._rng.randrange(len(self._items.traits)), world.drift)

    def _weariness(self, row: int) -> float:
        loss = self._world.fatigue * self._times_ignored.get(row, 0)
        if row in self._clicked_at:
            loss += self._world.repeats(self.steps - self._clicked_at[row])
        return loss

    def _move_taste(self, which: int, towards_row: int, amount: float) -> None:
        taste = self._tastes[which]
        taste += amount * self._items.traits[towards_row]
        taste /= math.sqrt(taste.dot(taste)) or 1
