"""When each row of a log happened: an order and, where the log allows it, a clock."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.dates.parsing import formatted, wall_seconds
from pyrec.tables.table import Table
from pyrec.tables.values.nulls import is_zero_date
from pyrec.tables.values.times import EPOCH_SECONDS, ReadTimes, Times, is_number, read_times

HOUR, DAY = 3600, 86_400
JOINED = "date and time"
# The share of a log at either end that may be wild, the least gap that makes it so, and the fewest rows to tell by.
_OUTLIERS = ((0.05, 365 * DAY, 4), (0.001, 7 * DAY, 100))

_TIME_OF_DAY = re.compile(r"[0-9]{1,2}(:|h[0-9]|(\.[0-9]{2})?\s?[ap]\.?m\b|\.[0-9]{2}\.[0-9]{2}$)", re.IGNORECASE)
_HOUR_DOT_MINUTE = re.compile(r"[0-2]?[0-9]\.[0-5][0-9]")


class Clock(NamedTuple):
    keys: Times  # that sort the rows
    seconds: NDArray[np.float64] | None = None  # since the epoch
    column: str = "none"
    notes: tuple[str, ...] = ()


def read_clock(table: Table, column: str | None, time_format: str | None, *, may_join: bool) -> Clock:
    """With `may_join`, a column `time` goes with a column `date`. With no column, the file's order stands."""
    if column is None:
        return Clock(np.arange(len(table)))
    time_format = time_format or table.time_format
    if may_join and column == "time" and table.find("date"):
        table, column, time_format = _join_date_and_time(table, time_format)
    cells = table.cells(column)
    is_set = np.ones(len(table), bool)
    if isinstance(cells[0], str) and not is_number(cells[0]) and is_zero_date(min(map(str, cells))):
        is_set = ~np.fromiter(map(is_zero_date, cells), bool)
    if not is_set.any():
        raise table.error(0, f"{column} is a zero date, as in every row")
    read = read_times(table if is_set.all() else table.take(is_set), column, time_format)
    seconds, sound = _as_seconds(read), is_set.copy()
    sound[is_set] = True if seconds is None else ~wild_times(seconds)
    if sound.all():
        return Clock(read.keys, seconds, column)
    # A log is mostly written in order, so the row above says when this one happened.
    above = np.maximum.accumulate(np.where(sound, np.arange(len(table)), sound.argmax()))
    rows, first = (is_set.cumsum() - 1)[above], int(sound.argmin())
    note = (
        f"Times far from all others, taken from the row above: {(~sound).sum():,}, the first on {table.place(first)}."
    )
    return Clock(read.keys[rows], None if seconds is None else seconds[rows], column, (note,))


def wild_times(seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Those of devices whose clocks are wrong: near 1970, or a few that lie beyond a gap far longer than the log."""
    wild = (
        (seconds < EPOCH_SECONDS[0]) & (seconds.max(initial=0) > 5 * EPOCH_SECONDS[0]) & (np.abs(seconds) < 365 * DAY)
    )
    ordered = np.sort(seconds[~wild])
    for share, least_gap, fewest in _OUTLIERS:
        if len(ordered) >= fewest:
            tail = max(1, min(3, len(ordered) // 10), int(share * len(ordered)))
            is_gap = np.diff(ordered) > max(least_gap, 2 * (ordered[-tail - 1] - ordered[tail]))
            early, late = ordered[:tail][is_gap[:tail]], ordered[-tail:][is_gap[-tail:]]
            wild |= (seconds <= early.max(initial=-np.inf)) | (seconds >= late.min(initial=np.inf))
    return wild


def _as_seconds(read: ReadTimes) -> NDArray[np.float64] | None:
    if read.kind != "numbers":
        return read.keys if read.kind == "dates" else None
    middle = np.sort(read.keys)[len(read.keys) // 2]
    for per_second in (1, 10**3, 10**6, 10**9):
        if EPOCH_SECONDS[0] <= middle / per_second < EPOCH_SECONDS[1]:
            return (read.keys // per_second + read.keys % per_second / per_second).astype(float)
    return None


def _join_date_and_time(table: Table, time_format: str | None) -> tuple[Table, str, str | None]:
    """With the column to sort by, and its format. A `time` may be whole, a time of day, an hour, or a mere count."""
    day_column = table.column("date")
    cells = [str(cell).strip() for cell in table.cells("time")]
    if time_format and re.search("%[djcx]", time_format) and formatted(cells[0], time_format):
        return table, "time", time_format
    is_dotted = all(map(_HOUR_DOT_MINUTE.fullmatch, cells))
    if is_dotted or _TIME_OF_DAY.match(cells[0]) or re.search("%[HI]", time_format or ""):
        days = (str(day).strip().removesuffix(" 00:00:00") for day in table.cells(day_column))
        return table.with_cells(JOINED, list(map(" ".join, zip(days, cells, strict=True)))), JOINED, time_format
    if not is_number(cells[0]) or np.median(numbers := read_times(table, "time").keys) >= EPOCH_SECONDS[0]:
        return table, "time", time_format
    dates = read_times(replace(table, zone=None), day_column, time_format)
    starts = _as_seconds(dates)
    if starts is not None and not (starts % DAY).any() and ((numbers >= 0) & (numbers <= 24)).all():
        walls = (starts + numbers * HOUR).tolist()
        joined = [wall_seconds(wall, table.zone) for wall in walls] if table.zone else walls
        return table.with_cells(JOINED, joined), JOINED, None
    pairs = list(zip(dates.keys.tolist(), numbers.tolist(), strict=True))
    ranks = {pair: rank for rank, pair in enumerate(sorted(set(pairs)))}
    if len(ranks) == len(np.unique(dates.keys)):  # the dates say it all
        return table, day_column, time_format
    # 930 may be minutes, seconds or half past nine, but it sorts the same.
    return table.with_cells(JOINED, [ranks[pair] for pair in pairs]), JOINED, None
