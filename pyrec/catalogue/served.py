"""A running server's catalogue, as a client sees it."""

import math
from dataclasses import dataclass
from typing import Any, Self

from pyrec.base.ids import Id
from pyrec.catalogue.client import Client
from pyrec.tables.reading import Reading

__all__: list[str] = []

Item = dict[str, Any]


@dataclass(frozen=True)
class Served:
    items: dict[Id, Item]
    expires_before: float
    encoder: str | None
    reading: Reading | None
    timezone: str | None
    keeps_reading: bool  # whether the server takes a record of it

    @classmethod
    def fetch(cls, client: Client) -> Self:
        items: dict[Id, Item] = {}
        start = 0
        while start is not None:
            page = client.post("/items/list", {"start": start})
            try:
                items |= {item["item_id"]: item for item in page["items"]}
                start, expires_before = page["next"], page["expires_before"]
            except (KeyError, TypeError):
                raise RuntimeError("the answer from --url is not a list of items; is it a pyrec server?") from None
        reading = Reading.parse(page["reading"]) if page.get("reading") else None
        oldest = -math.inf if expires_before is None else expires_before
        return cls(items, oldest, page.get("encoder"), reading, page.get("timezone"), "reading" in page)
