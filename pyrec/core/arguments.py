"""Turning callers' arrays into the engine's, with errors that name the cause."""

import operator
from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.core.moments import IN_MILLISECONDS, LAST_DATE, PAST_SECONDS, date_seconds, text_seconds


def as_vectors(vectors: ArrayLike) -> NDArray[np.float32]:
    """An (n, d) float32 array with the same directions."""
    try:
        array = np.asarray(vectors)
        if array.dtype == object and array.ndim:  # such as a pandas column of arrays
            array = np.array(array.tolist(), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"vectors must be rows of numbers, all of one length: {error}") from None
    if array.ndim != 2:
        raise ValueError(f"vectors must be a dense array of shape (n, d), not {array.shape}")
    if array.dtype.kind not in "fiub":
        raise ValueError(f"vectors must hold real numbers, not {array.dtype}")
    if array.dtype.kind != "f" or array.itemsize <= 4 or array.size == 0:
        return np.ascontiguousarray(array, np.float32)
    # A power of two brings each row into float32's range and changes no digit.
    _, exponents = np.frexp(np.maximum(array.max(axis=1), -array.min(axis=1)))
    with np.errstate(over="ignore"):  # only beside a NaN or infinity, which the engine reports
        return np.ldexp(array, -exponents[:, None], out=np.empty(array.shape, np.float32), casting="same_kind")


def as_query(vector: ArrayLike) -> NDArray[np.float32]:
    """One vector, which may come as a matrix of one row."""
    array = np.asarray(vector)
    if array.ndim not in (1, 2) or array.size != array.shape[-1]:
        raise ValueError(f"the query must be one vector, not of the shape {array.shape}")
    return as_vectors(array.reshape(1, -1))[0]


def as_times(times: Iterable[Any] | None) -> NDArray[np.float64] | None:
    """Seconds since the epoch, NaN where an item has no time."""
    if times is None:
        return None
    seconds = _all_seconds(times)
    for row in np.flatnonzero(np.isfinite(seconds) & (seconds >= PAST_SECONDS))[:1]:
        raise ValueError(f"row {row} of the times, {seconds[row]:.0f}, {IN_MILLISECONDS}")
    return seconds


def _all_seconds(times: Iterable[Any]) -> NDArray[np.float64]:
    if isinstance(times, str):
        raise ValueError(f"times must have one entry for each item, not the one text {times!r}")
    given = times if hasattr(times, "__array__") or not isinstance(times, Iterable) else list(times)
    array = np.asarray(given)
    if array.dtype.kind == "U":  # NumPy would turn the numbers and gaps among texts into text
        array = np.asarray(given, object)
    if array.ndim != 1:
        raise ValueError(f"times must have one entry for each item, not the shape {array.shape}")
    if array.dtype.kind == "M":
        return np.minimum((array - np.datetime64(0, "s")) / np.timedelta64(1, "s"), LAST_DATE)
    if array.dtype.kind in "fiu":
        return array.astype(np.float64)
    return np.array([_seconds(time, row) for row, time in enumerate(array.tolist())], np.float64)


def _seconds(time: object, row: int) -> float:
    if _is_missing(time):
        return np.nan
    if isinstance(time, str):
        return text_seconds(time, f"row {row} of the times,") if time.strip() else np.nan
    if isinstance(time, date):
        return min(date_seconds(time), LAST_DATE)
    if isinstance(time, np.datetime64):
        return float(_all_seconds([time])[0])
    if isinstance(time, int | float | np.integer | np.floating):
        return float(time)
    raise ValueError(f"row {row} of the times is {time!r}, not seconds since the epoch, a datetime or text")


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
