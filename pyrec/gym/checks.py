"""Turning users' arguments and callbacks' results into plain values, with errors that name the cause."""

import reprlib
from collections.abc import Iterable, Mapping, Set, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Category = str | float

MAX_ITEMS = MAX_USERS = 30_000_000
MAX_SLATE = MAX_HISTORY = 10_000


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def as_count(value: Any, name: str, least: int, most: int) -> int:
    if not is_integer(value) or not least <= value <= most:
        raise ValueError(f"{name} must be an integer from {least:,} to {most:,}, not {reprlib.repr(value)}")
    return int(value)


def as_list(values: Any, name: str, most: int) -> list[Any]:
    """A copy of a list, array or column, with NumPy's values as Python's."""
    listed = isinstance(values, Sized) and isinstance(values, Iterable) and getattr(values, "ndim", 1) == 1
    if not listed or isinstance(values, str | bytes | Mapping | Set):
        raise ValueError(f"{name} must be a list or a 1-dimensional array, not {reprlib.repr(values)}")
    if not 1 <= len(values) <= most:
        raise ValueError(f"{name} must have a length from 1 to {most:,}, not {len(values):,}")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def as_numbers(values: Any, name: str) -> NDArray[np.float64]:
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim:  # such as a column of mixed numbers
            array = np.array(array.tolist())
    except ValueError:
        raise ValueError(f"{name} must be an array of one shape, not {reprlib.repr(values)}") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be real numbers, not {reprlib.repr(values)}")
    return array.astype(np.float64)


def as_categories(item_category: Any) -> list[Category]:
    categories = as_list(item_category, "item_category", MAX_ITEMS)
    for item, category in enumerate(categories):
        if not isinstance(category, str | Real) or category != category:  # NaN is a missing value
            raise ValueError(
                f"item_category must hold strings or numbers, and item {item} has {reprlib.repr(category)}"
            )
    return categories


def as_popularity(item_popularity: Any, n_items: int | None = None) -> NDArray[np.float64]:
    popularity = as_numbers(item_popularity, "item_popularity")
    if popularity.ndim != 1 or n_items not in (None, len(popularity)):
        wanted = "each item" if n_items is None else f"each of the {n_items:,} items"
        raise ValueError(f"item_popularity must have a number for {wanted}, not the shape {popularity.shape}")
    if not (sound := np.isfinite(popularity) & (popularity >= 0)).all():
        item = sound.argmin()
        raise ValueError(f"item_popularity must be finite and not negative, and item {item} has {popularity[item]}")
    return popularity


def as_items(slate: Any, n_items: int) -> list[int]:
    """The slate as a list of items of the catalogue."""
    items = as_list(slate, "a slate", MAX_SLATE)
    for item in items:
        if not is_integer(item):
            raise ValueError(f"a slate's items must be integers, not {reprlib.repr(item)}")
        if not 0 <= item < n_items:
            raise ValueError(f"the slate has the unknown item {item}: items run from 0 to {n_items - 1}")
    return [int(item) for item in items]


def as_slate(action: Any, n_items: int, slate_size: int) -> list[int]:
    """The action as a list of `slate_size` different items."""
    slate = as_items(action, n_items)
    if len(slate) != slate_size:
        raise ValueError(f"the slate has length {len(slate)}, and slate_size is {slate_size}")
    if len(set(slate)) < slate_size:
        twice = next(item for position, item in enumerate(slate) if item in slate[:position])
        raise ValueError(f"the slate has a duplicate: item {twice} appears more than once")
    return slate
