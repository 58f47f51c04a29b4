"""How a reader's slate is chosen: by their arm, and drawn at random if slates are logged."""

from collections.abc import Awaitable
from typing import NamedTuple

from pyrec.recommender import Id
from pyrec.serve import reads, tickets
from pyrec.serve.arms import FEED, arm_of
from pyrec.serve.part import Part
from pyrec.serve.router import Router
from pyrec.serve.slate_log import Row, SlateLog
from pyrec.serve.state import Body


class Served(NamedTuple):
    items: list[Id]
    chances: list[float] | None = None
    arm: str = FEED


class Feed:
    def __init__(self, router: Router, holdout: float = 0, log: SlateLog | None = None) -> None:
        self._router, self.holdout, self.log = router, holdout, log

    async def slate(self, user: Id, options: Body) -> Served:
        part, arm = self._router.part_of(user), arm_of(user, self.holdout)
        if arm != FEED:
            items = await part.read(reads.most_read_box, user, options)
            return Served(items, [1.0] * len(items) if self.log else None, arm)
        return Served(*await part.sample(user, options)) if self.log else Served(await part.recommend(user, options))

    async def slates(self, users: list[Id], options: Body) -> list[Served]:
        if not self.log and not self.holdout:
            return [Served(items) for items in await self._router.recommend_many(users, options)]
        arms = [arm_of(user, self.holdout) for user in users]

        def ask(part: Part, rows: list[int]) -> Awaitable[list[reads.Drawn]]:
            asked = [(users[row], arms[row] != FEED) for row in rows]
            return part.read(reads.mixed_slates, asked, options, bool(self.log))

        return [Served(*drawn, arm) for drawn, arm in zip(await self._router.for_each(users, ask), arms, strict=True)]

    def issue(self, user: Id, served: Served, time: float, options: Body, earlier: int | None) -> str:
        """The slate's id. `time` is the server's, and `options` are the request's."""
        number = self.record(user, served, options["now"])
        ticket = tickets.Ticket(number, user, round(time, 3), served.items, earlier, options.get("context"))
        return self._router.tickets.issue(ticket)

    def record(self, user: Id, served: Served, now: float) -> int:
        number = tickets.next_number()
        if self.log and served.chances is not None:
            self.log.add(number, Row(now, user, served.arm, served.items, served.chances))
        return number
