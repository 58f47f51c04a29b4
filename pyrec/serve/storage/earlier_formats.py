"""Opens a service of format 1 or 2, whose records and writes were untyped JSON. The start then saves it anew."""

import json
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import UNSET, Raw, convert
from msgspec.structs import replace

from pyrec.base.served import state_folder
from pyrec.core.arguments import as_vectors
from pyrec.core.hosting import SharedEvent
from pyrec.serve import messages
from pyrec.serve.errors import Refusal
from pyrec.serve.hashes import key_of
from pyrec.serve.ingest import catalogue, feedback
from pyrec.serve.ingest.learning import StoredLearning
from pyrec.serve.ingest.outbox import Outbox, StoredOutbox
from pyrec.serve.ingest.state import State
from pyrec.serve.messages import Addressed, Change, Entry, Event, Feedback, SharedEvents

Json = dict[str, Any]
_FIRST_NUMBER = 2**40  # of new entries: above any that another partition can have had from this one


def change_file(model: Path) -> Path:
    """It held a change to the catalogue until every partition had it."""
    return state_folder(model) / "change.json"


def stored_learning(note: Json) -> StoredLearning:
    exchange = note.get("exchange", {})
    kept: Json = {name: note[name] for name in ("unfitted", "logins", "experiment") if name in note}
    stored = convert({**kept, "keys": note.get("events", "")}, StoredLearning)
    stored.waiting = [(key, _event({**event, "arrived": arrived})) for key, arrived, event in note.get("waiting", ())]
    end = exchange.get("end", 0)
    stored.outbox = StoredOutbox(_entries(exchange.get("owed", []), end), end, exchange.get("counted", []))
    return stored


class _EarlierOutbox(Outbox):
    """Shared events were numbered one by one. Visitors went as named letters, even within a partition."""

    def __init__(self, outbox: Outbox, logins: Json) -> None:
        super().__init__(outbox.hashes, outbox.stored())
        self.letters = {tuple(old["name"]): (old["to"], _addressed(old)) for old in logins.get("letters", ())}
        self._n_letters = logins.get("n_letters", 0)

    def is_own(self, to: int) -> bool:
        return False

    def add(self, to: int | None, message: SharedEvents | Addressed | Change) -> None:
        if isinstance(message, SharedEvents):
            for event in message.events:
                super().add(None, SharedEvents([event]))
        elif isinstance(message, Addressed):
            self._n_letters += 1
            name = [self.hashes.start, self._n_letters]
            self.letters[tuple(name)] = to, replace(message, key=key_of("letter", name))


