"""The routes for the catalogue."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np
from msgspec import UNSET

from pyrec.core.arguments import as_query
from pyrec.core.fingerprints import fingerprint
from pyrec.dates.parsing import held_for_zone, is_just_ahead, lacks_zone
from pyrec.dates.zones import named_zone
from pyrec.serve import messages
from pyrec.serve.cluster import reads
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Refusal, as_refusal
from pyrec.serve.http import fields, replies, requests
from pyrec.serve.http.decoding import decoder
from pyrec.serve.http.routes.operation import DONE, Operation, Reply, done
from pyrec.serve.http.texts import Texts, check_source
from pyrec.tables.reading import Reading

_READ_AT_ONCE, _LABELLED_AT_ONCE = 4, 64  # items, between two turns of the other requests
_decode_item = decoder(requests.NewItem)


class ItemRoutes:
    def __init__(self, router: Router, texts: Texts, expire_after: float | None) -> None:
        self._router, self._texts, self._expire_after = router, texts, expire_after

    def operations(self) -> list[Operation]:
        return [
            Operation("/items", self.add_items, requests.UnreadItems, replies.Warned, 64, described=requests.NewItems),
            Operation("/items/update", self.update_items, requests.NewLabels, replies.Warned, 64),
            Operation("/items/remove", self.remove_items, requests.Removal, replies.Removed, 64),
            Operation("/items/get", self.get_items, requests.ItemIds, replies.Items, 1024),
            Operation("/items/list", self.list_items, requests.ItemPage, replies.ItemList, 64),
            Operation("/items/reading", self.record_reading, requests.CatalogueReading, replies.Done, 64),
        ]

    async def add_items(self, body: requests.UnreadItems) -> Reply:
        """Add items as vectors, as text or by id alone, or replace existing ones."""
        vectors = np.empty((len(body.items), dimension := self._router.facts.dimension), "<f4")
        items, fingerprints, texts, unread = [], [], {}, None
        for row, raw in enumerate(body.items):
            check_source(item := _decode_item(raw, f"items[{row}]"), dimension, f"items[{row}]")
            if item.text is not None:
                texts[row] = item.text
            elif item.vector is not None:
                vectors[row], item.vector = as_query(item.vector), None
            items.append(item)
            fingerprints.append(fingerprint(texts.get(row, vectors[row])) if dimension else 0)
            if row % _READ_AT_ONCE == _READ_AT_ONCE - 1:
                await asyncio.sleep(0)
        labels, held = await self._labels(items)
        if texts:
            vectors[list(texts)], unread = await self._texts.items(list(texts.values()))
        await self._router.change_catalogue(messages.AddItems(labels, vectors.tobytes(), fingerprints))
        return _warned(held, unread)

    async def update_items(self, body: requests.NewLabels) -> Reply:
        """Change items' tags, times, titles or links. If one is unknown, none is changed."""
        labels, held = await self._labels(body.items)
        await self._router.change_catalogue(messages.UpdateItems(labels))
        return _warned(held)

    async def _labels(self, items: Sequence[requests.ItemLabels]) -> tuple[list[messages.Labels], str | None]:
        """With the warning for times that may be in the future only because they have no zone."""
        labels, n_held, zone = [], 0, self._router.zone
        for row, item in enumerate(items):
            labels.append(own := messages.Labels(item.item_id, title=item.title, link=item.link))
            if item.tags is not UNSET:
                own.tags = None if item.tags is None else fields.tags(item.tags, f"items[{row}].tags")
            if item.time is not UNSET:
                own.time = seconds = (
                    None if item.time is None else fields.seconds(item.time, zone, f"items[{row}].time")
                )
                if isinstance(item.time, str) and seconds and zone is None:
                    n_held += is_just_ahead(seconds) and lacks_zone(item.time)
            if row % _LABELLED_AT_ONCE == _LABELLED_AT_ONCE - 1:
                await asyncio.sleep(0)
        return labels, held_for_zone(n_held, "start the server with --timezone")

    async def remove_items(self, body: requests.Removal) -> Reply:
        """Remove items by id or by time. It is safe to retry. If an id was never known, none is removed."""
        if body.item_ids is not None and body.older_than is None:
            return done(await self._router.change_catalogue(messages.RemoveItems(body.item_ids, body.skip_unknown)))
        if body.older_than is not None and body.item_ids is None:
            oldest = fields.seconds(body.older_than, self._router.zone, "older_than")
            return done(await self._router.change_catalogue(messages.RemoveOlder(oldest)))
        raise Refusal("give either item_ids or older_than")

    async def get_items(self, body: requests.ItemIds) -> Reply:
        """Items' tags, times, titles and links, and if asked, their vectors."""
        return await self._router.first.read(reads.items, body.item_ids, body.skip_unknown, bool(body.include))

    async def list_items(self, body: requests.ItemPage) -> Reply:
        """The whole catalogue, a page at a time. `next` is the next page's `start`."""
        page, facts = await self._router.first.read(reads.item_page, body.start), self._router.facts
        page |= {"encoder": facts.encoder} if facts.encoder else {}
        expires_before = time.time() - self._expire_after if self._expire_after else None
        return page | {"reading": facts.reading, "timezone": facts.timezone, "expires_before": expires_before}

    async def record_reading(self, body: requests.CatalogueReading) -> Reply:
        """Record in the model how `pyrec sync` reads its file, or the zone of times that name none."""
        as_refusal(named_zone, body.timezone)
        if body.reading is not None:
            as_refusal(Reading.parse, body.reading)
        await self._router.change_catalogue(messages.RecordReading(body.reading, body.timezone))
        return DONE


def _warned(*warnings: str | None) -> Reply:
    return DONE | {"warning": ". ".join(filter(None, warnings))} if any(warnings) else DONE
