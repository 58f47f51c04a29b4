"""Numba's compiler, with its cache where one can be kept."""

from collections.abc import Callable
from typing import Any

import numba

__all__: list[str] = []


def compiled(**options: bool) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(cache=True, **options)`. With no folder to write to, each process compiles for itself."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Numba's "no locator available"
            return numba.njit(**options)(function)

    return decorate
