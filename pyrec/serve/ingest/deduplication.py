"""The keys of what has been counted lately, so that an event that comes again counts once."""

import numpy as np
from _pyrec import RecentKeys

MOST_KEYS = 1_000_000  # a view leaves one, and a click up to four
MOST_IMPORTED = 10_000_000  # clicks and misses; they have their own keys, or they would displace the others


def restore_keys(stored: bytes = b"", most: int | None = None) -> RecentKeys:
    return RecentKeys(most or MOST_KEYS, np.frombuffer(stored, "<u8"))


def stored_keys(keys: RecentKeys) -> bytes:
    return keys.oldest_first().astype("<u8").tobytes()
