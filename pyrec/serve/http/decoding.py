"""From a body to its type, with an error that names the first fault and its place."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import json

from pyrec.serve.errors import Malformed, Refusal

T = TypeVar("T")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_KINDS = {
    "int": "a 64-bit integer",
    "float": "a number",
    "str": "a string",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}


def decoder(kind: type[T], salvage: Callable[[bytes], T | None] | None = None) -> Callable[..., T]:
    """The result takes the JSON, and its place if it is a part of a body. `salvage` may read what msgspec refuses."""
    decode = json.Decoder(kind).decode

    def decode_or_refuse(body: Any, place: str = "") -> T:
        try:
            return decode(body)
        except (ValueError, RecursionError) as error:
            if (text := bytes(body)).startswith(_BYTE_ORDER_MARK):
                return decode_or_refuse(text[3:].lstrip(_BYTE_ORDER_MARK))
            if salvage and (salvaged := salvage(text)):
                return salvaged
            raise _malformation(text) or _refusal(str(error), place) from None

    return decode_or_refuse


def _malformation(body: bytes) -> Malformed | None:
    try:
        json.decode(body.decode(), type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        if at := re.search(r"\(byte (\d+)\)", cause):
            cause += f", near {body[max(int(at[1]) - 20, 0) : int(at[1]) + 10].decode(errors='replace')!r}"
        return Malformed(f"the body is not JSON: {cause}")
    return None


def _refusal(error: str, place: str) -> Refusal:
    """As in "events[3].slate: expected a list or null, got a string"."""
    fault, path = re.fullmatch(r"(?s)(.*?)(?: - at (?:`key` in )?`\$([^`]*)`)?", error).groups("")  # type: ignore[union-attr]
    if fault.startswith("Expected"):
        fault = re.sub(r"`([a-z |]+)`", lambda found: " or ".join(map(_name, found[1].split(" | "))), fault)
    fault = fault.replace("Object contains", "there is an").replace("Object missing required", "it needs the")
    return Refusal(f"{(place + path).removeprefix('.') or 'the body'}: {fault[0].lower()}{fault[1:200]}")


def _name(kind: str) -> str:
    return _KINDS.get(kind, kind)
