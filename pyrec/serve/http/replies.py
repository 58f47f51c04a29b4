"""The JSON of replies, for OpenAPI."""

from typing import Any, NotRequired, TypedDict

from pyrec.base.ids import Id


class Ranking(TypedDict):
    items: list[Id]
    slate_id: str
    scores: NotRequired[list[float | None]]
    tags: NotRequired[list[list[str]]]
    times: NotRequired[list[float | None]]
    titles: NotRequired[list[str | None]]
    links: NotRequired[list[str | None]]
    because: NotRequired[list[Id | None]]
    warning: NotRequired[str]


class Ranked(Ranking):
    unknown: NotRequired[list[Id]]


class Listing(Ranking):
    """`cursor` asks for the next page, and is null after a short one."""

    cursor: str | None


class Slate(Listing):
    pass


class Readers(TypedDict):
    user_ids: list[Id]
    scores: NotRequired[list[float]]


class Slates(TypedDict):
    slates: list[list[Id]]
    slate_ids: NotRequired[list[str]]
    cursors: NotRequired[list[str | None]]
    scores: NotRequired[list[list[float | None]]]
    tags: NotRequired[list[list[list[str]]]]
    times: NotRequired[list[list[float | None]]]
    titles: NotRequired[list[list[str | None]]]
    links: NotRequired[list[list[str | None]]]
    because: NotRequired[list[list[Id | None]]]
    warning: NotRequired[str]


class Explanation(TypedDict):
    score: float | None
    terms: dict[str, float]
    barred: bool


class Done(TypedDict):
    ok: bool


class Warned(Done):
    warning: NotRequired[str]


class Skipped(Done):
    unknown: NotRequired[list[Id]]


class Counted(Skipped):
    counted: int
    duplicates: int
    dropped: NotRequired[int]


class Rejection(TypedDict):
    index: int
    error: str


class Taken(Counted):
    rejected: NotRequired[list[Rejection]]


class Erased(Done):
    """`known` is false if the model had nothing of the user, who may still have been served slates."""

    known: bool


class Merged(Done):
    merged: bool


class Removed(Skipped):
    removed: NotRequired[list[Id]]


class Export(TypedDict, total=False):
    user_id: Id
    history: list[Id]
    clicked: list[Id]
    shown: list[Id]
    blocked: dict[str, list[Id]]
    disliked: list[Id]
    events: list[dict[str, Any]]
    tastes: list[dict[str, Any]]
    last_active: float | None
    waiting: list[dict[str, Any]]


class Item(TypedDict):
    item_id: Id
    tags: list[str]
    time: float | None
    title: NotRequired[str]
    link: NotRequired[str]
    vector: NotRequired[list[float]]
    fingerprint: NotRequired[str | None]


class Items(TypedDict):
    items: list[Item]
    unknown: NotRequired[list[Id]]


class ItemList(TypedDict):
    items: list[Item]
    next: int | None
    expires_before: float | None
    encoder: NotRequired[str]
    reading: str | None
    timezone: str | None


class Health(TypedDict):
    ready: bool
    writable: bool
    users: int
    items: int
    snapshot_failing: bool
    snapshot_age: float


class Arm(TypedDict):
    readers: int
    slates: int
    clicks: int
    click_rate: float | None
    interval: list[float] | None


class Experiment(TypedDict):
    """`lift` is the ratio of the click rates, less 1. `significant` is whether its `interval` leaves out 0."""

    holdout: float
    since: float | None
    arms: dict[str, Arm]
    lift: float | None
    interval: list[float] | None
    significant: bool
    verdict: str


class Failure(TypedDict):
    error: str
