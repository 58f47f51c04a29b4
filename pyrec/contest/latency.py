"""Call times, in constant memory."""

import math
from collections.abc import Sequence

import numpy as np

_BINS_PER_DOUBLING = 32
_BINS = 44 * _BINS_PER_DOUBLING  # 2**44 ns is nearly five hours


class Latency:
    """A histogram with logarithmic bins. The mean is exact, and quantiles are within 1.1%."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self._total_ns = 0
        self.calls = 0

    def add(self, nanoseconds: Sequence[int]) -> None:
        bins = (np.log2(np.maximum(nanoseconds, 1)) * _BINS_PER_DOUBLING).astype(np.intp)
        self._counts += np.bincount(np.minimum(bins, _BINS - 1), minlength=_BINS)
        self._total_ns += sum(nanoseconds)
        self.calls += len(nanoseconds)

    @property
    def mean_us(self) -> float:
        return self._total_ns / self.calls / 1000 if self.calls else math.nan

    def quantile_us(self, share: float) -> float:
        """The time within which this share of the calls returned."""
        if not 0 <= share <= 1:
            raise ValueError(f"share must be between 0 and 1, got {share}")
        if not self.calls:
            return math.nan
        index = int(np.searchsorted(self._counts.cumsum(), max(1, share * self.calls)))
        return 2 ** ((index + 0.5) / _BINS_PER_DOUBLING) / 1000
