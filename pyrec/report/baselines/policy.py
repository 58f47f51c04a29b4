"""What the baselines share: ids turned into rows, the record of a visit, and full slates."""

import copy
import random
from collections.abc import Iterable
from itertools import islice
from typing import Any, ClassVar, Self

from pyrec.base.ids import Id
from pyrec.contest.protocols import NO_CLICK, SLATE_SIZE
from pyrec.report.baselines.article_index import ArticleIndex


class Baseline:
    name: ClassVar[str]
    learns: ClassVar[bool] = True

    def __init__(self, catalogue: ArticleIndex, seed: int) -> None:
        self.catalogue = catalogue
        self.random = random.Random(seed)
        self.seen: dict[Id, set[int]] = {}  # the history, and this visit's clicks and missed slates

    def propose(self, user: Id) -> list[int]:
        """Different rows, best first. Random ones fill a short slate."""
        return []

    def learn(self, user: Id, rows: list[int], clicked: int | None) -> None:
        pass

    def start_session(self, user: Id) -> None:
        self.seen[user] = set(self.catalogue.histories.get(user, ()))

    def recommend(self, user: Id) -> list[Any]:
        rows, ids = self.propose(user), self.catalogue.ids
        while len(rows) < SLATE_SIZE:
            if (row := self.random.randrange(len(ids))) not in rows:
                rows.append(row)
        return [ids[row] for row in rows]

    def update(self, user: Id, slate: list[Any], clicked: Any) -> None:
        row_of = self.catalogue.row_of
        rows = [row_of[item] for item in slate]
        row = None if clicked == NO_CLICK else row_of[clicked]
        # The items beside a click may only have lost to it, so they can be shown again.
        self.seen[user].update(rows if row is None else [row])
        self.learn(user, rows, row)

    def copy(self) -> Self:
        """The twin keeps what was learned, and no visit."""
        return copy.deepcopy(self, {id(self.seen): {}})

    def unseen(self, user: Id, rows: Iterable[int], count: int = SLATE_SIZE) -> list[int]:
        seen = self.seen[user]
        return list(islice((row for row in rows if row not in seen), count))


class RandomSlates(Baseline):
    name = "Random slates"
    learns = False
