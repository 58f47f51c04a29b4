"""The public names of `pyrec.base.files`."""

from pyrec.base.files import check_writable, replacing

__all__ = ["check_writable", "replacing"]
