"""Turn a column of numbers or dates into keys that sort by time."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, tzinfo
from itertools import pairwise
from typing import Any

from pyrec.core.moments import (
    IN_MILLISECONDS,
    NOT_SECONDS,
    NUMBER,
    ORDERS,
    PAST_SECONDS,
    Readings,
    date_seconds,
    digits_date,
    formatted,
    readings,
    wall_seconds,
)
from pyrec.tables.table import Table, is_missing, shown

HOUR, DAY = 3600, 86_400
JOINED = "date and time"
EPOCH_SECONDS = (1e8, 4.2e9)  # 1973 to 2103

_ROUNDED = re.compile(r"[0-9](\.[0-9]{1,5})?E\+[0-9]+")
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}(:|\s?[ap]\.?m\b|\.[0-9]{2}\.[0-9]{2}$)", re.IGNORECASE)
_ADVICE = 'give the format with --time-format, such as "%d/%m/%Y %H:%M"'


def time_keys(table: Table, column: str, time_format: str | None = None, *, absolute: bool = False) -> Sequence[float]:
    """Numbers as they are, integers exactly, and dates as seconds. `time_format` is as for `strptime`.

    With `absolute` more than their order matters: they must be seconds since the epoch, beyond doubt.
    """
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in table.frame[column].tolist()]

    def error(row: int, problem: str) -> ValueError:
        return table.error(row, f"{column} {shown.repr(cells[row])} {problem}")

    for row, cell in enumerate(cells):
        if is_missing(cell):
            raise table.error(row, f"{column} is missing")
        if absolute and time_format is None and (_number(cell) or 0) >= PAST_SECONDS and not digits_date(_text(cell)):
            raise error(row, f"is too large for seconds: it {IN_MILLISECONDS}")
    if time_format is None and _number(cells[0]) is not None and not _are_digit_dates(cells):
        numbers = _numbers(cells, error)
        for low, high, problem in NOT_SECONDS if absolute else ():
            if all(low <= number < high for number in numbers):
                raise error(next((row for row, cell in enumerate(cells) if not digits_date(str(cell))), 0), problem)
        return numbers

    complete = {order: _seconds(dates, table.zone, error) for order, dates in _dates(cells, time_format, error).items()}
    (form, keys), *others = complete.items()
    for other_form, other in others:
        if absolute:
            doubtful = [row for row, key in enumerate(keys) if key != other[row]]
        else:
            in_order = pairwise(sorted(range(len(keys)), key=keys.__getitem__))
            doubtful = [later for earlier, later in in_order if other[later] < other[earlier]]
        if doubtful:
            raise error(doubtful[0], f"could be {form} or {other_form}; {_ADVICE}")
    return keys


def clock_times(table: Table, column: str, time_format: str | None, keys: Sequence[float]) -> Sequence[float] | None:
    """The column's `time_keys` as seconds since the epoch, or None if they give only an order."""
    if time_format is not None:
        return keys
    if not is_number(table.frame[column].iat[0]) or _are_digit_dates(table.frame[column].tolist()):
        try:
            return time_keys(table, column, absolute=True)
        except ValueError:  # the day and the month could be either way round
            return None
    middle = statistics.median_low(keys)
    for per_second in (1, 10**3, 10**6, 10**9):
        if EPOCH_SECONDS[0] <= middle / per_second < EPOCH_SECONDS[1]:
            return [key / per_second for key in keys]
    return None


