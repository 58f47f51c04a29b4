"""The routes that return items."""

import asyncio
import time
from typing import Any

from pyrec.recommender import Id
from pyrec.serve import bodies, reads, replies, tickets
from pyrec.serve.errors import Refusal
from pyrec.serve.feed import Feed, Served
from pyrec.serve.metrics import Metrics
from pyrec.serve.pages import Pages
from pyrec.serve.router import Router
from pyrec.serve.routes.operation import Access, Body, Operation, dated
from pyrec.serve.texts import Texts, check_source

LISTED = 10  # items, where a route other than /recommend is given no k
_TAG_FILTERS = ("tags", "all_tags", "exclude_tags")
_NO_TIMES = "max_age passes nothing, as no item has a time; give the items times"
_DETAILS = ("scores", "tags", "times")


class SlateRoutes:
    def __init__(self, router: Router, feed: Feed, metrics: Metrics, texts: Texts) -> None:
        self._feed = feed
        self._router, self._metrics, self._texts, self._pages = router, metrics, texts, Pages()

    def operations(self) -> list[Operation]:
        return [
            Operation("/recommend", self.recommend, bodies.Recommend, replies.Slate, 1024, access=Access.FEED),
            Operation(
                "/recommend/batch", self.recommend_batch, bodies.RecommendBatch, replies.Slates, 64, access=Access.FEED
            ),
            Operation("/rank", self.rank, bodies.Rank, replies.Ranked, 256, access=Access.FEED),
            Operation("/similar", self.similar, bodies.Similar, replies.Listing, 1024, access=Access.FEED),
            Operation("/search", self.search, bodies.Search, replies.Listing, 256, access=Access.FEED),
            Operation("/trending", self.trending, bodies.Trending, replies.Listing, 1024, access=Access.FEED),
            Operation("/explain", self.explain, bodies.Explain, replies.Explanation, 1024),
        ]

    async def recommend(self, body: Body) -> Body:
        """A slate for one user, best first."""
        user, wanted, served = body.pop("user_id"), body.pop("include", None), time.time()
        earlier = self._turn(body.pop("cursor", None), body)
        slate = await self._feed.slate(user, dated(body))
        self._metrics.slates += 1
        items, ticket = slate.items, self._feed.issue(user, slate, served, body, earlier)
        reply = {"items": items, "slate_id": ticket, "cursor": ticket if self._is_full(items, body) else None}
        if wanted:
            reply |= (await self._router.details([user], [items], wanted, body))[0]
        return await self._warned(reply, items, body)

    async def recommend_batch(self, body: Body) -> Body:
        """A slate for each user, in the users' order."""
        users, wanted, cursors = body.pop("user_ids"), body.pop("include", None) or [], body.pop("cursors", None)
        if len(users) * (body.get("k") or self._router.slate_size) > bodies.MAX_BATCH_ITEMS:
            raise Refusal(f"users times k must be at most {bodies.MAX_BATCH_ITEMS:,}")
        served, earlier = time.time(), [None] * len(users)
        if cursors is None:
            drawn = await self._feed.slates(users, dated(body))
        else:
            drawn, earlier = await self._next_pages(users, cursors, dated(body))
        slates, now = [slate.items for slate in drawn], body["now"]
        self._metrics.slates += len(slates)
        reply: Body = {"slates": slates}
        if cursors is not None or "slate_ids" in wanted:
            rows = zip(users, drawn, earlier, strict=True)
            issued = [self._feed.issue(user, slate, served, body, before) for user, slate, before in rows]
            pages = zip(issued, slates, strict=True)
            reply |= {"slate_ids": issued, "cursors": [t if self._is_full(items, body) else None for t, items in pages]}
        elif self._feed.log:
            for user, slate in zip(users, drawn, strict=True):
                self._feed.record(user, slate, now)
        if names := [name for name in _DETAILS if name in wanted]:
            details = await self._router.details(users, slates, names, body)
            reply |= {name: [row[name] for row in details] for name in names}
        return await self._warned(reply, slates[0], body) if slates else reply

    async def _next_pages(self, users: list[Id], cursors: list[Any], options: Body) -> tuple[list[Served], list[Any]]:
        if len(cursors) != len(users):
            raise Refusal(f"there are {len(cursors)} cursors for {len(users)} users")
        if len(users) > bodies.MAX_PAGED_ROWS:
            raise Refusal(f"a batch with cursors may have at most {bodies.MAX_PAGED_ROWS:,} users")
        rows = [dict(options) for _ in users]
        earlier = [self._turn(cursors[row], rows[row], f"cursors[{row}]") for row in range(len(users))]
        return await asyncio.gather(*map(self._feed.slate, users, rows)), earlier

    async def rank(self, body: Body) -> Body:
        """The caller's own candidates, by the chance of a click if they are shown."""
        user, given, wanted = body.pop("user_id"), body.pop("items"), body.pop("include", None) or []
        part = self._router.part_of(user)
        found = await part.read(reads.look_up, "rank", [user, given], dated(body))
        reply = await self._listed(user, found, wanted, body)
        if body.get("skip_unknown"):
            reply["unknown"] = await part.read(reads.unknown_items, given)
        return reply

    async def similar(self, body: Body) -> Body:
        """The items most like one item."""
        return await self._look_up("similar", [body.pop("item_id")], body)

    async def search(self, body: Body) -> Body:
        """The items nearest to a vector or a text."""
        if not self._router.dimension:
            raise Refusal("the model was made from ids alone, so it has no text or vectors to search; /similar works")
        check_source(body, self._router.dimension, "the query")
        vector = body.pop("vector") if "vector" in body else await self._texts.query(body.pop("text"))
        return await self._look_up("search", [vector], body)

    async def trending(self, body: Body) -> Body:
        """The items most read lately."""
        return await self._look_up("trending", [], body)

    async def _look_up(self, kind: str, subject: list[Any], body: Body) -> Body:
        wanted, user = body.pop("include", None) or [], body.pop("user_id", None)
        earlier = self._turn(body.pop("cursor", None), body)
        body |= {"user": user, "k": LISTED if body.get("k") is None else body["k"]}
        found = await self._router.part_of(user).read(reads.look_up, kind, subject, dated(body))
        reply = await self._listed(user, found, wanted, body)
        page = tickets.Ticket(tickets.next_number(), None, round(time.time(), 3), reply["items"], earlier)
        return reply | {"cursor": self._router.tickets.issue(page) if self._is_full(page.items, body) else None}

    async def _listed(self, user: Any, found: list[tuple[Id, float]], wanted: list[str], options: Body) -> Body:
        items = [item for item, _ in found]
        reply: Body = {"items": items}
        if "scores" in wanted:
            reply["scores"] = [score for _, score in found]
        if labels := [name for name in wanted if name != "scores"]:
            reply |= (await self._router.details([user], [items], labels, options))[0]
        return await self._warned(reply, items, options)

    async def explain(self, body: Body) -> Body:
        """The terms of an item's score for a user, in logits."""
        user, item = body["user_id"], body["item_id"]
        return await self._router.part_of(user).read(reads.explanation, user, item, dated(body))

    def _turn(self, cursor: str | None, options: Body, place: str = "cursor") -> int | None:
        """Excludes the earlier pages, and returns the number of the last of them."""
        if cursor is None:
            return None
        number, seen = self._pages.turn(self._router.tickets.read(cursor, place), place)
        options["exclude"] = [*seen, *(options.get("exclude") or ())]
        return number

    def _is_full(self, items: list[Id], options: Body) -> bool:
        return len(items) == (options.get("k") or self._router.slate_size)

    async def _warned(self, reply: Body, items: list[Id], options: Body) -> Body:
        is_empty = options.get("max_age") is not None and len(items) <= len(options.get("pins") or ())
        if is_empty and not await self._router.part_of(None).read(reads.has_times):
            reply["warning"] = _NO_TIMES
        tags = [tag for name in _TAG_FILTERS for tag in options.get(name) or ()]
        tags += [tag for tag, factor in (options.get("boost") or {}).items() if factor == 0]
        if tags and (unknown := await self._router.part_of(None).read(reads.unknown_tags, tags)):
            reply["warning"] = f"a filter names the tag {unknown[0]!r}, which no item has"
        return reply
