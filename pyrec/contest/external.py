"""Environments that someone else wrote: find their module, and name it when it fails."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyrec.contest.protocols import Environment


def is_present(package: str) -> bool:
    """Whether there is any sign of the package, even a broken one."""
    with _importing_from_current_folder():
        return os.path.lexists(package) or importlib.util.find_spec(package) is not None


def find_environment(module_name: str, class_name: str) -> Callable[[], Environment]:
    """Import the module now, and return a function that builds the environment."""
    if module_name.endswith(".py") or not all(part.isidentifier() for part in module_name.split(".")):
        raise ValueError(f"{module_name!r} is not a module's name; write it like evaluation.environment")
    with _importing_from_current_folder():
        try:
            module = importlib.import_module(module_name)
        except (Exception, SystemExit) as error:
            raise ImportError(f"cannot import {module_name}: {_describe(error)}") from error
    if not hasattr(module, class_name):
        raise ImportError(f"{module_name} has no {class_name}")
    return lambda: _Reporting(getattr(module, class_name), f"{module_name}.{class_name}")


@contextmanager
def _importing_from_current_folder() -> Iterator[None]:
    # `python -m` puts the folder on the path and a console script does not. It stays, for the module's late imports.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    # The rules forbid changing anything in evaluation/, so no __pycache__ is left there.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def _describe(error: BaseException) -> str:
    """The error, and the line outside pyrec and the import system that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if frame.filename not in (__file__, importlib.__file__) and frame.filename[0] != "<"
    ]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place


class _Reporting:
    """Passes on the five methods and nothing else. A failure inside one is a RuntimeError that names the call."""

    def __init__(self, build: Callable[[], Environment], name: str) -> None:
        self._name = name
        try:
            self._environment = build()
        except (Exception, SystemExit) as error:
            raise RuntimeError(f"{name}() failed: {_describe(error)}") from error

    def reset(self) -> None:
        self._call("reset")

    def has_next_state(self) -> bool:
        return self._call("has_next_state")

    def get_state(self) -> Any:
        return self._call("get_state")

    def get_response(self, slate: list[Any]) -> tuple[Any, bool]:
        return self._call("get_response", slate)

    def get_score(self) -> Sequence[float]:
        return self._call("get_score")

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self._environment, method)(*arguments)
        except (Exception, SystemExit) as error:
            call = f"{self._name}.{method}({', '.join(map(repr, arguments))})"
            raise RuntimeError(f"{call} failed: {_describe(error)}") from error
