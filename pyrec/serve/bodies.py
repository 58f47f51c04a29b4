"""The JSON of requests and replies. These types both check the requests and describe them in OpenAPI."""

from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, GetPydanticSchema, TypeAdapter, ValidationError, with_config
from pydantic_core import CoreSchema
from pydantic_core import core_schema as core
from typing_extensions import TypedDict

from pyrec.serve.errors import BadJson, Refusal

MAX_K = 1_000
MAX_ROWS = 10_000  # users or events in a batch; ids in a list
MAX_NEW_ITEMS = 1_000
MAX_BATCH_ITEMS = 200_000  # users times k
MAX_WEIGHT = 100

_strict = with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))


def _either(message: str, *choices: CoreSchema) -> GetPydanticSchema:
    """A union with one plain message, in place of one for each choice."""
    schema = core.union_schema(list(choices), custom_error_type="wrong_kind", custom_error_message=message)
    return GetPydanticSchema(lambda *_: dict(schema))


def _list(most: int, least: int = 0) -> Any:
    return Field(min_length=least, max_length=most, fail_fast=True)


def _seconds(time: float | datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if isinstance(time, datetime) else time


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
Tags = Annotated[
    str | list[str],
    _either("tags must be a string or up to 256 strings", _TEXT, core.list_schema(_TEXT, max_length=256)),
]
Time = Annotated[
    float | datetime,
    _either(
        "a time must be seconds since the epoch, or as in 2024-05-01T12:00:00Z",
        core.float_schema(strict=True, allow_inf_nan=False),
        core.datetime_schema(strict=True),
    ),
    AfterValidator(_seconds),
]


class _SlateOptions(TypedDict, total=False):
    k: Annotated[int, Field(ge=0, le=MAX_K)] | None
    exclude: Ids | None
    tags: Tags | None
    max_age: Annotated[float, Field(ge=0)] | None
    now: Time | None
    max_per_tag: Annotated[int, Field(ge=1, le=MAX_K)] | None


@_strict
class Recommend(_SlateOptions):
    user_id: Id
    exact: NotRequired[bool]


@_strict
class RecommendBatch(_SlateOptions):
    user_ids: Ids


@_strict
class Feedback(TypedDict):
    """Leave out `slate` for a click from outside any slate. `now` is when it happened, by default the present."""

    user_id: Id
    slate: NotRequired[Annotated[list[Id], _list(MAX_K)] | None]
    clicked: Clicked | None
    weight: NotRequired[Annotated[float, Field(ge=0, le=MAX_WEIGHT)]]
    now: NotRequired[Time | None]
    event_id: NotRequired[Id | None]


@_strict
class FeedbackBatch(TypedDict):
    events: Annotated[list[Feedback], _list(MAX_ROWS)]


@_strict
class User(TypedDict):
    user_id: Id


@_strict
class NewUser(User):
    history: NotRequired[Ids | None]


@_strict
class NewItem(TypedDict):
    """Give either `vector` or `text`."""

    item_id: Id
    vector: NotRequired[Annotated[list[float], _list(8192)]]
    text: NotRequired[str]
    tags: NotRequired[Tags | None]
    time: NotRequired[Time | None]


@_strict
class NewItems(TypedDict):
    items: Annotated[list[NewItem], _list(MAX_NEW_ITEMS, 1)]


@_strict
class ItemIds(TypedDict):
    item_ids: Ids


class Slate(TypedDict):
    items: list[Id]


class Slates(TypedDict):
    slates: list[list[Id]]


class Done(TypedDict):
    ok: bool


class Counted(Done):
    counted: int
    duplicates: int


class Health(TypedDict):
    ready: bool
    writable: bool
    users: int
    items: int


class Failure(TypedDict):
    error: str


def refusal_of(error: ValidationError) -> Refusal:
    """Name the first fault and its place, as in "events[3].slate: Input should be a valid array"."""
    fault = error.errors(include_url=False, include_input=False, include_context=False)[0]
    if fault["type"] == "json_invalid":
        return BadJson(fault["msg"])
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step:.80}" for step in fault["loc"])
    return Refusal(f"{place.removeprefix('.') or 'the body'}: {fault['msg']}")


def parser(body_type: type) -> Any:
    return TypeAdapter(body_type).validator.validate_json
