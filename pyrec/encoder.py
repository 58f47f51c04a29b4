"""The public names of `pyrec.text.encoder`."""

from pyrec.text.encoder import Encoder

__all__ = ["Encoder"]
