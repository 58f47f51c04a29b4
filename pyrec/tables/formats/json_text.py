"""Read JSON: an object a line, or one document."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, MutableSequence
from itertools import chain
from pathlib import Path
from typing import Any

from pyrec.tables.formats.records import collect, members_of
from pyrec.tables.table import Table, shown

_FEED_VERSION = re.compile(r'"version"\s*:\s*"https?:[\\/]+jsonfeed\.org')
_BETWEEN_ELEMENTS = re.compile(r"\s*[\[,]\s*")


def read_json(path: Path, lines: Iterable[str]) -> Table:
    """It has an object a line if a line that is a whole object is followed by another."""
    rest, head, filled = iter(lines), list[str](), list[str]()
    for line in rest:
        head.append(line)
        filled += [line] * (not line.isspace())
        if len(filled) == 2:
            break
    if len(filled) == 2 and _is_object(filled[0]):
        numbers = array("q")
        records = json_lines(path, enumerate(chain(head, rest), 1), numbers)
        return collect(path, records, lambda row: (path, f"line {numbers[row]}"))
    return _read_document(path, "".join(chain(head, rest))) if filled else collect(path, ())


def is_json_feed(text: str) -> bool:
    return bool(_FEED_VERSION.search(text))


def json_lines(path: Path, lines: Iterable[tuple[int, str]], numbers: MutableSequence[int]) -> Iterator[dict[str, Any]]:
    """The object on each line, whose number is added to `numbers`."""
    for number, line in lines:
        if text := line.strip():
            if not isinstance(record := _parse(path, text, number), dict):
                raise _malformed(path, number, f"found {shown.repr(record)}")
            numbers.append(number)
            yield record


def _read_document(path: Path, text: str) -> Table:
    document = _parse(path, text, 1)
    if isinstance(document, list):
        for row, record in enumerate(document):
            if not isinstance(record, dict):
                raise _malformed(path, _line_of_element(text, row), f"found {shown.repr(record)}")
        return collect(path, document, lambda row: (path, f"line {_line_of_element(text, row)}"))
    line = 1 + text.count("\n", 0, len(text) - len(text.lstrip()))
    if not isinstance(document, dict):
        raise _malformed(path, line, f"found {shown.repr(document)}")
    if (members := members_of(document)) is not None:
        return collect(path, members)
    return collect(path, [document], lambda _: (path, f"line {line}"))


def _line_of_element(text: str, row: int) -> int:
    """Found only for a message, since it takes a second parse."""
    start = end = 0
    for _ in range(row + 1):
        between = _BETWEEN_ELEMENTS.match(text, end)
        end = _DECODER.raw_decode(text, start := between.end() if between else end)[1]
    return 1 + text.count("\n", 0, start)


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        twice = next(name for (name, _), kept in zip(pairs, [*record, None], strict=False) if name != kept)
        raise ValueError(f"two fields are named {shown.repr(twice)}")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_fields)


def _parse(path: Path, text: str, line: int) -> Any:
    """`text` starts on `line`."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise _malformed(path, line + error.lineno - 1, error.msg.removesuffix(" at")) from None
    except (ValueError, RecursionError) as error:
        raise _malformed(path, line, str(error)) from None


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _malformed(path: Path, line: int, cause: str) -> ValueError:
    return ValueError(f"{path}, line {line}: malformed JSON ({cause}); expected an object a line, or one document")
