"""The JSON of requests. These types both check the requests and describe them in OpenAPI."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from pyrec.serve.messages import Surface
from pyrec.tables.schemas.articles import LONGEST_LINK, LONGEST_TITLE

MAX_K = 1_000
MAX_ROWS = 10_000  # users or events in a batch; ids in a list
MAX_PAGED_ROWS = 1_000  # users in a batch with cursors, each of whom has exclusions of their own
MAX_NEW_ITEMS = 1_000
MAX_BATCH_ITEMS = 200_000  # users times k
MAX_WEIGHT = 100
MAX_AUDIENCE = 1_000_000
MAX_CONTEXT_NAMES, MAX_CONTEXT_BYTES = 16, 1024  # a slate_id carries it

Text = Annotated[str, Meta(max_length=1024)]
BoundedId = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | Text
Ids = Annotated[list[BoundedId], Meta(max_length=MAX_ROWS)]
SlateItems = Annotated[list[BoundedId], Meta(max_length=MAX_K)]
Tags = BoundedId | Annotated[list[BoundedId], Meta(max_length=256)]
Vector = Annotated[list[float], Meta(max_length=8192)]
Time = float | Text
Places = Annotated[int, Meta(ge=0, le=MAX_K)]
Context = Annotated[dict[str, str | None], Meta(max_length=MAX_CONTEXT_NAMES)]
NotNegative = Annotated[float, Meta(ge=0)]
Cap = Annotated[int, Meta(ge=1, le=MAX_K)]
Detail = Literal["scores", "tags", "times", "titles", "links", "because"]


class Body(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class ListOptions(Body, kw_only=True):
    k: Places | None = None
    exclude: Ids | None = None
    tags: Tags | None = None
    all_tags: Tags | None = None
    exclude_tags: Tags | None = None
    max_age: NotNegative | None = None
    now: Time | None = None
    max_per_tag: Cap | dict[Text, Cap] | None = None
    boost: dict[str, NotNegative] | None = None
    pins: dict[Annotated[int, Meta(ge=0, lt=MAX_K)], BoundedId] | None = None
    diversity: Annotated[float, Meta(ge=0, le=1)] | None = None
    context: Context | None = None


class OneList(ListOptions, kw_only=True):
    exact: bool = False
    cursor: str | None = None
    include: list[Detail] | None = None


class Recommend(OneList):
    user_id: BoundedId


class RecommendBatch(ListOptions):
    user_ids: Ids
    cursors: Annotated[list[str | None], Meta(max_length=MAX_ROWS)] | None = None
    include: list[Literal[Detail, "slate_ids"]] | None = None


class Rank(ListOptions):
    """Without `k`, the reply has all the items that the user may be shown."""

    user_id: BoundedId
    items: Ids
    skip_unknown: bool = False
    include: list[Detail] | None = None


class Trending(OneList, kw_only=True):
    user_id: BoundedId | None = None


class Similar(Trending):
    item_id: BoundedId


class Search(Trending):
    """Give either `vector` or `text`."""

    vector: Vector | None = None
    text: str | None = None


class Explain(Body):
    user_id: BoundedId
    item_id: BoundedId
    now: Time | None = None
    context: Context | None = None


class Audience(Body):
    item_id: BoundedId
    k: Annotated[int, Meta(ge=0, le=MAX_AUDIENCE)] = 100
    now: Time | None = None
    include: list[Literal["scores"]] | None = None


class Skipping(Body, kw_only=True):
    skip_unknown: bool = False


class Feedback(Skipping):
    """Leave out `slate` for a click from outside any slate."""

    user_id: BoundedId
    clicked: BoundedId | SlateItems | None
    slate: SlateItems | None = None
    weight: Annotated[float, Meta(ge=0, le=MAX_WEIGHT)] = 1.0
    now: Time | None = None
    event_id: BoundedId | None = None
    context: Context | None = None
    seen: Places | None = None
    logged: bool = False
    surface: Surface = "feed"


class FeedbackBatch(Skipping):
    events: Annotated[list[Feedback], Meta(max_length=MAX_ROWS)]


class PastEvent(Body):
    """Without `now`, `clicked` is a history, oldest first. `disliked` goes alone, with an empty `clicked`."""

    user_id: BoundedId
    clicked: SlateItems
    disliked: SlateItems = []
    slate: SlateItems | None = None
    now: Time | None = None


class Import(Body):
    events: Annotated[list[PastEvent], Meta(max_length=MAX_ROWS)]


class Event(Body):
    """A view needs `slate_id`. The others need `item_id`, and `slate_id` or `user_id`. A read needs `seconds` too.

    `seen` goes with a `slate_id`. A `slate_id` carries its request's `context`, which is used in place of the event's.
    """

    type: Literal["view", "click", "read", "dislike"]
    slate_id: str | None = None
    user_id: BoundedId | None = None
    item_id: BoundedId | None = None
    seconds: NotNegative | None = None
    now: Time | None = None
    event_id: BoundedId | None = None
    context: Context | None = None
    seen: Places | None = None


class Events(Skipping):
    events: Annotated[list[Event], Meta(max_length=MAX_ROWS)]


class UnreadEvents(Skipping):
    """`Events`, for a route that reads each by itself."""

    events: Annotated[list[Raw], Meta(max_length=MAX_ROWS)]


class User(Body):
    user_id: BoundedId


class NewUser(Skipping):
    user_id: BoundedId
    history: Ids | None = None


class History(Skipping):
    user_id: BoundedId
    history: Ids


class Blocks(User):
    items: Ids | None = None
    tags: Tags | None = None


class Merge(User):
    """`user_id` is the visitor."""

    into: BoundedId


class ItemLabels(Body):
    """What is left out stays, and null clears."""

    item_id: BoundedId
    tags: Tags | UnsetType | None = UNSET
    time: Time | UnsetType | None = UNSET
    title: Annotated[str, Meta(max_length=LONGEST_TITLE)] | UnsetType | None = UNSET
    link: Annotated[str, Meta(max_length=LONGEST_LINK)] | UnsetType | None = UNSET


class NewItem(ItemLabels):
    """Give either `vector` or `text`, or neither to a model that was made from ids alone."""

    vector: Vector | None = None
    text: str | None = None


class NewItems(Body):
    items: Annotated[list[NewItem], Meta(min_length=1, max_length=MAX_NEW_ITEMS)]


class UnreadItems(Body):
    """`NewItems`, for a route that reads them a few at a time."""

    items: Annotated[list[Raw], Meta(min_length=1, max_length=MAX_NEW_ITEMS)]


class NewLabels(Body):
    items: Annotated[list[ItemLabels], Meta(max_length=MAX_ROWS)]


class Removal(Skipping):
    """Give either `item_ids` or `older_than`."""

    item_ids: Ids | None = None
    older_than: Time | None = None


class ItemIds(Skipping):
    item_ids: SlateItems
    include: list[Literal["vectors"]] | None = None


class ItemPage(Body):
    start: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class CatalogueReading(Body):
    """As `/items/list` gives them. What is left out stays."""

    reading: Annotated[str, Meta(max_length=2**16)] | None = None
    timezone: Annotated[str, Meta(min_length=1, max_length=100)] | None = None
