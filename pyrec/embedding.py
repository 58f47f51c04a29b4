"""The public names of `pyrec.text.embedding` and `pyrec.tables.embedding`."""

from pyrec.tables.embedding import embed_file
from pyrec.text.embedding import cached_vectors

__all__ = ["cached_vectors", "embed_file"]
