"""The public names of `pyrec.base.extras`."""

from pyrec.base.extras import require

__all__ = ["require"]
