"""Turn a column of numbers or dates into keys that sort by time."""

import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrec.dates.parsing import (
    IN_MILLISECONDS,
    ISO,
    NOT_SECONDS,
    NUMBER,
    ORDERS,
    PAST_SECONDS,
    Readings,
    date_seconds,
    digits_date,
    formatted,
    readings,
)
from pyrec.tables.table import Cells, Table, as_cells, is_missing, shown

EPOCH_SECONDS = (1e8, 4.2e9)  # 1973 to 2103

_EPOCH = datetime(1970, 1, 1)
_ROUNDED = re.compile(r"[0-9](\.[0-9]{1,5})?E\+[0-9]+")
_ADVICE = 'give the format with --time-format, such as "%d/%m/%Y %H:%M"'

Times = NDArray[Any]


class ReadTimes(NamedTuple):
    keys: Times
    kind: Literal["numbers", "dates", "order"]  # the last for dates whose day and month could be either way round


def time_keys(table: Table, column: str, time_format: str | None = None, *, absolute: bool = False) -> Times:
    """Numbers as they are, integers exactly, and dates as seconds. `time_format` is as for `strptime`.

    With `absolute` more than their order matters: they must be seconds since the epoch, beyond doubt.
    """
    return read_times(table, column, time_format, absolute=absolute).keys


def read_times(table: Table, column: str, time_format: str | None = None, *, absolute: bool = False) -> ReadTimes:
    """As `time_keys`, and with what the keys are."""
    if time_format is None and (plain := _plain_times(table.cells(column), table.zone, absolute)) is not None:
        return plain
    table, places = table.distinct(column)
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in table.cells(column)]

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
        return ReadTimes(np.array(numbers)[places], "numbers")

    complete = {order: _seconds(dates, table.zone, error) for order, dates in _dates(cells, time_format, error).items()}
    (form, keys), *others = complete.items()
    for other_form, other in others:
        order = keys.argsort(kind="stable")
        doubtful = np.flatnonzero(keys != other) if absolute else order[1:][np.diff(other[order]) < 0]
        if len(doubtful):
            raise error(doubtful[0], f"could be {form} or {other_form}; {_ADVICE}")
    return ReadTimes(keys[places], "order" if others else "dates")


def _plain_times(cells: Cells, zone: tzinfo | None, absolute: bool) -> ReadTimes | None:
    """Most columns hold only integers, only ISO 8601 or only typed times, and take a tenth of the time to read so."""
    kinds = set(map(type, cells))
    with suppress(ValueError, OverflowError):
        if kinds in ({str}, {int}) and not absolute and str(cells[0]).isdigit() and not digits_date(str(cells[0])):
            return ReadTimes(cells.astype(np.int64), "numbers")
        if kinds == {datetime} or (kinds == {str} and all(map(ISO.fullmatch, cells))):
            dates = cells if kinds == {datetime} else as_cells(map(datetime.fromisoformat, cells))
            return ReadTimes(_seconds(dates, zone, lambda *_: ValueError()), "dates")
    return None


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


def _seconds(dates: Collection[datetime], zone: tzinfo | None, error: Callable[[int, str], ValueError]) -> Times:
    is_local = np.fromiter((moment.tzinfo is None for moment in dates), bool, len(dates))
    if zone is None and (differs := is_local != is_local[0]).any():
        advice = "give all of them a time zone, or give --timezone"
        raise error(int(differs.argmax()), f"cannot be compared with the times above it; {advice}")
    if zone is None and is_local[0]:
        return np.fromiter(((moment - _EPOCH).total_seconds() for moment in dates), float, len(dates))
    return np.fromiter(map(date_seconds, dates, repeat(zone)), float, len(dates))
