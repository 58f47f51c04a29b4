"""The closed set of writes, as routes make them, journals keep them and partitions apply them.

Journals hold the names of these classes and of their fields, so each keeps its meaning, and a new field has a default.
"""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from pyrec.base.ids import Id
from pyrec.core.hosting import SharedEvent

Context = dict[str, str]
Surface = Literal["feed", "similar", "search", "trending", "rank"]
NOBODY = "pyrec:nobody:"  # begins the id of a reader whom the caller did not name, and of whom nothing is kept


class Record(Struct, omit_defaults=True, gc=False):
    """None refers to another that refers back, so the garbage collector need not follow them."""


class Message(Record, tag=True, tag_field="kind"):
    pass


# What readers do.


class ServedSlate(Record, array_like=True):
    number: int  # tells it from every other
    time: float
    items: list[Id]
    surface: Surface | None = None  # of a list that is no feed


class Event(Record):
    """What a browser reported."""

    type: Literal["view", "click", "read", "dislike"]
    user_id: Id
    now: float
    arrived: float
    slate: ServedSlate | None = None
    item_id: Id = -1  # none, in a view
    seconds: float = 0
    event_id: Id | None = None
    context: Context | None = None
    seen: int | None = None
    skip_unknown: bool = False


class Feedback(Message):
    """A slate and its clicks or, with no slate, clicks from outside. Those of format 1 have no time."""

    user_id: Id
    slate: list[Id] | None
    clicked: list[Id]
    now: float | None
    weight: float = 1
    context: Context | None = None
    seen: int | None = None
    served: float | None = None  # when the slate was, if a slate token told it
    surface: Surface | None = None  # where it was shown, if the reader's arm does not decide that
    logged: bool = False
    event_id: Id | None = None
    skip_unknown: bool = False
    imported: bool = False  # from an earlier log; with no time, it is a history
    disliked: bool = False  # it is imported, and the items in `clicked` were disliked instead

    @property
    def is_of_the_feed(self) -> bool:
        """Whether it is about a slate that /recommend gave."""
        return self.slate is not None and not self.logged and self.surface is None


class Dislike(Message):
    user_id: Id
    item_id: Id
    now: float
    served: float | None = None


class TakeEvents(Message):
    events: list[Event]


class TakeFeedback(Message):
    rows: list[Feedback]


class Settle(Message):
    """Closes the join windows that were opened by then."""

    arrived_by: float


# What is done to users. A write is dated before the journal, so that a replay learns at the same times.


class AddUser(Message):
    user_id: Id
    history: list[Id]
    now: float | None
    skip_unknown: bool = False


class AddHistory(AddUser):
    pass


class Block(Message):
    user_id: Id
    items: list[Id]
    tags: list[str]
    now: float | None


class Unblock(Block):
    pass


class MergeUser(Message):
    user_id: Id
    into: Id
    now: float


class EraseUser(Message):
    user_id: Id


class ForgetUsers(Message):
    """Those of the users who are still idle."""

    user_ids: list[Id]
    before: float
    visitors_before: float


# Changes to the catalogue. The first partition takes each, and passes it on to the others.


class Labels(Record):
    """An item keeps what is unset."""

    item_id: Id
    tags: list[str] | UnsetType | None = UNSET
    time: float | UnsetType | None = UNSET
    title: str | UnsetType | None = UNSET
    link: str | UnsetType | None = UNSET


class AddItems(Message):
    items: list[Labels]
    vectors: bytes  # float32, a row after another
    fingerprints: list[int]


class UpdateItems(Message):
    items: list[Labels]
    skip_unknown: bool = False


class RemoveItems(Message):
    item_ids: list[Id]
    skip_unknown: bool = False


class RemoveOlder(Message):
    time: float


class RecordReading(Message):
    """How `pyrec sync` reads its file, and the zone of times that name none. None changes nothing."""

    reading: str | None = None
    timezone: str | None = None


Change = AddItems | UpdateItems | RemoveItems | RemoveOlder | RecordReading


# What one partition sends to others.


class SharedEvents(Message):
    events: list[SharedEvent]


class MovedVisitor(Message):
    """The second half of a merge. Visitors go by their keys."""

    visitor: int
    into: Id
    now: float
    packed: bytes | None
    earlier_visitors: list[int]
    catalogue_version: int
    key: int | None = None  # one that format 2 left unsent may have arrived, and is then known by this


class LateFeedback(Message):
    """Of a visitor who has logged in since."""

    visitor: int
    feedback: Feedback | Dislike
    catalogue_version: int
    key: int | None = None


Addressed = MovedVisitor | LateFeedback


class Entry(Record, array_like=True):
    number: int
    to: int | None  # a user's hash, or None for every partition
    message: SharedEvents | Addressed | Change


class ReplicationBatch(Message):
    """A stretch of one partition's outbox."""

    source: int  # its lowest hash
    entries: list[Entry]


class Configure(Message):
    """The options that a server was started with. A replay must learn and count under the same ones."""

    now: float
    holdout: float | None = None
    session_gap: float | None = None
    exploration: float | None = None


UserWrite = AddUser | AddHistory | Block | Unblock | MergeUser | EraseUser
Write = TakeEvents | TakeFeedback | Settle | UserWrite | ForgetUsers | Change | ReplicationBatch | Configure


# What writes return.


class Tally(Record):
    counted: int
    dropped: int  # of erased users
    unknown: list[Id]
    is_forwarded: bool  # whether some of it waits in the outbox, for the user that a visitor has become
    rejected: list[tuple[int, str]] = []  # the rows of bad events, with the causes


class Outcome(Record):
    """What is set goes into the reply."""

    unknown: list[Id] | None = None
    removed: list[Id] | None = None
    known: bool | None = None
    merged: bool | None = None