class _Replay:
    def __init__(self, state: State, note: Json) -> None:
        self._state, self._last_change = state, note.get("last_change")
        self._outbox = state.learning.outbox = _EarlierOutbox(state.learning.outbox, note.get("logins", {}))

    def apply(self, kind: str, body: Any) -> None:
        """What was refused is refused again."""
        with suppress(Refusal, ValueError, TypeError):
            for write in self._translate(kind, body):
                self._state.apply(write)

    def finish(self) -> None:
        stored = replace(self._outbox.stored(), end=_FIRST_NUMBER)
        self._state.learning.outbox = Outbox(self._outbox.hashes, stored)
        for to, message in self._outbox.letters.values():
            with suppress(ValueError):
                self._state.learning.send(to, message)

    def _translate(self, kind: str, body: Any) -> list[messages.Write]:
        """The writes that mean the same. What none does is done here."""
        state, rec = self._state, self._state.recommender
        match kind:
            case "feedback":
                return [messages.TakeFeedback(list(map(_feedback, body)))]
            case "events":
                return [messages.TakeEvents(self._checked(list(map(_event, body))))]
            case "settle":
                return [messages.Settle(body)]
            case "witness":
                return [
                    messages.ReplicationBatch(old["source"], _entries(old["sightings"], old["end"])) for old in body
                ]
            case "add_user" | "add_history":
                add = messages.AddUser if kind == "add_user" else messages.AddHistory
                return [add(body["user_id"], body.get("history") or [], None, body.get("skip_unknown", False))]
            case "block" | "unblock":
                block = messages.Block if kind == "block" else messages.Unblock
                return [block(body["user_id"], body.get("items") or [], body.get("tags") or [], None)]
            case "erase_user":  # it refused an unknown user, so their later feedback counted
                return [messages.EraseUser(body["user_id"])] if state.users.knows(body["user_id"]) else []
            case "hand_over":
                return [messages.MergeUser(body["user_id"], body["into"], body["now"])]
            case "holdout":
                return [messages.Configure(body["now"], body["share"])]
            case "settings":
                return [messages.Configure(0, **body)]
            case "remove_user":  # later feedback created the user again
                rec.remove_user(body["user_id"])
            case "letter":
                state.learning.receive(_addressed(body))
            case "delivered":
                for name in body:
                    self._outbox.letters.pop(tuple(name), None)
            case "catalogue":
                if body["change_id"] != self._last_change:  # or it was delivered again
                    # In format 1, an item that had gone already was an error.
                    rec.remove_items(body["remove"]) if "remove" in body else catalogue.apply(rec, _change(body))
                    self._last_change = body["change_id"]
            case _:
                raise RuntimeError(f"the journal has a write of the unknown kind {kind!r}")
        return []

    def _checked(self, events: list[Event]) -> list[Event]:
        """Their slates were not sealed, so a client could have made one up. One bad event refused them all."""
        slates = [Feedback(e.user_id, e.slate.items, [], None, skip_unknown=True) for e in events if e.slate]
        feedback.check(self._state.recommender, [*slates, *map(feedback.as_checked, events)])
        return events


def replay(state: State, note: Json, commits: Iterable[Raw], model: Path) -> None:
    earlier = _Replay(state, note)
    for writes in commits:
        for kind, body in json.loads(bytes(writes)):
            earlier.apply(kind, body)
    if (path := change_file(model)).exists():
        earlier.apply("catalogue", json.loads(path.read_bytes())["change"])
    earlier.finish()


def _feedback(old: Json) -> Feedback:
    clicked = old["clicked"] if isinstance(old["clicked"], list) else [old["clicked"]]
    rest = {name: old[name] for name in ("weight", "served", "event_id", "skip_unknown") if name in old}
    return Feedback(
        old["user_id"], old.get("slate"), [i for i in clicked if i not in (None, -1)], old.get("now"), **rest
    )


def _event(old: Json) -> Event:
    return convert({**old, "slate": old.get("ticket")}, Event)


def _addressed(old: Json) -> Addressed:
    version, key = old.get("version", 0), key_of("letter", old["name"])
    if "into" not in old:
        return messages.LateFeedback(old["visitor"], _feedback(old["feedback"]), version, key)
    packed = b64decode(old["user"]) if "user" in old else None
    return messages.MovedVisitor(old["visitor"], old["into"], old["time"], packed, [], version, key)


def _change(old: Json) -> Change:
    if "older_than" in old:
        return messages.RemoveOlder(old["older_than"])
    if "withdraw" in old:
        return messages.RemoveItems(old["withdraw"], old["skip_unknown"])
    items = old.get("add") or old["update"]
    labels = [messages.Labels(item["item_id"], item.get("tags", UNSET), item.get("time", UNSET)) for item in items]
    if "update" in old:
        return messages.UpdateItems(labels)
    vectors = as_vectors([item["vector"] for item in items]).astype("<f4").tobytes()
    return messages.AddItems(labels, vectors, [item.get("fingerprint", 0) for item in items])


def _entries(events: list[Any], end: int) -> list[Entry]:
    return [Entry(number, None, SharedEvents([_shared(*old)])) for number, old in enumerate(events, end - len(events))]


def _shared(items: list[Any], clicked: list[Any], now: float | None, weight: float) -> SharedEvent:
    """These knew nothing of attention, so their clicks count toward trends and judge no item's appeal."""
    return items, [min(weight, 1) * (item in clicked) for item in items], [0] * len(items), [0] * len(items), now
