"""The questions for `Partition.inspect`, which a partition's state answers between two commits."""

from typing import Any, NamedTuple

from pyrec.base.ids import Id
from pyrec.dates import zones
from pyrec.serve.ingest.erasures import Owed
from pyrec.serve.ingest.state import State
from pyrec.serve.messages import ReplicationBatch
from pyrec.tables import reading
from pyrec.text import record


class Facts(NamedTuple):
    """What all of a service's partitions agree on."""

    dimension: int
    slate_size: int
    token_key: str
    holdout: float
    encoder: str | None
    reading: str | None
    timezone: str | None


def facts(state: State) -> Facts:
    recommender, holdout = state.recommender, state.learning.experiment.share
    notes = map(recommender.metadata.get, (record.KEY, reading.KEY, zones.KEY))
    return Facts(recommender.dimension, recommender.slate_size, state.token_key, holdout, *notes)


def export_user(state: State, user: Id) -> dict[str, Any]:
    return state.users.export(user)


def minutes(state: State) -> dict[int, list[int]]:
    return state.learning.experiment.minutes()


def owed_erasures(state: State) -> Owed:
    return state.learning.erasures.owed()


def note_swept(state: State, end: int) -> None:
    state.learning.erasures.drop_before(end)


def outbox_end(state: State, delivered: int) -> int:
    """Every other partition has the entries before `delivered`, so they go."""
    state.learning.outbox.drop_before(delivered)
    return state.learning.outbox.end


def outbox_batch(state: State, start: int, hashes: range) -> tuple[ReplicationBatch, int]:
    return state.learning.outbox.batch(start, hashes)
