"""The JSON of requests. These types both check the requests and describe them in OpenAPI."""

import re
from datetime import tzinfo
from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    with_config,
)
from pydantic_core import CoreSchema, PydanticCustomError, to_json
from pydantic_core import core_schema as core
from typing_extensions import TypedDict

from pyrec.core.moments import IN_MILLISECONDS, PAST_SECONDS, digits_date, is_just_ahead, lacks_zone, text_seconds
from pyrec.serve.errors import BadJson, Refusal
from pyrec.tables.tags import tags_in

MAX_K = 1_000
MAX_ROWS = 10_000  # users or events in a batch; ids in a list
MAX_PAGED_ROWS = 1_000  # users in a batch with cursors, each of whom has exclusions of their own
MAX_NEW_ITEMS = 1_000
MAX_BATCH_ITEMS = 200_000  # users times k
MAX_WEIGHT = 100
MAX_CONTEXT_NAMES, MAX_CONTEXT_BYTES = 16, 1024  # a slate_id carries it

_MILLISECONDS = re.compile(r"[0-9]{12,14}(\.[0-9]*)?")

_strict = with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))


def _either(message: str, *choices: CoreSchema) -> GetPydanticSchema:
    """A union with one plain message, in place of one for each choice."""
    schema = core.union_schema(list(choices), custom_error_type="wrong_kind", custom_error_message=message)
    return GetPydanticSchema(lambda *_: dict(schema))


def _list(most: int, least: int = 0) -> Any:
    return Field(min_length=least, max_length=most, fail_fast=True)


class HeldForZone(float):
    """A time that may be in the future only because it has no zone."""


def _zone(info: ValidationInfo) -> tzinfo | None:
    """The context is the router, which knows the model's zone."""
    return info.context.zone if info.context else None


def _seconds(time: float | str, info: ValidationInfo) -> float:
    if isinstance(time, str):
        if not _MILLISECONDS.fullmatch(time) or digits_date(time):
            try:
                return text_seconds(time, zone=_zone(info))
            except ValueError as error:
                raise PydanticCustomError("time", "{fault}", {"fault": str(error)}) from None
        time = float(time) / 1000  # clients rely on it: in quotes, milliseconds have always been understood
    if time >= PAST_SECONDS:
        raise PydanticCustomError("milliseconds", "{fault}", {"fault": f"{time:.0f} {IN_MILLISECONDS}"})
    return time


def _item_seconds(time: float | str, info: ValidationInfo) -> float:
    seconds = _seconds(time, info)
    is_held = isinstance(time, str) and _zone(info) is None and is_just_ahead(seconds) and lacks_zone(time)
    return HeldForZone(seconds) if is_held else seconds


def _tags_or_whole(given: Any) -> list[str]:
    """A model from Python, or from format 1, may have a tag with a bar or a space that a file's would not."""
    return [*tags_in(given), *(tag for tag in (given if isinstance(given, list) else [given]) if isinstance(tag, str))]


def _small_context(given: dict[str, str | None]) -> dict[str, str]:
    context = {name: value for name, value in given.items() if value is not None}
    if (size := len(to_json(context))) > MAX_CONTEXT_BYTES:
        fault = f"it takes {size:,} bytes as JSON, and may take at most {MAX_CONTEXT_BYTES:,}"
        raise PydanticCustomError("context", "{fault}", {"fault": fault})
    return context


_TEXT = core.str_schema(max_length=1024, strict=True)
_ID = core.int_schema(ge=-(2**63), le=2**63 - 1, strict=True), _TEXT
_ID_RULE = "an id must be a 64-bit integer or a string of at most 1,024 bytes"
Id = Annotated[int | str, _either(_ID_RULE, *_ID)]
Clicked = Annotated[
    int | str | list[int | str],
    _either(
        f"give an id, null or a list of up to {MAX_K:,} ids; {_ID_RULE}",
        *_ID,
        core.list_schema(core.union_schema(list(_ID)), max_length=MAX_K, fail_fast=True),
    ),
]
Ids = Annotated[list[Id], _list(MAX_ROWS)]
SlateItems = Annotated[list[Id], _list(MAX_K)]
_GivenTags = Annotated[
    str | int | list[str | int],
    _either(
        "tags must be a string or up to 256 strings",
        *_ID,
        core.list_schema(core.union_schema(list(_ID)), max_length=256),
    ),
]
Tags = Annotated[_GivenTags, AfterValidator(tags_in)]
AnyTags = Annotated[_GivenTags, AfterValidator(_tags_or_whole)]
Vector = Annotated[list[float], _list(8192)]
_CAP = core.int_schema(ge=1, le=MAX_K, strict=True)
_Position = Annotated[int, Field(ge=0, lt=MAX_K, strict=False)]
_GivenTime = Annotated[
    float | str,
    _either(
        "a time must be seconds since the epoch, or as in 2024-05-01T12:00:00Z",
        core.float_schema(strict=True, allow_inf_nan=False),
        _TEXT,
    ),
]
Time = Annotated[_GivenTime, AfterValidator(_seconds)]
ItemTime = Annotated[_GivenTime, AfterValidator(_item_seconds)]
Context = Annotated[
    dict[str, str | None],
    Field(
        max_length=MAX_CONTEXT_NAMES,
        description=f"Such as a country or a device, in at most {MAX_CONTEXT_BYTES:,} bytes of JSON.",
    ),
    AfterValidator(_small_context),
]
Seen = Annotated[int, Field(ge=0, le=MAX_K, description="How many of the slate's places came on screen.")]


