"""How a server is asked to look after its model."""

from typing import NamedTuple

from msgspec import Struct, field

DAY = 86_400
_SNAPSHOT_RATE = 2**22 / 300  # bytes a second


class Schedule(NamedTuple):
    """In seconds. For the first two 0 is never, and None grows with the model, so that the disk's load does not."""

    snapshot_every: float | None = None
    refit_every: float | None = None
    join_window: float = 300

    def snapshot_period(self, model_bytes: int) -> float:
        return _period(self.snapshot_every, 300, model_bytes)

    def refit_period(self, model_bytes: int) -> float:
        """A refit loads the whole model, and saves it if it has changed."""
        return _period(self.refit_every, 900, model_bytes)


def _period(given: float | None, least: float, model_bytes: int) -> float:
    return min(max(model_bytes / _SNAPSHOT_RATE, least), DAY) if given is None else given


class Retention(NamedTuple):
    """The seconds after which items, and idle readers, are removed. None is never."""

    items: float | None = None
    readers: float | None = None
    visitors: float | None = 30 * DAY


class Stream(Struct):
    """A journal in Redis, which keeps what a snapshot has yet to cover for `keep` seconds after it was the latest."""

    url: str
    keep: float = DAY


class Settings(Struct):
    """Of a partition. None keeps what the model has."""

    schedule: Schedule = field(default_factory=Schedule)
    holdout: float | None = None
    session_gap: float | None = None
    exploration: float | None = None
    stream: Stream | None = None
    leaves_stream: bool = False  # a replica goes on alone
