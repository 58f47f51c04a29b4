"""The routes that look after the service."""

from msgspec.json import encode

from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Unavailable
from pyrec.serve.experiment.lift import outcome
from pyrec.serve.http import replies
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.routes.operation import DONE, JSON, Access, Operation, Reply, Response


class UpkeepRoutes:
    def __init__(self, router: Router, metrics: Metrics) -> None:
        self._router, self._metrics = router, metrics

    def operations(self) -> list[Operation]:
        return [
            Operation("/ping", self.ping, None, replies.Done, 1024, "GET", Access.FEED),
            Operation("/snapshot", self.snapshot, None, replies.Done, 4),
            Operation("/refit", self.refit, None, replies.Done, 1),
            Operation("/health", self.health, None, replies.Health, 64, "GET", Access.PUBLIC),
            Operation("/experiment", self.experiment, None, replies.Experiment, 64, "GET"),
            Operation("/metrics", self.metrics, None, None, 64, "GET"),
        ]

    async def snapshot(self, _: bytes) -> Reply:
        """Save the model and empty the journal now."""
        await self._router.snapshot()
        return DONE

    async def refit(self, _: bytes) -> Reply:
        """Refit the shared model now, and save it."""
        await self._router.refit()
        return DONE

    async def ping(self, _: bytes) -> Reply:
        """Do nothing: shows that the process is alive."""
        return DONE

    async def health(self, _: bytes) -> Response:
        """Readiness: 200 if every shard serves slates, and otherwise 503."""
        statuses = await self._router.statuses()
        live = [status for status in statuses if status]
        health: replies.Health = {
            "ready": all(statuses),
            "writable": all(status and status.writable for status in statuses),
            "users": sum(status.users for status in live),
            "items": max((status.items for status in live), default=0),
            "snapshot_failing": any(status.snapshot_failing for status in live),
            "snapshot_age": round(max((status.snapshot_age for status in live), default=0), 1),
        }
        return Response(200 if health["ready"] else 503, encode(health), JSON)

    async def experiment(self, _: bytes) -> Reply:
        """Each arm's click rate and pyrec's lift over the holdout, with 95% intervals."""
        statuses = await self._router.statuses()
        if not all(statuses):
            raise Unavailable("a shard is restarting, and the counts would lack its readers")
        return outcome([status.experiment for status in statuses if status])

    async def metrics(self, _: bytes) -> Response:
        """Latency, click rate and sizes, for Prometheus."""
        return Response(200, self._metrics.render(await self._router.statuses()), Metrics.HEADERS)
