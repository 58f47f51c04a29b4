"""What a partition needs of a journal, whether that is in files or in Redis."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from pyrec.serve.messages import Write


class Position(NamedTuple):
    lineage: str  # tells this history from any other of the same length
    commits: int


class Appended(NamedTuple):
    earlier: list[Write]  # of other replicas, which are to be applied first
    size: int  # of all that is to be applied, in bytes
    is_committed: bool  # if not, more of the others' writes came first, and the caller tries again


class Journal(Protocol):
    """It is for one thread at a time, though `note_saved` may run beside the rest."""

    position: Position
    covers_snapshot: bool  # it reaches back to the latest one, unless Redis has lost its data

    @property
    def size(self) -> int:
        """The bytes that no snapshot covers."""

    def replay(self, through: int | None = None) -> Iterator[Write]:
        """The writes after `position`. Beside a journal that is being written, `through` is where that was marked."""

    def append(self, writes: list[Write]) -> Appended:
        """Returns once the writes are durable, or raises a Refusal."""

    def mark(self) -> Position:
        """A position for a snapshot to end at."""

    def note_saved(self, position: Position) -> None:
        """A snapshot covers the commits through this mark, so they may go."""
