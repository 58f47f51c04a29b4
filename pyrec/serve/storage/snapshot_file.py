"""A partition's state as a model file. The service's own record is in the model's metadata."""

import json
import secrets
from typing import Any

import msgspec

from pyrec.base.served import KNOWN_USERS, NOTE
from pyrec.recommender import Recommender
from pyrec.serve.hashes import HASHES
from pyrec.serve.ingest.learning import StoredLearning
from pyrec.serve.ingest.state import State
from pyrec.serve.storage import earlier_formats
from pyrec.serve.storage.journal import Position
from pyrec.serve.storage.layout import VERSION, PartitionFiles, check_version, state_folder


class Note(msgspec.Struct):
    """A model that has never been served has none, which counts as version 0."""

    version: int = 0
    lineage: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    position: int = 0
    hashes: tuple[int, int] = (0, HASHES)
    is_replica: bool = False
    # In the snapshot, the key goes wherever the model does: into backups, splits and copies.
    token_key: str = msgspec.field(default_factory=lambda: secrets.token_hex(32))
    learning: msgspec.Raw = msgspec.Raw(b"{}")


class Snapshot:
    """What the file held. Until a split is finished, the state has the other half's users too."""

    def __init__(self, files: PartitionFiles) -> None:
        recommender = Recommender.load(files.snapshot)
        text = recommender.metadata.pop(NOTE, "{}")
        note = msgspec.json.decode(text, type=Note)
        check_version(note.version, files.snapshot)
        hashes = range(*note.hashes)
        if hashes.start > files.low or hashes.stop < files.high:
            raise ValueError(f"{files.snapshot} has only some of its users; it needs {state_folder(files.model)}")
        self.version, self.is_replica, self.position = (
            note.version,
            note.is_replica,
            Position(note.lineage, note.position),
        )
        self.earlier_note: dict[str, Any] | None = json.loads(text) if 0 < note.version < VERSION else None
        if self.earlier_note is None:
            stored = msgspec.json.decode(note.learning, type=StoredLearning)
        else:
            stored = earlier_formats.stored_learning(self.earlier_note)
        self.state = State(recommender, hashes, stored, note.token_key)


def stamp(state: State, position: Position, is_replica: bool) -> None:
    """Readies the recommender to be saved. No write may be applied until it has been."""
    hashes, learning = state.learning.outbox.hashes, msgspec.Raw(msgspec.json.encode(state.learning.stored()))
    note = Note(VERSION, *position, (hashes.start, hashes.stop), is_replica, state.token_key, learning)
    metadata = state.recommender.metadata
    metadata[NOTE] = msgspec.json.encode(note).decode()
    if KNOWN_USERS in metadata:
        metadata[KNOWN_USERS] = json.dumps([*filter(state.recommender.has_user, json.loads(metadata[KNOWN_USERS]))])
