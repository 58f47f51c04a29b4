"""What the service may ask of a partition, whether that is in this process or on a shard."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from pyrec.base.ids import Id
from pyrec.serve.experiment.counts import Summary
from pyrec.serve.messages import Write

T = TypeVar("T")
Options = dict[str, Any]  # the keyword arguments of `Recommender.recommend`
Drawn = tuple[list[Id], list[float] | None]  # a slate, and its chances


class Status(Struct):
    opened: float  # the counters run from then
    users: int
    items: int
    writable: bool
    journal_bytes: int
    queued_writes: int
    waiting_events: int
    log_erasures_pending: int
    feedback: int
    clicks: int
    snapshots: int
    refits: int
    snapshot_failures: int
    snapshot_failing: bool
    snapshot_age: float
    experiment: Summary


class Partition(Protocol):
    """Any call may raise a Refusal. A question is a function of a module, so that it can be sent to a shard."""

    hashes: range  # of its users

    async def start(self) -> None: ...

    async def close(self) -> None:
        """Saves, without waiting for a refit."""

    async def slate(self, user: Id, options: Options, draws: bool) -> Drawn: ...

    async def slates(self, users: list[Id], options: Options) -> list[list[Id]]: ...

    async def read(self, question: Callable[..., T], *arguments: Any) -> T:
        """Calls `question(recommender, *arguments)`, beside any writes."""

    async def inspect(self, question: Callable[..., T], *arguments: Any) -> T:
        """Calls `question(state, *arguments)`, between two commits."""

    async def write(self, write: Write) -> Any:
        """Returns its result once it is in the journal and has been applied."""

    async def status(self) -> Status: ...

    async def snapshot(self) -> None: ...

    async def refit(self) -> None: ...

    async def stop_refits(self) -> None: ...
