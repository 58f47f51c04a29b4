"""What each route does. A handler's docstring is its summary in OpenAPI."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from starlette.responses import JSONResponse, Response

from pyrec.serve import bodies
from pyrec.serve.errors import Refusal, Unavailable
from pyrec.serve.feedback import fault_of
from pyrec.serve.metrics import Metrics
from pyrec.serve.router import Router
from pyrec.serve.state import Body
from pyrec.text import encoder

_DONE: Body = {"ok": True}


class Operation(NamedTuple):
    path: str
    handler: Callable[[Any], Awaitable[Any]]
    request: type | None
    reply: type | None
    capacity: int  # requests under way, past which the next gets a 503
    method: str = "POST"
    is_public: bool = False  # needs no token


class Routes:
    def __init__(self, router: Router, metrics: Metrics, encoder_dir: Path | None) -> None:
        self._router, self._metrics, self._encoder_dir = router, metrics, encoder_dir
        self._encoder: encoder.Encoder | None = None
        self._encoding = ThreadPoolExecutor(1, "pyrec-encoder")

    def operations(self) -> list[Operation]:
        return [
            Operation("/recommend", self.recommend, bodies.Recommend, bodies.Slate, 1024),
            Operation("/ping", self.ping, None, bodies.Done, 1024, "GET"),
            Operation("/feedback", self.feedback, bodies.Feedback, bodies.Counted, 1024),
            Operation("/recommend/batch", self.recommend_batch, bodies.RecommendBatch, bodies.Slates, 64),
            Operation("/feedback/batch", self.feedback_batch, bodies.FeedbackBatch, bodies.Counted, 64),
            Operation("/users", self.add_user, bodies.NewUser, bodies.Done, 1024),
            Operation("/users/remove", self.remove_user, bodies.User, bodies.Done, 1024),
            Operation("/items", self.add_items, bodies.NewItems, bodies.Done, 64),
            Operation("/items/remove", self.remove_items, bodies.ItemIds, bodies.Done, 64),
            Operation("/snapshot", self.snapshot, None, bodies.Done, 4),
            Operation("/refit", self.refit, None, bodies.Done, 1),
            Operation("/health", self.health, None, bodies.Health, 64, "GET", is_public=True),
            Operation("/metrics", self.metrics, None, None, 64, "GET"),
        ]

    async def recommend(self, body: Body) -> Body:
        """A slate for one user, best first."""
        user = body.pop("user_id")
        items = await self._router.part_of(user).recommend(user, _dated(body))
        self._metrics.slates += 1
        return {"items": items}

    async def recommend_batch(self, body: Body) -> Body:
        """A slate for each user, in the users' order."""
        users = body.pop("user_ids")
        if len(users) * (body.get("k") or self._router.slate_size) > bodies.MAX_BATCH_ITEMS:
            raise Refusal(f"users times k must be at most {bodies.MAX_BATCH_ITEMS:,}")
        slates = await self._router.recommend_many(users, _dated(body))
        self._metrics.slates += len(slates)
        return {"slates": slates}

    async def feedback(self, body: Body) -> Body:
        """Learn from a slate and its clicks, or from a click alone. Replies once that is durable."""
        return await self.feedback_batch({"events": [body]})

    async def feedback_batch(self, body: Body) -> Body:
        """Learn from several events. If one is bad, none counts."""
        events = body["events"]
        for row, event in enumerate(events):
            if fault := fault_of(event):
                raise Refusal(f"events[{row}]: {fault}" if len(events) > 1 else fault)
            _dated(event)  # before the journal, so that a recovery learns at the same times
        counted, clicks = await self._router.feedback(events)
        self._metrics.feedback += counted
        self._metrics.clicks += clicks
        return {**_DONE, "counted": counted, "duplicates": len(events) - counted}

    async def add_user(self, body: Body) -> Body:
        """Add a user, with earlier clicks oldest first."""
        await self._router.part_of(body["user_id"]).write("add_user", body)
        return _DONE

    async def remove_user(self, body: Body) -> Body:
        """Forget a user. They leave the disk at the next snapshot."""
        await self._router.part_of(body["user_id"]).write("remove_user", body)
        return _DONE

    async def add_items(self, body: Body) -> Body:
        """Add items as vectors or as text, or replace existing ones."""
        for row, item in enumerate(body["items"]):
            self._check_item(item, f"items[{row}]")
        if written := [item for item in body["items"] if "text" in item]:
            await asyncio.get_running_loop().run_in_executor(self._encoding, self._encode, written)
        await self._router.change_catalogue({"add": body["items"]})
        return _DONE

    def _check_item(self, item: Body, place: str) -> None:
        if ("vector" in item) == ("text" in item):
            raise Refusal(f"{place}: give either a vector or a text")
        if "text" in item and not item["text"].strip():
            raise Refusal(f"{place}: the text is empty")
        given, size = ("vector has", len(item["vector"])) if "vector" in item else ("text gives", encoder.DIMENSION)
        if size != self._router.dimension:
            raise Refusal(f"{place}: the {given} {size} dimensions, but the catalogue has {self._router.dimension}")

    def _encode(self, items: list[Body]) -> None:
        try:
            self._encoder = self._encoder or encoder.Encoder(self._encoder_dir)
        except (ValueError, OSError, RuntimeError) as error:
            raise Unavailable(f"cannot load the text encoder: {error}") from None
        for item, vector in zip(items, self._encoder.encode([item.pop("text") for item in items]), strict=True):
            item["vector"] = vector.tolist()

    async def remove_items(self, body: Body) -> Body:
        """Remove items. If one is unknown, none is removed."""
        await self._router.change_catalogue({"remove": body["item_ids"]})
        return _DONE

    async def snapshot(self, _: None) -> Body:
        """Save the model and empty the journal now."""
        await self._router.snapshot()
        return _DONE

    async def refit(self, _: None) -> Body:
        """Refit the shared model now, and save it."""
        await self._router.refit()
        return _DONE

    async def ping(self, _: None) -> Body:
        """Do nothing: shows that the process is alive."""
        return _DONE

    async def health(self, _: None) -> Response:
        """Readiness: 200 if every shard serves slates, and otherwise 503."""
        statuses = await self._router.statuses()
        live = [status for status in statuses if status]
        health: bodies.Health = {
            "ready": all(statuses),
            "writable": all(status and status["writable"] for status in statuses),
            "users": sum(status["users"] for status in live),
            "items": max((status["items"] for status in live), default=0),
        }
        return JSONResponse(health, 200 if health["ready"] else 503)

    async def metrics(self, _: None) -> Response:
        """Latency, click rate and sizes, for Prometheus."""
        return Response(self._metrics.render(await self._router.statuses()), media_type=Metrics.MEDIA_TYPE)


def _dated(body: Body) -> Body:
    if body.get("now") is None:
        body["now"] = time.time()
    return body
