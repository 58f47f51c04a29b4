"""What a comparison measured, and its table."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pyrec.base.intervals import t_quantile
from pyrec.gym.contenders import PYREC


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """By agent: a row for each seed, with the means over the whole run, its first fifth and its last fifth."""

    description: str
    seeds: list[int]
    rewards: dict[str, NDArray[np.float64]]
    click_rates: dict[str, NDArray[np.float64]]

    def __repr__(self) -> str:
        rows = [["Agent", "All", "First fifth", "Last fifth", "Change", "Against pyrec", "Slates clicked"]]
        for name, rewards in self.rewards.items():
            whole, first, last = rewards.T
            lead = "" if name == PYREC else mean_with_interval(whole - self.rewards[PYREC][:, 0], "+")
            clicked = "{1:.1%} to {2:.1%}".format(*self.click_rates[name].mean(axis=0))
            rows.append(
                [name, *map(mean_with_interval, rewards.T), mean_with_interval(last - first, "+"), lead, clicked]
            )
        left, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([name.ljust(left), *map(str.rjust, cells, widths)]) for name, *cells in rows]
        spread = f"Means with 95% intervals over seeds {self.seeds[0]} to {self.seeds[-1]} of the world."
        if len(self.seeds) == 1:
            spread = f"Seed {self.seeds[0]} of the world alone, so there is no interval."
        return "\n".join([self.description, spread, "", *lines])


def mean_with_interval(values: NDArray[np.float64], sign: str = "") -> str:
    """Student's 95% interval. One value has none."""
    if len(values) == 1:
        return f"{values[0]:{sign}.1f}"
    margin = t_quantile(len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return f"{values.mean():{sign}.1f} ± {margin:.1f}"