def join_date_and_time(table: Table, time_format: str | None) -> tuple[str, str | None]:
    """The column to sort by, and its format, where there is both a `date` and a `time`, which may lack the day."""
    day_column, column = table.column("date"), table.column("time")
    cells = [str(cell).strip() for cell in table.frame[column]]
    if time_format and re.search("%[djcx]", time_format) and formatted(cells[0], time_format):
        return column, time_format
    if _TIME_OF_DAY.match(cells[0]) or re.search("%[HI]", time_format or ""):
        days = (str(day).strip().removesuffix(" 00:00:00") for day in table.frame[day_column])
        table.frame[JOINED] = [f"{day} {clock}" for day, clock in zip(days, cells, strict=True)]
        return JOINED, time_format
    if not is_number(cells[0]) or statistics.median_low(numbers := time_keys(table, column)) >= EPOCH_SECONDS[0]:
        return column, time_format
    on_the_wall = replace(table, zone=None)
    keys = time_keys(on_the_wall, day_column, time_format)
    pairs = list(zip(keys, numbers, strict=True))
    starts = clock_times(on_the_wall, day_column, time_format, keys)
    if starts and not any(start % DAY for start in starts) and all(0 <= number <= 24 for number in numbers):
        walls = [start + hour * HOUR for start, hour in zip(starts, numbers, strict=True)]
        table.frame[JOINED] = [wall_seconds(wall, table.zone) for wall in walls] if table.zone else walls
    elif len(set(pairs)) == len(set(keys)):  # the dates say it all
        return day_column, time_format
    else:  # 930 may be minutes, seconds or half past nine, but it sorts the same
        ranks = {pair: rank for rank, pair in enumerate(sorted(set(pairs)))}
        table.frame[JOINED] = [ranks[pair] for pair in pairs]
    return JOINED, None


def has_no_zone(cell: Any, time_format: str | None) -> bool:
    """Whether a cell that can be read is a date with no zone."""
    moments = _readings(cell.strip() if isinstance(cell, str) else cell, time_format)
    return any(moment and moment.tzinfo is None for moment in moments)


def is_number(cell: Any) -> bool:
    return _number(str(cell).strip()) is not None


def _number(cell: Any) -> float | None:
    if isinstance(cell, bool) or not NUMBER.fullmatch(text := str(cell)):
        return None
    if text.lstrip("+-").isdigit():
        return int(text)  # nanoseconds have more digits than a float
    return float(text) if math.isfinite(float(text)) else None


def _numbers(cells: list[Any], error: Callable[[int, str], ValueError]) -> list[float]:
    numbers = []
    for row, cell in enumerate(cells):
        if (number := _number(cell)) is None:
            raise error(row, "is not a number like those above it")
        if isinstance(cell, str) and _ROUNDED.fullmatch(cell):
            raise error(row, "looks like a number that a spreadsheet has rounded; save times as plain digits")
        numbers.append(number)
    return numbers


def _are_digit_dates(cells: list[Any]) -> bool:
    return all(digits_date(_text(cell)) for cell in cells)


def _text(cell: Any) -> str:
    """pandas saves a column of integers with gaps as floats."""
    text = str(cell).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def _readings(cell: Any, form: str | None) -> Readings:
    if isinstance(cell, date):
        return (cell if isinstance(cell, datetime) else datetime.combine(cell, time()),) * len(ORDERS)
    return readings(_text(cell)) if form is None else (formatted(str(cell), form),) * len(ORDERS)


def _dates(cells: list[Any], form: str | None, error: Callable[[int, str], ValueError]) -> dict[str, list[datetime]]:
    """The cells in each order of day and month that fits them all, and gives dates of its own."""
    columns: dict[int, list[datetime]] = {place: [] for place in range(len(ORDERS))}
    for row, cell in enumerate(cells):
        try:
            moments = _readings(cell, form)
        except ValueError as problem:
            raise error(row, str(problem)) from None
        for place in list(columns):
            if moment := moments[place]:
                columns[place].append(moment)
            else:
                del columns[place]
        if columns:
            continue
        if form is not None:
            raise error(row, f"does not match the format {form!r}")
        raise error(row, "is not a date like those above it" if row else f"is not plain digits or a date; {_ADVICE}")
    distinct: dict[str, list[datetime]] = {}
    for place, dates in columns.items():
        if dates not in distinct.values():
            distinct[ORDERS[place]] = dates
    return distinct


def _seconds(dates: list[datetime], zone: tzinfo | None, error: Callable[[int, str], ValueError]) -> list[float]:
    for row, moment in enumerate(dates if zone is None else ()):
        if (moment.tzinfo is None) != (dates[0].tzinfo is None):
            raise error(
                row, "cannot be compared with the times above it; give all of them a time zone, or give --timezone"
            )
    return [date_seconds(moment, zone or UTC) for moment in dates]
