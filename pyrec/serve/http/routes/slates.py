"""The routes that return items, or the readers for one."""

import asyncio
import time
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from msgspec import to_builtins

from pyrec.base.ids import Id
from pyrec.serve.cluster import reads
from pyrec.serve.cluster.feed import Feed
from pyrec.serve.cluster.partition import Drawn, Options
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Refusal
from pyrec.serve.http import fields, replies, requests
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.pages import Earlier, Pages
from pyrec.serve.http.routes.operation import Access, Operation, Reply
from pyrec.serve.http.slate_tokens import SlateToken, SlateTokens, next_number
from pyrec.serve.http.texts import Texts, check_source
from pyrec.serve.messages import Surface

LISTED = 10  # items, where a route other than /recommend is given no k
_TAG_FILTERS = {"tags": fields.tags_or_whole, "all_tags": fields.tags, "exclude_tags": fields.tags_or_whole}
_OPTIONS = frozenset({*requests.ListOptions.__struct_fields__, "exact"})
_DOUBTFUL = frozenset({*_TAG_FILTERS, "boost", "max_age"})  # the options that may earn a warning
_NO_TIMES = "max_age passes nothing, as no item has a time; give the items times"


class SlateRoutes:
    def __init__(self, router: Router, feed: Feed, tokens: SlateTokens, metrics: Metrics, texts: Texts) -> None:
        self._router, self._feed, self._tokens, self._metrics, self._texts = router, feed, tokens, metrics, texts
        self._pages = Pages(tokens)

    def operations(self) -> list[Operation]:
        feed = Access.FEED
        return [
            Operation("/recommend", self.recommend, requests.Recommend, replies.Slate, 1024, access=feed),
            Operation(
                "/recommend/batch", self.recommend_batch, requests.RecommendBatch, replies.Slates, 64, access=feed
            ),
            Operation("/rank", self.rank, requests.Rank, replies.Ranked, 256, access=feed),
            Operation("/similar", self.similar, requests.Similar, replies.Listing, 1024, access=feed),
            Operation("/search", self.search, requests.Search, replies.Listing, 256, access=feed),
            Operation("/trending", self.trending, requests.Trending, replies.Listing, 1024, access=feed),
            Operation("/explain", self.explain, requests.Explain, replies.Explanation, 1024),
            Operation("/audience", self.audience, requests.Audience, replies.Readers, 4),
        ]

    async def recommend(self, body: requests.Recommend) -> Reply:
        """A slate for one user, best first."""
        user, options = body.user_id, self._options(body, served := time.time())
        earlier = None if body.cursor is None else self._turn(body.cursor, options)
        items, _ = drawn = await self._feed.slate(user, options)
        self._metrics.slates += 1
        self._metrics.latest_slates.append((options["now"], items))
        slate_id = self._issue(user, drawn, served, options)
        reply = {"items": items, "slate_id": slate_id, "cursor": self._cursor(items, options, earlier, slate_id)}
        if body.include:
            reply |= (await self._router.details([user], [items], [*body.include], options))[0]
        return reply if _DOUBTFUL.isdisjoint(options) else await self._warned(reply, items, options)

    async def recommend_batch(self, body: requests.RecommendBatch) -> Reply:
        """A slate for each user, in the users' order."""
        users, wanted, options = body.user_ids, body.include or [], self._options(body, served := time.time())
        if len(users) * (body.k or self._router.facts.slate_size) > requests.MAX_BATCH_ITEMS:
            raise Refusal(f"users times k must be at most {requests.MAX_BATCH_ITEMS:,}")
        earlier: Sequence[Earlier | None] = [None] * len(users)
        if body.cursors is None:
            drawn = await self._feed.slates(users, options)
        else:
            drawn, earlier = await self._next_pages(users, body.cursors, options)
        slates = [items for items, _ in drawn]
        self._metrics.slates += len(slates)
        self._metrics.latest_slates.extend(zip(repeat(options["now"]), slates))
        reply: Reply = {"slates": slates}
        if body.cursors is not None or "slate_ids" in wanted:
            issued = [self._issue(user, own, served, options) for user, own in zip(users, drawn, strict=True)]
            reply |= {"slate_ids": issued, "cursors": list(map(self._cursor, slates, repeat(options), earlier, issued))}
        elif self._feed.log:
            for user, own in zip(users, drawn, strict=True):
                self._feed.record(next_number(), user, own, options["now"])
        if names := [str(name) for name in wanted if name != "slate_ids"]:
            details = await self._router.details(users, slates, names, options)
            reply |= {name: [row[name] for row in details] for name in names}
        return await self._warned(reply, slates[0], options) if slates else reply

    async def _next_pages(
        self, users: list[Id], cursors: list[str | None], options: Options
    ) -> tuple[list[Drawn], list[Earlier | None]]:
        if len(cursors) != len(users):
            raise Refusal(f"there are {len(cursors)} cursors for {len(users)} users")
        if len(users) > requests.MAX_PAGED_ROWS:
            raise Refusal(f"a batch with cursors may have at most {requests.MAX_PAGED_ROWS:,} users")
        rows = [dict(options) for _ in users]
        earlier = [None if own is None else self._turn(own, rows[n], f"cursors[{n}]") for n, own in enumerate(cursors)]
        return await asyncio.gather(*map(self._feed.slate, users, rows)), earlier

    async def rank(self, body: requests.Rank) -> Reply:
        """The caller's own candidates, by the chance of a click if they are shown."""
        partition, options = self._router.partition_of(body.user_id), self._options(body, time.time())
        skipping = options | {"skip_unknown": body.skip_unknown}
        found = await partition.read(reads.look_up, "rank", body.user_id, body.items, skipping)
        reply = await self._listed("rank", body, found, options)
        if body.skip_unknown:
            reply["unknown"] = await partition.read(reads.unknown_items, body.items)
        return reply

    async def similar(self, body: requests.Similar) -> Reply:
        """The items most like one item."""
        return await self._look_up("similar", body.item_id, body)

    async def search(self, body: requests.Search) -> Reply:
        """The items nearest to a vector or a text."""
        if not (dimension := self._router.facts.dimension):
            raise Refusal("the model was made from ids alone, so it has no text or vectors to search; /similar works")
        check_source(body, dimension, "the query")
        return await self._look_up("search", body.vector or await self._texts.query(body.text or ""), body)

    async def trending(self, body: requests.Trending) -> Reply:
        """The items most read lately. Where too few have been read, the feed fills the list up."""
        return await self._look_up("trending", None, body)

    async def _look_up(self, kind: Surface, subject: Any, body: requests.Trending) -> Reply:
        user, options = body.user_id, {"k": LISTED} | self._options(body, time.time())
        earlier = None if body.cursor is None else self._turn(body.cursor, options)
        found = await self._router.partition_of(user).read(reads.look_up, kind, user, subject, options)
        reply = await self._listed(kind, body, found, options)
        return reply | {"cursor": self._cursor(reply["items"], options, earlier, reply["slate_id"])}

    async def _listed(
        self, kind: Surface, body: requests.Rank | requests.Trending, found: list[tuple[Id, float]], options: Options
    ) -> Reply:
        items, wanted = [item for item, _ in found], body.include or []
        # A ranking may be longer than any slate that can be reported.
        shown = items[: requests.MAX_K]
        token = SlateToken(
            next_number(), body.user_id, round(time.time(), 3), shown, options.get("context"), None, kind
        )
        reply: Reply = {"items": items, "slate_id": self._tokens.seal(token)}
        if "scores" in wanted:
            reply["scores"] = [score for _, score in found]
        if labels := [name for name in wanted if name != "scores"]:
            partition = self._router.partition_of(body.user_id)
            reply |= (await partition.read(reads.details, [body.user_id], [items], labels, options))[0]
        return await self._warned(reply, items, options)

    async def explain(self, body: requests.Explain) -> Reply:
        """The terms of an item's score for a user, in logits."""
        partition, options = self._router.partition_of(body.user_id), self._options(body, time.time())
        return await partition.read(reads.explanation, body.user_id, body.item_id, options)

    async def audience(self, body: requests.Audience) -> Reply:
        """The readers who are likeliest to click an item, without those who have read or blocked it."""
        now = time.time() if body.now is None else fields.seconds(body.now, self._router.zone, "now")
        found = await self._router.audience(body.item_id, body.k, now)
        reply: Reply = {"user_ids": [user for user, _ in found]}
        return reply | {"scores": [score for _, score in found]} if body.include else reply

    def _options(self, body: requests.ListOptions | requests.Explain, arrived: float) -> Options:
        """The class's keyword arguments, for those that the request gave."""
        options = {"now": arrived}
        for name, value in to_builtins(body).items():
            if name not in _OPTIONS:
                continue
            if name == "now":
                value = fields.seconds(value, self._router.zone, name)
            elif name == "context":
                value = fields.context(value, name)
            elif name in _TAG_FILTERS:
                value = _TAG_FILTERS[name](value, name)
            options[name] = value
        return options

    def _issue(self, user: Id, drawn: Drawn, served: float, options: Options) -> str:
        """The slate's id. `served` is the server's time, whatever the request's."""
        number = next_number()
        if self._feed.log:
            self._feed.record(number, user, drawn, options["now"])
        return self._tokens.seal(SlateToken(number, user, served * 1000 // 1 / 1000, drawn[0], options.get("context")))

    def _turn(self, cursor: str, options: Options, place: str = "cursor") -> Earlier:
        """Excludes the earlier pages."""
        earlier = self._pages.before(cursor, place)
        options["exclude"] = [*earlier.items, *options.get("exclude", ())]
        return earlier

    def _cursor(self, items: list[Id], options: Options, earlier: Earlier | None, slate_id: str | None) -> str | None:
        """None after a short page. A first page's id holds all that a cursor would."""
        if len(items) != (options.get("k") or self._router.facts.slate_size):
            return None
        return slate_id if slate_id and not earlier else self._pages.cursor(earlier, items)

    async def _warned(self, reply: Reply, items: list[Id], options: Options) -> Reply:
        is_empty = "max_age" in options and len(items) <= len(options.get("pins", ()))
        if is_empty and not await self._router.first.read(reads.has_times):
            reply["warning"] = _NO_TIMES
        tags = [tag for name in _TAG_FILTERS for tag in options.get(name, ())]
        tags += [tag for tag, factor in options.get("boost", {}).items() if factor == 0]
        if tags and (unknown := await self._router.first.read(reads.unknown_tags, tags)):
            reply["warning"] = f"a filter names the tag {unknown[0]!r}, which no item has"
        return reply
