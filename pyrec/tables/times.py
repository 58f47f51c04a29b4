"""Turn a column of numbers or dates into keys that sort by time."""

import math
import re
import statistics
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any

from pyrec.core.arguments import IN_MILLISECONDS, PAST_SECONDS
from pyrec.tables.table import Table, is_missing, shown

GUESSED_CELLS = 20
EPOCH_SECONDS = (1e8, 4.2e9)  # 1973 to 2103

_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ROUNDED = re.compile(r"[0-9](\.[0-9]{1,5})?E\+[0-9]+")
# Other ways to count time. As seconds since the epoch, they would fall in 1970.
_NOT_SECONDS = (
    (30_000, 60_000, "looks like a spreadsheet's count of days; format the column as dates"),
    (1900_01_01, 2100_01_01, 'looks like a date; give --time-format "%Y%m%d"'),
)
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
        if absolute and time_format is None and (_number(cell) or 0) >= PAST_SECONDS:
            raise error(row, f"is too large for seconds: it {IN_MILLISECONDS}")
    if time_format is not None:
        dates = _dates(cells, time_format)
        if len(dates) < len(cells):
            raise error(len(dates), f"does not match the format {time_format!r}")
        return _seconds(dates, error)
    if _number(cells[0]) is not None:
        numbers = _numbers(cells, error)
        for low, high, problem in _NOT_SECONDS if absolute else ():
            if all(low <= number < high for number in numbers):
                raise error(0, problem)
        return numbers
    if len(iso_dates := _dates(cells, None)) == len(cells):
        return _seconds(iso_dates, error)

    readings = {form: _dates(cells, form) for form in _guess_formats(cells)}
    complete = {form: _seconds(dates, error) for form, dates in readings.items() if len(dates) == len(cells)}
    if not complete:
        row = max(map(len, [iso_dates, *readings.values()]))
        raise error(row, "is not a date like those above it" if row else f"is not plain digits or a date; {_ADVICE}")
    (form, keys), *others = complete.items()
    for other_form, other in others:
        if absolute:
            doubtful = [row for row, key in enumerate(keys) if key != other[row]]
        else:
            in_order = pairwise(sorted(range(len(keys)), key=keys.__getitem__))
            doubtful = [later for earlier, later in in_order if other[later] < other[earlier]]
        if doubtful:
            raise error(doubtful[0], f"could be {form!r} or {other_form!r}; choose one with --time-format")
    return keys


def clock_times(table: Table, column: str, time_format: str | None, keys: Sequence[float]) -> Sequence[float] | None:
    """The column's `time_keys` as seconds since the epoch, or None if they give only an order."""
    if time_format is not None:
        return keys
    if not is_number(table.frame[column].iat[0]):
        try:
            return time_keys(table, column, absolute=True)
        except ValueError:  # the day and the month could be either way round
            return None
    middle = statistics.median_low(keys)
    for per_second in (1, 10**3, 10**6, 10**9):
        if EPOCH_SECONDS[0] <= middle / per_second < EPOCH_SECONDS[1]:
            return [key / per_second for key in keys]
    return None


def is_number(cell: Any) -> bool:
    return _number(str(cell).strip()) is not None


def _number(cell: Any) -> float | None:
    if isinstance(cell, bool) or not _NUMBER.fullmatch(text := str(cell)):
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


def _dates(cells: list[Any], form: str | None) -> list[datetime]:
    """The cells up to the first that is not a date in `form`, where None is ISO 8601."""
    dates = []
    for cell in cells:
        try:
            if form is None or isinstance(cell, date):
                dates.append(datetime.fromisoformat(str(cell).replace(" UTC", "Z")))
            else:
                dates.append(datetime.strptime(str(cell), form))
        except (ValueError, re.error):
            break
    return dates


def _guess_formats(cells: list[Any]) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    texts = [str(cell)[:100] for cell in cells[:: 1 + len(cells) // GUESSED_CELLS]]
    with warnings.catch_warnings(action="ignore"):  # that a cell contradicts dayfirst
        forms = [guess_datetime_format(text, dayfirst=first) for text in texts for first in (False, True)]
    # Nobody writes the year, the day and then the month, and a zone's name is not its offset.
    return [form for form in dict.fromkeys(forms) if form and not re.match(r"%Y.?%d|.*%Z", form)]


def _seconds(dates: list[datetime], error: Callable[[int, str], ValueError]) -> list[float]:
    for row, moment in enumerate(dates):
        if (moment.tzinfo is None) != (dates[0].tzinfo is None):
            raise error(row, "cannot be compared with the times above it; give all of them a time zone, or none")
    return [(moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() for moment in dates]
