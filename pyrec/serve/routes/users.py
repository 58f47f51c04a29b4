"""The routes for readers."""

from pyrec.serve import bodies, replies
from pyrec.serve.router import Router
from pyrec.serve.routes.operation import DONE, Body, Operation, dated


class UserRoutes:
    def __init__(self, router: Router) -> None:
        self._router = router

    def operations(self) -> list[Operation]:
        return [
            Operation("/users", self.add_user, bodies.NewUser, replies.Skipped, 1024),
            Operation("/users/history", self.add_history, bodies.History, replies.Skipped, 1024),
            Operation("/users/block", self.block, bodies.Blocks, replies.Done, 1024),
            Operation("/users/unblock", self.unblock, bodies.Blocks, replies.Done, 1024),
            Operation("/users/merge", self.merge_users, bodies.Merge, replies.Merged, 1024),
            Operation("/users/export", self.export_user, bodies.User, replies.Export, 64),
            Operation("/users/remove", self.remove_user, bodies.User, replies.Erased, 1024),
        ]

    async def add_user(self, body: Body) -> Body:
        """Add a user, with earlier clicks oldest first."""
        return await self._write("add_user", body)

    async def add_history(self, body: Body) -> Body:
        """Add to a user's earlier clicks, oldest first."""
        return await self._write("add_history", body)

    async def block(self, body: Body) -> Body:
        """Never show a user these items, or any with these tags."""
        return await self._write("block", body)

    async def unblock(self, body: Body) -> Body:
        """Lift a user's blocks."""
        return await self._write("unblock", body)

    async def merge_users(self, body: Body) -> Body:
        """Move all that is known of a visitor to the user that they logged in as. It is safe to retry."""
        return DONE | await self._router.merge_users(dated(body))

    async def export_user(self, body: Body) -> Body:
        """What is kept about a user."""
        return await self._router.part_of(body["user_id"]).export_user(body["user_id"])

    async def remove_user(self, body: Body) -> Body:
        """Erase a user, and drop any later feedback for them. The log and the next snapshot lose them too."""
        return await self._write("erase", body)

    async def _write(self, kind: str, body: Body) -> Body:
        return DONE | await self._router.part_of(body["user_id"]).write(kind, body)
