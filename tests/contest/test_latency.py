import numpy as np
import pytest

from pyrec.contest.latency import Latency


def test_agrees_with_numpy():
    times = np.random.default_rng(0).lognormal(9, 1.5, 10_000).astype(int)
    latency = Latency()
    for part in [*np.array_split(times, 7), times[:0]]:
        latency.add(part.tolist())
    assert latency.mean_us == pytest.approx(times.mean() / 1000)
    for share in (0, 0.5, 0.99, 1):
        exact = np.quantile(times, share, method="inverted_cdf") / 1000
        assert latency.quantile_us(share) == pytest.approx(exact, rel=0.011)


def test_takes_any_time_and_none():
    latency = Latency()
    assert np.isnan(latency.mean_us)
    assert np.isnan(latency.quantile_us(0.5))
    latency.add([0, 10**18])
    assert latency.calls == 2
