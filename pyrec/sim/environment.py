"""Simulated environments with the contest's five methods."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import ArrayLike

from pyrec.base.ids import Id
from pyrec.sim.patience import HORIZON
from pyrec.sim.population import Population
from pyrec.sim.profiles import SLATE_SIZE
from pyrec.sim.reader import Reader
from pyrec.sim.worlds import DEFAULT_WORLD, World


@dataclass(slots=True)
class _Visit:
    user: Id
    reader: Reader
    patience: float


class _Environment:
    """`seed` decides turns and clicks, not who the readers are: training and testing meet the same people.

    Give a `population` in place of the other arguments to build it once, or to draw other readers.
    """

    _meets_everyone: ClassVar[bool]

    def __init__(
        self,
        vectors: ArrayLike | None = None,
        histories: Mapping[Id, Sequence[Id]] | Mapping[int, Sequence[int]] | None = None,
        *,
        item_ids: Iterable[Id] | None = None,
        world: str | World | None = None,
        seed: int = 0,
        population: Population | None = None,
    ) -> None:
        if population is None:
            population = Population(
                vectors, histories, item_ids=item_ids, world=DEFAULT_WORLD if world is None else world
            )
        elif any(argument is not None for argument in (vectors, histories, item_ids, world)):
            raise ValueError("give either a population, or vectors, histories, item_ids and world to build one from")
        self.population = population
        everyone = population.user_ids
        self._users = everyone if self._meets_everyone else everyone[: (len(everyone) + 1) // 2]
        self._rng = random.Random(f"{seed} {self._meets_everyone}")
        self.reset()

    def reset(self) -> None:
        """Start an episode: every user begins a new visit."""
        full = self.population.world.patience.full
        self._visits = [_Visit(user, self.population.reader(user, self._rng), full) for user in self._users]
        self._active = self._visits.copy()
        self._pick_turn()

    def has_next_state(self) -> bool:
        """Whether any user is still active."""
        return bool(self._active)

    def get_state(self) -> Id:
        """The user whose turn it is, or -1."""
        return self._active[self._turn].user if self._active else -1

    def get_response(self, slate: Sequence[Id]) -> tuple[Id, bool]:
        """Show five items. Return the clicked one or -1, and whether the user stays.

        A slate that breaks the rules is an AssertionError, as in the contest, and changes nothing.
        """
        rows = self._checked_rows(slate)
        visit = self._active[self._turn]
        slot = visit.reader.respond(rows)
        visit.patience = self.population.world.patience.after(visit.patience, slot is not None)
        stays = visit.patience > 0 and visit.reader.steps < HORIZON
        if not stays:
            self._active[self._turn] = self._active[-1]
            self._active.pop()
        self._pick_turn()
        return -1 if slot is None else slate[slot], stays

    def get_score(self) -> list[float]:
        """Each user's steps so far divided by 2,000, in order of user id."""
        return [visit.reader.steps / HORIZON for visit in self._visits]

    def oracle_reader(self) -> Reader:
        """The hidden state of the user whose turn it is. Whatever calls this is an oracle, not a policy."""
        if not self._active:
            raise AssertionError("no user is active: call reset()")
        return self._active[self._turn].reader

    def _pick_turn(self) -> None:
        self._turn = int(self._rng.random() * len(self._active))

    def _checked_rows(self, slate: Sequence[Id]) -> list[int]:
        if not self._active:
            raise AssertionError("no user is active: call reset()")
        if len(slate) != SLATE_SIZE or len(set(slate)) != SLATE_SIZE:
            raise AssertionError(f"a slate is {SLATE_SIZE} different items, got {list(slate)}")
        row_of = self.population.row_of
        try:
            return [row_of[item] for item in slate]
        except KeyError as error:
            raise AssertionError(f"there is no item {error.args[0]!r}") from None


class TrainingEnvironment(_Environment):
    """Meets the first half of the users, in order of id."""

    _meets_everyone = False


class TestingEnvironment(_Environment):
    """Meets all the users."""

    __test__ = False  # pytest would collect it by its name
    _meets_everyone = True
