"""Draw each method's hit rate over time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pyrec.base.extras import require
from pyrec.base.files import File, replacing

_FORMATS = (".png", ".svg", ".pdf")


def check_plot(path: File) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"the name of the plot {path} must end in one of {', '.join(_FORMATS)}")
    require("matplotlib", "plot")


def draw_hit_rates(
    path: File, hit_rates: Mapping[str, Sequence[float]], periods: Sequence[float], k: int, *, timed: bool
) -> None:
    check_plot(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    moments = (1000 * np.array(periods)).astype("datetime64[ms]") if timed else np.array(periods)
    for name, rates in hit_rates.items():
        axes.plot(moments, rates, label=name, marker=".", linewidth=2.5 if name == "pyrec" else 1.2)
    axes.set(xlabel="Time (UTC)" if timed else "Event", ylabel=f"Hit rate@{k}", ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.autofmt_xdate()
    with replacing(path) as temporary:
        figure.savefig(temporary, format=Path(path).suffix[1:].lower())
