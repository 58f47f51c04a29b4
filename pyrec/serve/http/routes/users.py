"""The routes for readers."""

import time

from pyrec.serve import messages
from pyrec.serve.cluster import inspections
from pyrec.serve.cluster.router import Router
from pyrec.serve.http import fields, replies, requests
from pyrec.serve.http.routes.operation import Operation, Reply, done


class UserRoutes:
    def __init__(self, router: Router) -> None:
        self._router = router

    def operations(self) -> list[Operation]:
        return [
            Operation("/users", self.add_user, requests.NewUser, replies.Skipped, 1024),
            Operation("/users/history", self.add_history, requests.History, replies.Skipped, 1024),
            Operation("/users/block", self.block, requests.Blocks, replies.Done, 1024),
            Operation("/users/unblock", self.unblock, requests.Blocks, replies.Done, 1024),
            Operation("/users/merge", self.merge_users, requests.Merge, replies.Merged, 1024),
            Operation("/users/export", self.export_user, requests.User, replies.Export, 64),
            Operation("/users/remove", self.remove_user, requests.User, replies.Erased, 1024),
        ]

    async def add_user(self, body: requests.NewUser) -> Reply:
        """Add a user, with earlier clicks oldest first."""
        return await self._write(messages.AddUser(body.user_id, body.history or [], time.time(), body.skip_unknown))

    async def add_history(self, body: requests.History) -> Reply:
        """Add to a user's earlier clicks, oldest first."""
        return await self._write(messages.AddHistory(body.user_id, body.history, time.time(), body.skip_unknown))

    async def block(self, body: requests.Blocks) -> Reply:
        """Never show a user these items, or any with these tags."""
        return await self._write(messages.Block(body.user_id, body.items or [], _tags(body), time.time()))

    async def unblock(self, body: requests.Blocks) -> Reply:
        """Lift a user's blocks."""
        return await self._write(messages.Unblock(body.user_id, body.items or [], _tags(body), time.time()))

    async def merge_users(self, body: requests.Merge) -> Reply:
        """Move all that is known of a visitor to the user that they logged in as. It is safe to retry."""
        return done(await self._router.merge_users(messages.MergeUser(body.user_id, body.into, time.time())))

    async def export_user(self, body: requests.User) -> Reply:
        """What is kept about a user."""
        return await self._router.partition_of(body.user_id).inspect(inspections.export_user, body.user_id)

    async def remove_user(self, body: requests.User) -> Reply:
        """Erase a user, and drop any later feedback for them. The log and the next snapshot lose them too."""
        return await self._write(messages.EraseUser(body.user_id))

    async def _write(self, write: messages.UserWrite) -> Reply:
        return done(await self._router.partition_of(write.user_id).write(write))


def _tags(body: requests.Blocks) -> list[str]:
    return [] if body.tags is None else fields.tags(body.tags, "tags")
