"""The public names of `pyrec.text.embedding`."""

from pyrec.text.embedding import Counts, cached_vectors, embed_file

__all__ = ["Counts", "cached_vectors", "embed_file"]
