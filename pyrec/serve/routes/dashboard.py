"""The route that people read."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from starlette.responses import HTMLResponse, Response

from pyrec.serve.arms import HELD_OUT, arm_of
from pyrec.serve.dashboard import clicks, lists, page, questions
from pyrec.serve.dashboard.latency import latency
from pyrec.serve.dashboard.markup import Markup, join, note
from pyrec.serve.dashboard.query import SPANS, Query
from pyrec.serve.errors import Refusal
from pyrec.serve.feed import Feed
from pyrec.serve.lift import outcome
from pyrec.serve.metrics import Metrics
from pyrec.serve.router import Router
from pyrec.serve.routes.operation import Operation

T = TypeVar("T")
_PATIENCE = 5  # seconds


class WebPage(Operation):
    """A browser opens it. Its handler gets the query string, and answers in HTML."""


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
            _panel(router.part_of(None).read(questions.trending, now), lists.trending),
            _panel(self._preview(query, now), lists.slate),
        )
        document = page.document(
            statuses,
            now,
            result=clicks.result(outcome(statuses)),
            clicks=join(page.spans(query), chart),
            trending=trending,
            latency=latency(self._metrics.routes),
            slate=join(lists.form(query), slate),
        )
        return HTMLResponse(document, headers=page.HEADERS)

    async def _preview(self, query: Query, now: float) -> lists.Preview | None:
        if not query.reader:
            return None
        ids = query.ids()
        known = [user for user in ids if await self._router.part_of(user).read(questions.knows, user)]
        user = (known or ids)[0]
        is_held_out = arm_of(user, self._feed.holdout) == HELD_OUT
        items = await self._router.part_of(user).read(questions.explained_slate, user, is_held_out, now)
        return lists.Preview(user, bool(known), is_held_out, bool(self._feed.log), items)


async def _panel(facts: Awaitable[T], draw: Callable[[T], Markup]) -> Markup:
    """One that fails leaves the others standing."""
    try:
        return await asyncio.to_thread(draw, await asyncio.wait_for(facts, _PATIENCE))
    except Refusal as refusal:
        return note(f"Cannot be shown: {refusal}.")
    except TimeoutError:
        return note("Cannot be shown: a shard is not answering.")
