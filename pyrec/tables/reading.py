"""A model's record of how its catalogue was read, by which `pyrec sync` reads later files alike."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

KEY = "pyrec.catalogue"  # in a recommender's metadata
# The fields of a CatalogueSource that are recorded, and their flags. The encoder and the zone have their own records.
FLAGS = {
    "article_columns": "--columns",
    "id_column": "--id-column",
    "text_columns": "--text-column",
    "tag_column": "--tag-column",
    "item_time_column": "--time-column",
    "item_time_format": "--time-format",
    "status_column": "--status-column",
}
_NONE_FLAGS = {"tag_column": "--no-tags", "item_time_column": "--no-times", "status_column": "--keep-drafts"}


@dataclass(frozen=True)
class Reading:
    """The flags that were given, and what came of them."""

    flags: dict[str, Any] = field(default_factory=dict)  # by the keys of FLAGS
    tags_from: Sequence[str] = ()  # the columns, named or found
    time_from: str | None = None
    given_vectors: bool = False
    is_feed: bool = False
    string_ids: bool = False

    @classmethod
    def parse(cls, note: str) -> Self:
        with suppress(AttributeError, TypeError, ValueError):
            reading = cls(**json.loads(note))
            values = [[*reading.tags_from], reading.time_from or "", *reading.flags.values()]
            if reading.flags.keys() <= FLAGS.keys() and all(isinstance(w, str) for v in values for w in _words(v)):
                return reading
        raise ValueError(f"{note!r:.200} is not a record of how a catalogue was read that this pyrec knows")

    def note(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)


def spelled(flags: dict[str, Any]) -> str:
    """As on a command line."""
    parts = []
    for name, value in flags.items():
        values = [",".join(value)] if name == "article_columns" else _words(value)
        parts += [f"{FLAGS[name]} {word}" for word in values] if value else [_NONE_FLAGS.get(name, "")]
    return " ".join(filter(None, parts))


def _words(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
