"""Draw each policy's estimates with their intervals."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pyrec.base.files import File, replacing
from pyrec.evaluate.estimators import Estimate
from pyrec.replay.plot import check_plot

_ESTIMATORS = {"ips": "IPS", "snips": "self-normalised", "dr": "doubly robust"}


def draw_estimates(path: File, estimates: Mapping[str, Estimate]) -> None:
    check_plot(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.5 + 0.7 * len(estimates)), dpi=150, layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(estimates))
    for index, (field, label) in enumerate(_ESTIMATORS.items()):
        value, low, high = np.array([getattr(estimate, field) for estimate in estimates.values()]).T
        axes.errorbar(value, rows + 0.2 * (index - 1), xerr=(value - low, high - value), fmt="o", label=label)
    labels = [name if estimate.can_tell else f"{name}\n(cannot tell)" for name, estimate in estimates.items()]
    axes.set_yticks(rows, labels, parse_math=False)
    # An interval that says nothing runs off the edge, and leaves the others legible.
    ends = [max(each.ips.high, each.snips.high, each.dr.high) for each in estimates.values() if each.can_tell]
    axes.set(xlabel="Clicks per slate, with 95% intervals", xlim=(0, 1.5 * max(ends) if ends else None))
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(_ESTIMATORS))
    with replacing(path) as temporary:
        figure.savefig(temporary, format=Path(path).suffix[1:].lower())
