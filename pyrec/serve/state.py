"""What a snapshot holds, and how a write changes it. The same writes in the same order meet the same refusals."""

import json
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from pyrec.base.served import KNOWN_USERS, NOTE
from pyrec.recommender import Id, Recommender
from pyrec.serve.catalogue import Changes
from pyrec.serve.errors import Refusal, as_refusal
from pyrec.serve.layout import HASHES, VERSION, Place, check_version, state_folder, user_hash
from pyrec.serve.learning import Learning
from pyrec.serve.readers import Readers

Body = dict[str, Any]


class State:
    """A part's recommender, and the service's own record, which is kept in the model's metadata."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.recommender = Recommender.load(place.snapshot)
        note = json.loads(self.recommender.metadata.pop(NOTE, "{}"))
        check_version(note.get("version", VERSION), place.snapshot)
        low, high = note.get("hashes", (0, HASHES))
        if low > place.low or high < place.high:
            raise ValueError(f"{place.snapshot} has only some of its users; it needs {state_folder(place.model)}")
        self.was_served = bool(note)
        self.is_cut = (low, high) != (place.low, place.high)  # and still holds the other half's users
        self.is_stamped = note.get("version") == VERSION and not self.is_cut
        # In the snapshot, the key goes wherever the model does: into backups, cuts and copies.
        self.ticket_key: str = note.get("ticket_key") or secrets.token_hex(32)
        self.lineage: str = note.get("lineage") or secrets.token_hex(8)
        self.position: int = note.get("position", 0)
        self._catalogue = Changes(self.recommender, note.get("last_change"))
        # Until a cut is finished, the journal is that of the part that the snapshot was saved for.
        self.learning = learning = Learning(self.recommender, low, high - low < HASHES, note)
        self.readers = readers = Readers(self.recommender, learning)
        # Journals store these names, so each keeps its meaning. None is a method of this object, as a cycle would leave
        # a replaced model in memory.
        self._writes: dict[str, Callable[[Any], Any]] = {
            "feedback": learning.take_feedback,
            "events": learning.take_events,
            "settle": learning.settle,
            "witness": learning.witness,
            "add_user": readers.add,
            "add_history": readers.add_history,
            "block": readers.block,
            "unblock": readers.unblock,
            "remove_user": readers.remove,
            "erase_user": readers.erase_known,
            "erase": readers.erase,
            "swept": learning.erasures.drop_before,
            "hand_over": readers.hand_over,
            "letter": readers.open_letter,
            "delivered": learning.logins.drop_letters,
            "catalogue": self._catalogue.change,
            "holdout": learning.experiment.hold_out,
            "settings": partial(_change_settings, self.recommender),
        }

    def finish_cut(self) -> None:
        hashes = range(self.place.low, self.place.high)
        self.learning.experiment.keep_only(hashes.__contains__, keeps_rest=self.learning.source == self.place.low)
        self.learning.become(self.place.low, self._is_foreign)
        for user in filter(self._is_foreign, self.recommender.user_ids):
            self.recommender.remove_user(user)

    def _is_foreign(self, user: Id) -> bool:
        return not self.place.low <= user_hash(user) < self.place.high

    def stamped(self, position: int) -> Recommender:
        """The recommender, ready to be saved. No write may be applied until it has been."""
        note = {
            "version": VERSION,
            "lineage": self.lineage,
            "ticket_key": self.ticket_key,
            "position": position,
            "hashes": (self.place.low, self.place.high),
            "last_change": self._catalogue.last,
            **self.learning.stored(),
        }
        metadata = self.recommender.metadata
        metadata[NOTE] = json.dumps(note)
        if KNOWN_USERS in metadata:
            metadata[KNOWN_USERS] = json.dumps([*filter(self.recommender.has_user, json.loads(metadata[KNOWN_USERS]))])
        return self.recommender

    def apply(self, kind: str, body: Any) -> Any:
        """The write's result, or the Refusal of a write that changed nothing."""
        if kind not in self._writes:
            raise ValueError(f"the journal has a write of the unknown kind {kind!r}")
        try:
            return as_refusal(self._writes[kind], body)
        except Refusal as refusal:
            return refusal


def _change_settings(recommender: Recommender, settings: dict[str, float]) -> None:
    for name, value in settings.items():
        recommender._set(name, value)
