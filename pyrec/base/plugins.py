"""Import what a user names on the command line."""

import importlib
import os
import sys
from typing import Any


def import_named(name: str, kind: str) -> Any:
    """From "module:name". The module may be in the current folder. `kind` is for errors, such as "a policy"."""
    module, _, attribute = name.partition(":")
    if not module or not attribute or module.startswith("."):
        raise ValueError(f"{kind} is named as module:name, not {name!r}")
    if module.endswith(".py") and os.path.isfile(module):
        raise ValueError(f"{kind} is named as module:name, with no .py or slash, not {name!r}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}, for {kind} named {name!r}; the current folder was searched too") from None
    if (found := getattr(imported, attribute, None)) is None:
        raise ValueError(f"the module {module} has no {attribute}")
    return found
