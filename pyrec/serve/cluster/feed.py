"""How a reader's slate is chosen: by their arm, and drawn at random if slates are logged."""

from collections.abc import Awaitable

from pyrec.base.ids import Id
from pyrec.serve.cluster import reads
from pyrec.serve.cluster.partition import Drawn, Options, Partition
from pyrec.serve.cluster.router import Router
from pyrec.serve.experiment.arms import FEED, arm_of
from pyrec.serve.experiment.slate_log import Row, SlateLog


class Feed:
    def __init__(self, router: Router, log: SlateLog | None = None) -> None:
        self._router, self.log = router, log

    def arm_of(self, user: Id) -> str:
        return arm_of(user, self._router.facts.holdout)

    def slate(self, user: Id, options: Options) -> Awaitable[Drawn]:
        if self._router.facts.holdout and self.arm_of(user) != FEED:
            return self._box(user, options)
        return self._router.partition_of(user).slate(user, options, self.log is not None)

    async def _box(self, user: Id, options: Options) -> Drawn:
        return (await self.slates([user], options))[0]

    async def slates(self, users: list[Id], options: Options) -> list[Drawn]:
        if not self.log and not self._router.facts.holdout:
            return [(items, None) for items in await self._router.slates(users, options)]

        def ask(partition: Partition, rows: list[int]) -> Awaitable[list[Drawn]]:
            asked = [(users[row], self.arm_of(users[row]) != FEED) for row in rows]
            return partition.read(reads.mixed_slates, asked, options, self.log is not None)

        return await self._router.for_each(users, ask)

    def record(self, number: int, user: Id, drawn: Drawn, now: float) -> None:
        items, chances = drawn
        if self.log and chances is not None:
            self.log.add(number, Row(now, user, self.arm_of(user), items, chances))
