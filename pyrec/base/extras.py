"""Import the libraries that only an optional extra installs."""

import importlib
from types import ModuleType

__all__ = ["require"]


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that says how to install `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'cannot import {module} ({error}); install it from pyrec\'s folder with: pip install ".[{extra}]"',
            name=module,
        ) from error
