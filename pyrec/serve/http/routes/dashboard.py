"""The route that people read."""

import asyncio
import time
from collections.abc import Awaitable
from typing import NamedTuple, TypeVar

from pyrec.base.ids import Id
from pyrec.serve.cluster.feed import Feed
from pyrec.serve.cluster.router import Router
from pyrec.serve.dashboard import page, questions, words
from pyrec.serve.dashboard.chart import Chart, chart
from pyrec.serve.dashboard.latency import latency
from pyrec.serve.dashboard.query import KINDS, SPANS, Query
from pyrec.serve.errors import Refusal
from pyrec.serve.experiment.arms import HELD_OUT
from pyrec.serve.experiment.lift import outcome
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.routes.operation import Operation, Response, WebPage

T = TypeVar("T")
_PATIENCE = 5  # seconds


class Reader(NamedTuple):
    id: Id
    is_known: bool
    is_held_out: bool
    is_drawn: bool
    preview: questions.Preview


class DashboardRoutes:
    def __init__(self, router: Router, feed: Feed, metrics: Metrics) -> None:
        self._router, self._feed, self._metrics = router, feed, metrics

    def operations(self) -> list[Operation]:
        return [WebPage("/dashboard", self.dashboard, None, None, 8, "GET")]

    async def dashboard(self, query_string: bytes) -> Response:
        """A page of click rates, the feed's health, what is trending, latency, and the slate of ?reader=ID."""
        query, now, router = Query.parse(query_string), time.time(), self._router
        statuses, drawn, health, trending, reader = await asyncio.gather(
            router.statuses(),
            _panel(self._chart(query, now)),
            _panel(router.first.read(questions.health, list(self._metrics.latest_slates))),
            _panel(router.first.read(questions.trending, now)),
            _panel(self._reader(query, now)),
        )
        result = outcome([own.experiment for own in statuses if own]) if all(statuses) else None
        document = await asyncio.to_thread(
            page.dashboard,
            query=query,
            spans=SPANS,
            kinds=KINDS,
            now=now,
            statuses=statuses,
            outcome=result,
            lead=result and words.lead(result),
            chart=drawn,
            health=health,
            trending=trending,
            reader=reader,
            latency=latency(self._metrics.routes),
        )
        return Response(200, document.encode(), page.HEADERS)

    async def _chart(self, query: Query, now: float) -> Chart | None:
        return await asyncio.to_thread(chart, await self._router.minutes(), SPANS[query.span], now)

    async def _reader(self, query: Query, now: float) -> Reader | None:
        if not query.reader:
            return None
        ids = query.ids()
        known = [user for user in ids if await self._router.partition_of(user).read(questions.knows, user)]
        user = (known or ids)[0]
        is_held_out = self._feed.arm_of(user) == HELD_OUT
        preview = await self._router.partition_of(user).read(questions.preview, user, is_held_out, now)
        return Reader(user, bool(known), is_held_out, bool(self._feed.log), preview)


async def _panel(facts: Awaitable[T]) -> T | str:
    """The facts, or why there are none. One panel that fails leaves the others standing."""
    try:
        return await asyncio.wait_for(facts, _PATIENCE)
    except Refusal as refusal:
        return str(refusal)
    except TimeoutError:
        return "a shard is not answering"
