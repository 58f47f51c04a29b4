"""The fields of requests that mean more than their JSON says: times, tags and contexts. `place` is for the error."""

from datetime import tzinfo

from msgspec.json import encode

from pyrec.dates.parsing import IN_MILLISECONDS, PAST_SECONDS, text_seconds
from pyrec.serve.errors import Refusal
from pyrec.serve.http import requests
from pyrec.serve.messages import Context
from pyrec.tables.values.tags import tags_in


def seconds(time: float | str, zone: tzinfo | None, place: str) -> float:
    if isinstance(time, str):
        try:
            return text_seconds(time, zone=zone)
        except ValueError as error:
            raise Refusal(f"{place}: {error}") from None
    if time >= PAST_SECONDS:
        raise Refusal(f"{place}: {time:.0f} {IN_MILLISECONDS}")
    return time


def tags(given: requests.Tags, place: str) -> list[str]:
    try:
        return tags_in(given)
    except ValueError as error:
        raise Refusal(f"{place}: {error}") from None


def tags_or_whole(given: requests.Tags, place: str) -> list[str]:
    """A model from Python, or from format 1, may have a tag with a bar or a space that a file's would not."""
    whole = given if isinstance(given, list) else [given]
    return [*tags(given, place), *(tag for tag in whole if isinstance(tag, str))]


def context(given: requests.Context, place: str) -> Context:
    known = {name: value for name, value in given.items() if value is not None}
    if (size := len(encode(known))) > requests.MAX_CONTEXT_BYTES:
        raise Refusal(f"{place}: it takes {size:,} bytes as JSON, and may take at most {requests.MAX_CONTEXT_BYTES:,}")
    return known