class _ListOptions(TypedDict, total=False):
    k: Annotated[int, Field(ge=0, le=MAX_K)] | None
    exclude: Ids | None
    tags: AnyTags | None
    all_tags: Tags | None
    exclude_tags: AnyTags | None
    max_age: Annotated[float, Field(ge=0)] | None
    now: Time | None
    max_per_tag: (
        Annotated[
            int | dict[str, int],
            _either(f"give a number from 1 to {MAX_K}, or such numbers by prefix", _CAP, core.dict_schema(_TEXT, _CAP)),
        ]
        | None
    )
    boost: dict[str, Annotated[float, Field(ge=0)]] | None
    pins: dict[_Position, Id] | None
    diversity: Annotated[float, Field(ge=0, le=1)] | None
    context: Context | None


class _OneList(_ListOptions, total=False):
    exact: bool
    cursor: str | None
    include: list[Literal["scores", "tags", "times"]] | None


@_strict
class Recommend(_OneList):
    user_id: Id


@_strict
class RecommendBatch(_ListOptions):
    user_ids: Ids
    cursors: NotRequired[Annotated[list[str | None], _list(MAX_ROWS)] | None]
    include: NotRequired[list[Literal["scores", "tags", "times", "slate_ids"]] | None]


@_strict
class Rank(_ListOptions):
    """Without `k`, the reply has all the items that the user may be shown."""

    user_id: Id
    items: Ids
    skip_unknown: NotRequired[bool]
    include: NotRequired[list[Literal["scores", "tags", "times"]] | None]


@_strict
class Trending(_OneList):
    user_id: NotRequired[Id | None]


@_strict
class Similar(Trending):
    item_id: Id


@_strict
class Search(Trending):
    """Give either `vector` or `text`."""

    vector: NotRequired[Vector]
    text: NotRequired[str]


@_strict
class Explain(TypedDict):
    user_id: Id
    item_id: Id
    now: NotRequired[Time | None]
    context: NotRequired[Context | None]


class _Skipping(TypedDict, total=False):
    skip_unknown: bool


@_strict
class Feedback(_Skipping):
    """Leave out `slate` for a click from outside any slate. `now` is when it happened, by default the present.

    `logged` says that another system chose the slate.
    """

    user_id: Id
    slate: NotRequired[SlateItems | None]
    clicked: Clicked | None
    weight: NotRequired[Annotated[float, Field(ge=0, le=MAX_WEIGHT)]]
    now: NotRequired[Time | None]
    event_id: NotRequired[Id | None]
    context: NotRequired[Context | None]
    seen: NotRequired[Seen | None]
    logged: NotRequired[bool]


@_strict
class FeedbackBatch(_Skipping):
    events: Annotated[list[Feedback], _list(MAX_ROWS)]


@_strict
class Event(TypedDict):
    """A view needs `slate_id`. The others need `item_id`, and `slate_id` or `user_id`. A read needs `seconds` too.

    `seen` goes with a `slate_id`. A `slate_id` carries its request's `context`, which is used in place of the event's.
    """

    type: Literal["view", "click", "read", "dislike"]
    slate_id: NotRequired[str | None]
    user_id: NotRequired[Id | None]
    item_id: NotRequired[Id | None]
    seconds: NotRequired[Annotated[float, Field(ge=0)] | None]
    now: NotRequired[Time | None]
    event_id: NotRequired[Id | None]
    context: NotRequired[Context | None]
    seen: NotRequired[Seen | None]


@_strict
class Events(_Skipping):
    events: Annotated[list[Event], _list(MAX_ROWS)]


@_strict
class User(TypedDict):
    user_id: Id


@_strict
class NewUser(User, _Skipping):
    history: NotRequired[Ids | None]


@_strict
class History(User, _Skipping):
    history: Ids


@_strict
class Blocks(User):
    items: NotRequired[Ids | None]
    tags: NotRequired[Tags | None]


@_strict
class Merge(User):
    """`user_id` is the visitor."""

    into: Id


@_strict
class ItemLabels(TypedDict):
    """What is left out stays, and null clears."""

    item_id: Id
    tags: NotRequired[Tags | None]
    time: NotRequired[ItemTime | None]


@_strict
class NewItem(ItemLabels):
    """Give either `vector` or `text`, or neither to a model that was made from ids alone."""

    vector: NotRequired[Vector]
    text: NotRequired[str]


@_strict
class NewItems(TypedDict):
    items: Annotated[list[NewItem], _list(MAX_NEW_ITEMS, 1)]


@_strict
class NewLabels(TypedDict):
    items: Annotated[list[ItemLabels], _list(MAX_ROWS)]


@_strict
class Removal(_Skipping, total=False):
    """Give either `item_ids` or `older_than`."""

    item_ids: Ids
    older_than: Time


@_strict
class ItemIds(_Skipping):
    item_ids: SlateItems
    include: NotRequired[list[Literal["vectors"]] | None]


@_strict
class ItemPage(TypedDict, total=False):
    start: Annotated[int, Field(ge=0, lt=2**32)]


@_strict
class CatalogueReading(TypedDict, total=False):
    """As `/items/list` gives them. What is left out stays."""

    reading: Annotated[str, Field(max_length=2**16)]
    timezone: Annotated[str, Field(min_length=1, max_length=100)]


def refusal_of(error: ValidationError) -> Refusal:
    """Name the first fault and its place, as in "events[3].slate: Input should be a valid array"."""
    fault = error.errors(include_url=False, include_input=False, include_context=False)[0]
    if fault["type"] == "json_invalid":
        return BadJson(fault["msg"])
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step:.80}" for step in fault["loc"])
    return Refusal(f"{place.removeprefix('.') or 'the body'}: {fault['msg']}")


def parser(body_type: type) -> Any:
    return TypeAdapter(body_type).validator.validate_json
