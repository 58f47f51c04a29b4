"""Turning callers' arrays into the engine's, with errors that name the cause."""

import operator
import sys
import time
import warnings
from collections.abc import Iterable, Mapping
from datetime import date, tzinfo
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.base.ids import Id
from pyrec.dates import zones
from pyrec.dates.parsing import (
    IN_MILLISECONDS,
    LAST_DATE,
    PAST_SECONDS,
    date_seconds,
    held_for_zone,
    is_just_ahead,
    lacks_zone,
    text_seconds,
    wall_seconds,
)


def as_vectors(vectors: ArrayLike) -> NDArray[np.float32]:
    """An (n, d) float32 array with the same directions."""
    try:
        array = np.asarray(vectors)
        if array.dtype == object and array.ndim:  # such as a pandas column of arrays
            array = np.array(array.tolist(), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"vectors must be rows of numbers, all of one length: {error}") from None
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(f"vectors must be a dense array of shape (n, d), not {array.shape}")
    if array.dtype.kind not in "fiub":
        raise ValueError(f"vectors must hold real numbers, not {array.dtype}")
    if array.dtype.kind != "f" or array.itemsize <= 4 or array.size == 0:
        return np.ascontiguousarray(array, np.float32)
    # A power of two brings each row into float32's range and changes no digit.
    _, exponents = np.frexp(np.maximum(array.max(axis=1), -array.min(axis=1)))
    with np.errstate(over="ignore"):  # only beside a NaN or infinity, which the engine reports
        return np.ldexp(array, -exponents[:, None], out=np.empty(array.shape, np.float32), casting="same_kind")


def index_ids(vectors: object) -> list[Id] | None:
    """The ids in the index of a pandas frame or column. Anything else has none."""
    if (pandas := sys.modules.get("pandas")) is None or not isinstance(vectors, pandas.DataFrame | pandas.Series):
        return None
    ids = vectors.index.tolist()
    if not vectors.index.is_unique or not all(type(item) in (int, str) for item in ids):
        raise ValueError(
            "the index of the vectors gives the item ids, so it must hold distinct integers or strings; "
            "give item_ids, or call reset_index(drop=True)"
        )
    return ids


def as_query(vector: ArrayLike) -> NDArray[np.float32]:
    """One vector, which may come as a matrix of one row."""
    array = np.asarray(vector)
    if array.ndim not in (1, 2) or array.size != array.shape[-1]:
        raise ValueError(f"the query must be one vector, not of the shape {array.shape}")
    return as_vectors(array.reshape(1, -1))[0]


def as_times(times: Iterable[Any] | None, notes: Mapping[str, str] | None = None) -> NDArray[np.float64] | None:
    """Seconds since the epoch, NaN where an item has no time. `notes` is the metadata of the model that takes them.

    With no zone, an object is in the machine's, as in Python, and a text is in the model's, or else in UTC.
    """
    if times is None:
        return None
    seconds = _all_seconds(times, _zone_in(notes))
    for row in np.flatnonzero(np.isfinite(seconds) & (seconds >= PAST_SECONDS))[:1]:
        raise ValueError(f"row {row} of the times, {seconds[row]:.0f}, {IN_MILLISECONDS}")
    return seconds


def as_time(moment: str | date | np.datetime64, what: str = "now", notes: Mapping[str, str] | None = None) -> float:
    """One time that is not a number, as `as_times` takes it."""
    if isinstance(moment, str):
        return text_seconds(moment, what, _zone_in(notes))
    if _is_missing(moment):
        raise ValueError(f"{what} is NaN")
    if isinstance(moment, np.datetime64):
        return min(wall_seconds(float(_on_the_wall(moment)), None), LAST_DATE)
    return min(date_seconds(moment, None), LAST_DATE)


def _zone_in(notes: Mapping[str, str] | None) -> tzinfo | None:
    return zones.named_zone(notes.get(zones.KEY)) if notes else None


def _all_seconds(times: Iterable[Any], zone: tzinfo | None) -> NDArray[np.float64]:
    if isinstance(times, str):
        raise ValueError(f"times must have one entry for each item, not the one text {times!r}")
    given = times if hasattr(times, "__array__") or not isinstance(times, Iterable) else list(times)
    array = np.asarray(given)
    if array.dtype.kind == "U":  # NumPy would turn the numbers and gaps among texts into text
        array = np.asarray(given, object)
    if array.ndim != 1:
        raise ValueError(f"times must have one entry for each item, not the shape {array.shape}")
    if array.dtype.kind in "fiu":
        return array.astype(np.float64)
    if array.dtype.kind != "M":
        return _each_seconds(array.tolist(), zone)
    if isinstance(given, list) or isinstance(getattr(given, "dtype", None), np.dtype):
        return _local_seconds(_on_the_wall(array))
    # A column of Arrow or Polars may have a zone, which NumPy drops.
    listed = getattr(given, "to_pylist", None) or getattr(given, "to_list", None)
    return _each_seconds(listed(), zone) if listed else _local_seconds(_on_the_wall(array))


def _on_the_wall(moments: Any) -> Any:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _local_seconds(wall: NDArray[np.float64]) -> NDArray[np.float64]:
    """Clocks change on the quarter hour, so each quarter is looked up once."""
    quarters, rows = np.unique(np.nan_to_num(wall) // 900 * 900, return_inverse=True)
    seconds = wall + np.array([wall_seconds(quarter, None) - quarter for quarter in quarters.tolist()])[rows]
    if held := np.count_nonzero(is_just_ahead(seconds) & (wall <= time.time())):
        warnings.warn(
            f"Items held back by a datetime64, which is taken for local time: {held:,}. "
            'If such times are in UTC, as numpy.datetime64("now") is, give them a zone or give seconds',
            stacklevel=1,
        )
    return np.minimum(seconds, LAST_DATE)


def _each_seconds(times: list[Any], zone: tzinfo | None) -> NDArray[np.float64]:
    seconds = np.array([_seconds(moment, row, zone) for row, moment in enumerate(times)], np.float64)
    ahead = (times[row] for row in np.flatnonzero(is_just_ahead(seconds)) if zone is None)
    held = sum(isinstance(moment, str) and lacks_zone(moment) for moment in ahead)
    if message := held_for_zone(held, f'name their zone in the model\'s metadata["{zones.KEY}"], as --timezone does'):
        warnings.warn(message, stacklevel=1)
    return seconds


def _seconds(moment: object, row: int, zone: tzinfo | None) -> float:
    if _is_missing(moment):
        return np.nan
    if isinstance(moment, str):
        return text_seconds(moment, f"row {row} of the times,", zone) if moment.strip() else np.nan
    if isinstance(moment, date | np.datetime64):
        return as_time(moment)
    if isinstance(moment, int | float | np.integer | np.floating):
        return float(moment)
    raise ValueError(f"row {row} of the times is {moment!r}, not seconds since the epoch, a datetime or text")


def as_tags(tags: Iterable[Any] | None) -> Iterable[Any] | None:
    """The tags, with None for the gaps of a pandas column."""
    if isinstance(tags, str) or not isinstance(tags, Iterable):
        return tags  # None, or a mistake for the extension to name
    return [entry if isinstance(entry, Iterable) or not _is_missing(entry) else None for entry in tags]


def _is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas' NA, which does not even say that it equals itself."""
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same


def as_seed(seed: int | None) -> int:
    """Any integer as 64 bits; None draws a seed."""
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    try:
        return operator.index(seed) % 2**64
    except TypeError:
        raise TypeError(f"seed must be an integer, not {seed!r}") from None
