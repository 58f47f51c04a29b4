"""What a snapshot holds, and how a write changes it. The same writes in the same order meet the same refusals."""

import base64
import json
import secrets
from collections import deque
from hashlib import blake2b
from typing import Any

import numpy as np

from pyrec.recommender import Recommender
from pyrec.serve import feedback
from pyrec.serve.errors import Conflict, NotFound, Refusal
from pyrec.serve.exchange import Exchange, Parcel
from pyrec.serve.layout import HASHES, VERSION, Place, check_version, state_folder, user_hash

REMEMBERED_EVENTS = 500_000
_NOTE = "pyrec.serve"
Body = dict[str, Any]


class State:
    """A part's recommender, and the service's own record, which is kept in the model's metadata."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.recommender = Recommender.load(place.snapshot)
        note = json.loads(self.recommender.metadata.pop(_NOTE, "{}"))
        check_version(note.get("version", VERSION), place.snapshot)
        low, high = note.get("hashes", (0, HASHES))
        if low > place.low or high < place.high:
            raise ValueError(f"{place.snapshot} has only some of its users; it needs {state_folder(place.model)}")
        self.was_served = bool(note)
        self.is_stamped = self.was_served and (low, high) == (place.low, place.high)
        self.lineage: str = note.get("lineage") or secrets.token_hex(8)
        self.position: int = note.get("position", 0)
        self.unfitted: int = note.get("unfitted", 0)  # writes of evidence since the last refit
        self._last_change: str | None = note.get("last_change")
        self._event_order = deque(np.frombuffer(base64.b64decode(note.get("events", "")), "<u8").tolist())
        self._events = set(self._event_order)
        # Until a cut is finished, the journal is that of the part that the snapshot was saved for.
        self.exchange = Exchange(low, note.get("exchange", {}))
        self._has_peers = high - low < HASHES

    def finish_cut(self) -> None:
        self.exchange.become(self.place.low)
        self._has_peers = True
        for user in self.recommender.user_ids:
            if not self.place.low <= user_hash(user) < self.place.high:
                self.recommender.remove_user(user)

    def frozen(self, position: int) -> Recommender:
        """A copy to save. No write may be applied meanwhile."""
        twin = self.recommender.copy()
        note = {
            "version": VERSION,
            "lineage": self.lineage,
            "position": position,
            "hashes": (self.place.low, self.place.high),
            "unfitted": self.unfitted,
            "last_change": self._last_change,
            "events": base64.b64encode(np.fromiter(self._event_order, "<u8").tobytes()).decode(),
            "exchange": self.exchange.stored(),
        }
        twin.metadata[_NOTE] = json.dumps(note)
        return twin

    def apply(self, kind: str, body: Any) -> Any:
        """The write's result, or the Refusal of a write that changed nothing. Journals store these kinds."""
        try:
            match kind:
                case "feedback":
                    return self._feedback(body)
                case "witness":
                    return self._witness(body)
                case "add_user":
                    return self._add_user(body)
                case "remove_user":
                    return self._remove_user(body)
                case "catalogue":
                    return self._change_catalogue(body)
        except Refusal as refusal:
            return refusal
        except (ValueError, TypeError) as error:
            return Refusal(str(error))
        raise ValueError(f"the journal has a write of the unknown kind {kind!r}")

    def check_feedback(self, events: list[Body]) -> None:
        """Raise what `apply` would refuse the events for, and learn nothing."""
        try:
            feedback.check(self.recommender, events)
        except (ValueError, TypeError) as error:
            raise Refusal(str(error)) from None

    def _witness(self, parcels: list[Parcel]) -> None:
        feedback.witness(self.recommender, [seen for parcel in parcels for seen in self.exchange.receive(parcel)])

    def _feedback(self, events: list[Body]) -> tuple[int, int]:
        """How many events were new, and how many of those had a click."""
        fresh, keys = [], dict[int, None]()
        for event in events:
            if event.get("event_id") is not None:
                key = _event_key(event)
                if key in self._events or key in keys:
                    continue
                keys[key] = None
            fresh.append(event)
        sightings = feedback.learn(self.recommender, fresh)
        if self._has_peers:
            self.exchange.owe(sightings)
        self._events.update(keys)
        self._event_order.extend(keys)
        while len(self._event_order) > REMEMBERED_EVENTS:
            self._events.remove(self._event_order.popleft())
        self.unfitted += len(fresh)
        return len(fresh), sum(bool(feedback.clicks_of(event)) for event in fresh)

    def _add_user(self, body: Body) -> None:
        if self.recommender.has_user(body["user_id"]):
            raise Conflict(f"user {body['user_id']!r} already exists")
        self.recommender.add_user(body["user_id"], body.get("history"))
        self.unfitted += bool(body.get("history"))

    def _remove_user(self, body: Body) -> None:
        if not self.recommender.has_user(body["user_id"]):
            raise NotFound(f"unknown user id {body['user_id']!r}")
        self.recommender.remove_user(body["user_id"])

    def _change_catalogue(self, change: Body) -> None:
        if change["change_id"] == self._last_change:  # delivered again after a failure elsewhere
            return
        if "remove" in change:
            self.recommender.remove_items(change["remove"])
        else:
            self._add_items(change["add"])
        self._last_change = change["change_id"]

    def _add_items(self, items: list[Body]) -> None:
        # An existing item keeps the labels that it is not given, so items go in groups that give the same ones.
        groups: dict[tuple[bool, bool], list[Body]] = {}
        for item in items:
            groups.setdefault(("tags" in item, "time" in item), []).append(item)
        if len(groups) > 1:  # a trial, lest a later group be refused after an earlier one is in
            trial = Recommender(np.empty((0, self.recommender.dimension)))
            _put(trial, items, has_tags=True, has_times=True)
        for (has_tags, has_times), group in groups.items():
            _put(self.recommender, group, has_tags, has_times)


def _put(recommender: Recommender, items: list[Body], has_tags: bool, has_times: bool) -> None:
    recommender.add_items(
        [item["item_id"] for item in items],
        [item["vector"] for item in items],
        tags=[item.get("tags") for item in items] if has_tags else None,
        times=[item.get("time") for item in items] if has_times else None,
    )


def _event_key(event: Body) -> int:
    """A digest, so that no id outlives its user."""
    text = json.dumps([event["user_id"], event["event_id"]])
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "big")
