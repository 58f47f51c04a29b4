"""The route that people read."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pyrec.serve.cluster.feed import Feed
from pyrec.serve.cluster.router import Router
from pyrec.serve.dashboard import clicks, lists, page, questions
from pyrec.serve.dashboard.latency import latency
from pyrec.serve.dashboard.markup import Markup, join, note
from pyrec.serve.dashboard.query import SPANS, Query
from pyrec.serve.errors import Refusal
from pyrec.serve.experiment.arms import HELD_OUT
from pyrec.serve.experiment.lift import outcome
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.routes.operation import Operation, Response, WebPage

T = TypeVar("T")
_PATIENCE = 5  # seconds


class DashboardRoutes:
    def __init__(self, router: Router, feed: Feed, metrics: Metrics) -> None:
        self._router, self._feed, self._metrics = router, feed, metrics

    def operations(self) -> list[Operation]:
        return [WebPage("/dashboard", self.dashboard, None, None, 8, "GET")]

    async def dashboard(self, query_string: bytes) -> Response:
        """A page of click rates, latency, what is trending, and the slate of ?reader=ID."""
        query, now, router = Query.parse(query_string), time.time(), self._router
        statuses, chart, trending, slate = await asyncio.gather(
            router.statuses(),
            _panel(router.minutes(), lambda minutes: clicks.chart(minutes, SPANS[query.span], now)),
            _panel(router.partition_of(None).read(questions.trending, now), lists.trending),
            _panel(self._preview(query, now), lists.slate),
        )
        document = page.document(
            statuses,
            now,
            result=clicks.result(outcome([own.experiment for own in statuses if own]) if all(statuses) else None),
            clicks=join(page.spans(query), chart),
            trending=trending,
            latency=latency(self._metrics.routes),
            slate=join(lists.form(query), slate),
        )
        return Response(200, document.encode(), page.HEADERS)

    async def _preview(self, query: Query, now: float) -> lists.Preview | None:
        if not query.reader:
            return None
        ids = query.ids()
        known = [user for user in ids if await self._router.partition_of(user).read(questions.knows, user)]
        user = (known or ids)[0]
        is_held_out = self._feed.arm_of(user) == HELD_OUT
        items = await self._router.partition_of(user).read(questions.explained_slate, user, is_held_out, now)
        return lists.Preview(user, bool(known), is_held_out, bool(self._feed.log), items)


async def _panel(facts: Awaitable[T], draw: Callable[[T], Markup]) -> Markup:
    """One that fails leaves the others standing."""
    try:
        return await asyncio.to_thread(draw, await asyncio.wait_for(facts, _PATIENCE))
    except Refusal as refusal:
        return note(f"Cannot be shown: {refusal}.")
    except TimeoutError:
        return note("Cannot be shown: a shard is not answering.")
