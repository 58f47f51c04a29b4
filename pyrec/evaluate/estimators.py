"""IPS, self-normalised and doubly robust estimates of clicks per slate. docs/evaluate.md has the assumptions."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pyrec.base.intervals import t_quantile
from pyrec.evaluate.click_model import ClickModel
from pyrec.evaluate.slates import EMPTY, Floats, Picks, Slates
from pyrec.evaluate.weights import match

FEWEST_CLICKS = 10
FEWEST_READERS = 10
MOST_UNSUPPORTED = 1 / 3  # of a policy's picks
MOST_NEVER_SHOWN = 0.15
_MOST_UNSUPPORTED_RATE = 1.25  # of picks that could not be shown, over that of the rest
# The corrections for place and company may be wrong by a share of their sizes. The model knows readers' tastes only
# roughly, so it understates how much company matters: they may also fall short by a share of their sum.
_NET_ERROR, _GROSS_ERROR = 1.0, 0.25
_CROWDING = 1 / 2  # of a policy's gap to the logging policy


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """Of one policy's clicks per slate. If it has `doubts`, the log cannot tell, whatever the figures."""

    ips: Interval
    snips: Interval
    dr: Interval
    effective_sample_size: float  # in slates
    effective_clicks: float
    support: float  # the estimated share of its picks that the logging policy could have shown
    doubts: tuple[str, ...]
    _errors: Floats = field(repr=False)  # each reader's part in the error of `dr`

    @property
    def can_tell(self) -> bool:
        return not self.doubts


def observed(slates: Slates) -> Estimate:
    """Of the policy that made the log. Every weight is 1, so the three estimates are the mean."""
    clicks = slates.clicks.sum(axis=1)
    errors = _errors(slates, clicks - clicks.mean())
    rate = _interval(slates, float(clicks.mean()), errors, 1 / len(clicks), 0, 0)
    total = float(clicks.sum())
    return Estimate(rate, rate, rate, len(clicks), total, 1.0, tuple(_scarcities(slates, total)), errors)


def estimate(slates: Slates, policy: Picks) -> Estimate:
    """Only the places that were logged count."""
    picks = np.where(slates.shown, policy.items, EMPTY)
    (weights, places), model = match(slates, picks), ClickModel(slates, policy._replace(items=picks))
    weighted = weights * np.take_along_axis(slates.clicks, places, 1)
    # A pick was shown in one place and company, and the policy would give it another.
    moved = weighted * model.picked / np.where(weighted, np.take_along_axis(model.logged, places, 1), 1)
    sizes, masses, gains = (picks != EMPTY).sum(axis=1), weights.sum(axis=1), moved.sum(axis=1)
    size = float(sizes.mean())
    support = masses.sum() / max(sizes.sum(), 1)
    support_error = _margin(_errors(slates, masses - support * sizes)) / (size or 1)

    ips = gains.mean()
    snips = ips / support if support else 0.0
    robust = gains + ((1 - weights) * model.picked).sum(axis=1)
    residuals = (gains - ips, (gains - snips * masses / (size or 1)) / (support or 1), robust - robust.mean())

    changes = moved - weighted
    net, gross = _NET_ERROR * changes.sum() / len(picks), _GROSS_ERROR * abs(changes).sum() / len(picks)
    # A worse policy's picks were seen in better company than they would keep, and the model sees only part of that.
    crowded = _CROWDING * (slates.clicks.sum(axis=1).mean() - robust.mean()) if gross else 0.0
    never_shown = float((~np.isin(picks[picks != EMPTY], slates.items)).mean()) if size else 0.0
    unsupported = max(never_shown, 1 - support - support_error / 2, 0)
    is_blind = never_shown > MOST_NEVER_SHOWN or 1 - support - support_error > MOST_UNSUPPORTED
    unknown = unsupported * (max(size, 1) if is_blind else _MOST_UNSUPPORTED_RATE * snips)
    grain = _ratio((weights**2).sum(), weights.sum(), 1e9) / len(picks)

    intervals = []
    for value, residual in zip((ips, snips, robust.mean()), residuals, strict=True):
        imputed = min(max(value - ips, 0), unknown)
        below, above = max(-net, -crowded, gross) + imputed, max(net, crowded, gross) + unknown - imputed
        intervals.append(_interval(slates, float(value), _errors(slates, residual), grain, below, above))

    effective_clicks = _effective(weighted)
    doubts = []
    if not size:
        doubts.append("it picks nothing")
    elif is_blind:
        doubts.append(
            f"it picks what the log never showed: about {max(never_shown, 1 - support):.0%} of its picks had no "
            "chance, or next to none, of being shown then"
        )
    if support - 2 * support_error > 1.1:
        doubts.append(f"the chances do not fit the log: its weights average {support:.2f}, not 1 (see --chances)")
    doubts += _scarcities(slates, effective_clicks)
    effective_slates = _effective(weights) / (size or 1)
    errors = _errors(slates, residuals[2])
    plain, normalised, doubly = intervals
    return Estimate(
        plain, normalised, doubly, effective_slates, effective_clicks, float(support), tuple(doubts), errors
    )


def difference(one: Estimate, other: Estimate) -> Interval:
    """Of their doubly robust estimates, on one log. Noise that they share cancels; their allowances add up."""
    value, margin = one.dr.value - other.dr.value, _margin(one._errors - other._errors)

    def beyond_noise(estimate: Estimate, end: float) -> float:
        return max(abs(end - estimate.dr.value) - _margin(estimate._errors), 0)

    below = beyond_noise(one, one.dr.low) + beyond_noise(other, other.dr.high)
    above = beyond_noise(one, one.dr.high) + beyond_noise(other, other.dr.low)
    return Interval(value, value - margin - below, value + margin + above)


def _interval(slates: Slates, value: float, errors: Floats, grain: float, below: float, above: float) -> Interval:
    """`grain` is what one more click would add. As in a score interval for counts, it lifts the upper end."""
    margin, skew = _margin(errors), t_quantile(math.inf) ** 2 * grain / 2
    most = max(float(slates.clicks.sum(axis=1).max()), 1.0)
    low, high = value - margin - below, value + skew + math.hypot(margin, skew) + above
    return Interval(value, float(min(max(low, 0), most, value)), float(max(min(high, most), value)))


def _errors(slates: Slates, residuals: Floats) -> Floats:
    return np.bincount(slates.readers, residuals) / len(residuals)


def _margin(errors: Floats) -> float:
    """Half of a 95% interval, with readers as the independent units."""
    freedom = max(len(errors) - 1, 1)
    return t_quantile(freedom) * math.sqrt((errors**2).sum() * len(errors) / freedom)


def _scarcities(slates: Slates, clicks: float) -> list[str]:
    doubts, readers = [], slates.readers.max() + 1
    if clicks < FEWEST_CLICKS:
        doubts.append(f"too few clicks: its estimate rests on {clicks:.1f} in effect, and needs {FEWEST_CLICKS}")
    if readers < FEWEST_READERS:
        doubts.append(f"too few readers: the log has {readers}, and an interval needs {FEWEST_READERS}")
    return doubts


def _effective(weights: Floats) -> float:
    return _ratio(weights.sum() ** 2, (weights**2).sum(), 0)


def _ratio(top: float, bottom: float, otherwise: float) -> float:
    return float(top / bottom) if bottom else otherwise
