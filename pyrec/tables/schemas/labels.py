"""Read the tags and times that filters go by, from columns of a table of articles."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC

import numpy as np

from pyrec.dates.parsing import FURTHEST_ZONE, LAST_DATE, is_just_ahead
from pyrec.tables.schemas.declared import PUBLISHED, STATUS, TAGS
from pyrec.tables.schemas.roles import column_of
from pyrec.tables.table import Table, shown
from pyrec.tables.values.markup import without_entities
from pyrec.tables.values.nulls import is_no_value, is_null, is_zero_date
from pyrec.tables.values.tags import tags_in
from pyrec.tables.values.times import EPOCH_SECONDS, has_no_zone, is_number, time_keys

MAX_TAGS = 256  # on one item
MAX_TAG_BYTES = 1024
_IN_UTC = ("gmt", "utc")  # ends of names, such as WordPress's date_gmt


@dataclass
class Labels:
    """Each article's tags and time, and the columns that they came from."""

    tags: list[list[str]] | None = None
    times: list[float | None] | None = None
    tag_columns: list[str] = field(default_factory=list)
    time_column: str | None = None
    held_for_zone: int = 0  # articles that may be in the future only because their zone is not known
    passed_over: list[str] = field(default_factory=list)  # why each column that was found is not used

    def read_tags(self, table: Table, name: str) -> None:
        """Add a column's tags. A name such as "author:" reads the column author, and starts its tags with the name."""
        is_family = name.endswith(":") and not table.find(name)
        column, prefix = column_of(table, TAGS, name[:-1] if is_family else name), name * is_family
        cells = table.cells(column)
        # Under a singular name, or where bars part the tags, a comma may be a part of one.
        may_be_one = not column.endswith("s") or any(isinstance(cell, str) and "|" in cell for cell in cells)
        tags = []
        for row, cell in enumerate(cells):
            earlier = self.tags[row] if self.tags else []
            try:
                own = () if is_null(cell) else map(without_entities, tags_in(cell, may_be_one=may_be_one))
                tags.append(_within_limits([*earlier, *(prefix + tag for tag in own)]))
            except ValueError as error:
                raise table.error(row, f"{column} {error}") from None
        self.tags = tags
        self.tag_columns.append(f"{column}:" if is_family else column)

    def read_times(self, table: Table, name: str, time_format: str | None) -> None:
        column = column_of(table, PUBLISHED, name)
        self._take_times(table, column, time_format, _item_times(table, column, time_format))

    def find_tags(self, table: Table, known: Sequence[str] = ()) -> None:
        """Read every column with a usual name that can be read. Those `known` to hold tags must be read, if there."""
        sure = {table.find(name) or name: None for name in known if table.find(name, name.removesuffix(":"))}
        for column in dict.fromkeys([*TAGS.find_all(table), *sure]):
            try:
                self.read_tags(table, column)
            except ValueError as error:
                if column in sure:
                    raise
                self.passed_over.append(f"{column} ({error}). Once that is mended, --tag-column {column} reads it.")

    def find_times(self, table: Table, time_format: str | None, known: str | None = None) -> None:
        """Read the column `known` to hold times of publication, else the first with a usual name that seems to."""
        if known and table.find(known):
            return self.read_times(table, known, time_format)
        for column in PUBLISHED.find_all(table):
            if column in STATUS.doubtful_names and STATUS.fit(table, column):
                continue
            try:
                times = _item_times(table, column, time_format)
            except ValueError as error:
                self.passed_over.append(f"{column} ({error}). With that settled, --time-column {column} reads it.")
                continue
            if doubt := _doubt(times, counted=time_format is None and any(map(is_number, table.cells(column)))):
                self.passed_over.append(f"{column} ({doubt}). To read it all the same, give --time-column {column}.")
                continue
            return self._take_times(table, column, time_format, times)

    def _take_times(self, table: Table, column: str, time_format: str | None, times: list[float | None]) -> None:
        self.times, self.time_column = times, column
        if table.zone is None and not column.endswith(_IN_UTC):
            ahead = table.cells(column)[is_just_ahead(np.array(times, np.float64))]
            self.held_for_zone = sum(has_no_zone(cell, time_format) for cell in ahead)


def count_future(times: Sequence[float | None], margin: float = 0) -> int:
    now = time.time() + margin
    return sum(moment is not None and moment > now for moment in times)


def _within_limits(tags: list[str]) -> list[str]:
    tags = list(dict.fromkeys(tags))
    if len(tags) > MAX_TAGS:
        raise ValueError(f"gives the article more than {MAX_TAGS} tags")
    for tag in tags:
        if len(tag.encode()) > MAX_TAG_BYTES:
            raise ValueError(f"{shown.repr(tag)} is longer than a tag's {MAX_TAG_BYTES:,} bytes")
    return tags


def _item_times(table: Table, column: str, time_format: str | None) -> list[float | None]:
    rows = [row for row, cell in enumerate(table.cells(column)) if not (is_no_value(cell) or is_zero_date(cell))]
    dated = replace(table.take(rows), zone=UTC if column.endswith(_IN_UTC) else table.zone)
    keys = time_keys(dated, column, time_format, absolute=True).tolist() if rows else ()
    times = {row: min(key, LAST_DATE) for row, key in zip(rows, keys, strict=True)}
    return [times.get(row) for row in range(len(table))]


def _doubt(times: list[float | None], *, counted: bool) -> str | None:
    """Why a column that nobody named may hold something else: a year, a flag, or the day of a coming event."""
    given = [moment for moment in times if moment is not None]
    if not given:
        return "it is empty"
    if counted and 2 * sum(EPOCH_SECONDS[0] <= moment < EPOCH_SECONDS[1] for moment in given) <= len(given):
        return "its numbers do not look like seconds since the epoch"
    if 2 * count_future(given, FURTHEST_ZONE) > len(times):  # nearer ones may be today's, in another zone
        return "most articles would be dated in the future, and held back"
    return None
