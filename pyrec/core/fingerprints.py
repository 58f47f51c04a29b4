"""Digests of what an item was made from, by which `pyrec sync` tells what has changed."""

from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from pyrec.core.arguments import as_query


def fingerprint(source: str | ArrayLike) -> int:
    """Of a text, or of a vector's direction. It is never 0, which stands for none."""
    if isinstance(source, str):
        content = b"t" + source.strip().encode(errors="ignore")
    else:  # a power of two tells apart nothing, and reading a vector may apply one
        vector = as_query(source)
        content = b"v" + np.ldexp(vector, -np.frexp(np.abs(vector).max(initial=0))[1]).astype("<f4").tobytes()
    return int.from_bytes(blake2b(content, digest_size=8).digest(), "big") or 1
