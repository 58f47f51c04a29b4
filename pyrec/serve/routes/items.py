"""The routes for the catalogue."""

import time

from pyrec.core.fingerprints import fingerprint
from pyrec.core.moments import held_for_zone
from pyrec.core.zones import named_zone
from pyrec.serve import bodies, reads, replies
from pyrec.serve.errors import Refusal, as_refusal
from pyrec.serve.router import Router
from pyrec.serve.routes.operation import DONE, Body, Operation
from pyrec.serve.texts import Texts, check_source
from pyrec.tables.reading import Reading


class ItemRoutes:
    def __init__(self, router: Router, texts: Texts) -> None:
        self._router, self._texts = router, texts

    def operations(self) -> list[Operation]:
        return [
            Operation("/items", self.add_items, bodies.NewItems, replies.Warned, 64),
            Operation("/items/update", self.update_items, bodies.NewLabels, replies.Warned, 64),
            Operation("/items/remove", self.remove_items, bodies.Removal, replies.Removed, 64),
            Operation("/items/get", self.get_items, bodies.ItemIds, replies.Items, 1024),
            Operation("/items/list", self.list_items, bodies.ItemPage, replies.ItemList, 64),
            Operation("/items/reading", self.record_reading, bodies.CatalogueReading, replies.Done, 64),
        ]

    async def add_items(self, body: Body) -> Body:
        """Add items as vectors, as text or by id alone, or replace existing ones."""
        for row, item in enumerate(body["items"]):
            check_source(item, self._router.dimension, f"items[{row}]")
            if content := item.get("text") or item.get("vector"):
                item["fingerprint"] = fingerprint(content)
        held, unread = _held(body["items"]), None
        if written := [item for item in body["items"] if "text" in item]:
            vectors, unread = await self._texts.items([item.pop("text") for item in written])
            for item, vector in zip(written, vectors, strict=True):
                item["vector"] = vector
        return DONE | await self._router.change_catalogue({"add": body["items"]}) | _warned(held, unread)

    async def update_items(self, body: Body) -> Body:
        """Change items' tags or times. If one is unknown, none is changed."""
        held = _held(body["items"])
        return DONE | await self._router.change_catalogue({"update": body["items"]}) | _warned(held)

    async def remove_items(self, body: Body) -> Body:
        """Remove items by id or by time. It is safe to retry. If an id was never known, none is removed."""
        if ("item_ids" in body) == ("older_than" in body):
            raise Refusal("give either item_ids or older_than")
        if "older_than" in body:
            return DONE | await self._router.change_catalogue({"older_than": body["older_than"]})
        change = {"withdraw": body["item_ids"], "skip_unknown": body.get("skip_unknown", False)}
        return DONE | await self._router.change_catalogue(change)

    async def get_items(self, body: Body) -> Body:
        """Items' tags and times, and if asked, their vectors."""
        switches = body.get("skip_unknown", False), bool(body.get("include"))
        return await self._router.part_of(None).read(reads.items, body["item_ids"], *switches)

    async def list_items(self, body: Body) -> Body:
        """The whole catalogue, a page at a time. `next` is the next page's `start`."""
        page = await self._router.part_of(None).read(reads.item_page, body.get("start", 0))
        age = self._router.expire_after
        page |= {"encoder": self._router.encoder} if self._router.encoder else {}
        page |= await self._router.part_of(None).read(reads.reading)
        return {**page, "expires_before": time.time() - age if age else None}

    async def record_reading(self, body: Body) -> Body:
        """Record in the model how `pyrec sync` reads its file, or the zone of times that name none."""
        as_refusal(named_zone, body.get("timezone"))
        if "reading" in body:
            as_refusal(Reading.parse, body["reading"])
        await self._router.record_reading(body)
        return DONE


def _held(items: list[Body]) -> str | None:
    """The warning for times that may lack only a zone. They are left as plain numbers, for the journal."""
    held = [item for item in items if isinstance(item.get("time"), bodies.HeldForZone)]
    for item in held:
        item["time"] = float(item["time"])
    return held_for_zone(len(held), "start the server with --timezone")


def _warned(*warnings: str | None) -> Body:
    return {"warning": ". ".join(filter(None, warnings))} if any(warnings) else {}
