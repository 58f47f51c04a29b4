"""The service's changes to a recommender's catalogue. Each is taken whole, or raises and changes nothing."""

from typing import Any

import numpy as np

from pyrec.core import zones
from pyrec.core.arguments import as_vectors
from pyrec.recommender import Recommender
from pyrec.tables import reading

Body = dict[str, Any]
READING_KEYS = {"reading": reading.KEY, "timezone": zones.KEY}  # from a field of a request to its key in the metadata


class Changes:
    def __init__(self, recommender: Recommender, last: str | None) -> None:
        self._recommender, self.last = recommender, last

    def change(self, change: Body) -> Body:
        """Returns what the reply should add."""
        if change["change_id"] == self.last:  # delivered again after a failure elsewhere
            return {}
        reply = _apply(self._recommender, change)
        self.last = change["change_id"]
        return reply


def _apply(recommender: Recommender, change: Body) -> Body:
    if "add" in change:
        _add(recommender, change["add"])
    elif "update" in change:
        recommender._update_items(*_labelled(recommender, change["update"]))
    elif "reading" in change:
        recommender.metadata.update({READING_KEYS[name]: note for name, note in change["reading"].items()})
    elif "older_than" in change:
        return {"removed": recommender.remove_older_than(change["older_than"])}
    elif "withdraw" in change:
        return _withdraw(recommender, change["withdraw"], change["skip_unknown"])
    else:  # in format 1, an item that had gone already was an error
        recommender.remove_items(change["remove"])
    return {}


def _add(recommender: Recommender, items: list[Body]) -> None:
    ids, tags, times = _labelled(recommender, items)
    if recommender.dimension:
        vectors = as_vectors([item["vector"] for item in items])
    else:
        vectors = np.empty((len(ids), 0), np.float32)
    recommender._add_items(ids, vectors, tags, times)
    recommender._set_fingerprints(ids, [item.get("fingerprint", 0) for item in items])


def _labelled(recommender: Recommender, items: list[Body]) -> tuple[list[Any], Any, Any]:
    """Ids, tags and times. An item keeps what it is not given. Times go unchecked, as format 1 took milliseconds."""
    ids = [item["item_id"] for item in items]
    rows = [(item, facts or (None, None)) for item, facts in zip(items, recommender._item_facts(ids), strict=True)]
    tags = [item.get("tags", facts[0]) for item, facts in rows]
    times = np.array([item.get("time", facts[1]) for item, facts in rows], np.float64)
    return ids, tags, times if any("time" in item for item in items) else None


def _withdraw(recommender: Recommender, ids: list[Any], skip_unknown: bool) -> Body:
    absent = recommender._unknown_items(ids, True)
    passed_over = set(absent) if skip_unknown else set(absent) - set(recommender._unknown_items(absent, False))
    recommender.remove_items([item for item in ids if item not in passed_over])
    return {"unknown": absent} if skip_unknown else {}
