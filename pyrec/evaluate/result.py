"""An evaluation's figures, and how they read."""

from dataclasses import dataclass

from pyrec.base.files import File
from pyrec.evaluate.estimators import Estimate, Interval, difference
from pyrec.evaluate.plot import draw_estimates

PYREC, MOST_READ, LOGGING, HOLDOUT = "pyrec", "most read", "logging policy", "holdout"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Prints as a table. The counts leave out a holdout."""

    estimates: dict[str, Estimate]  # of "pyrec", "most read", your own, "logging policy", and any "holdout"
    slates: int
    clicks: int
    readers: int | None  # None if the log names none
    conditional: bool  # whether chances were given the places before

    def difference(self, one: str, other: str) -> Interval:
        """The clicks per slate that `one` gets beyond `other`, by the doubly robust estimate."""
        if HOLDOUT in (one, other):
            raise ValueError("the holdout has other readers; the service's /experiment compares it")
        return difference(self.estimates[one], self.estimates[other])

    def plot(self, path: File) -> None:
        """Draw the estimates and their intervals, as PNG, SVG or PDF. Needs the `plot` extra."""
        draw_estimates(path, self.estimates)

    def __str__(self) -> str:
        readers = "no user ids, so each counts as a reader" if self.readers is None else f"{self.readers:,} readers"
        width = max(map(len, self.estimates))
        titles = "".join(f"{title:>26}" for title in ("IPS", "self-normalised", "doubly robust"))
        lines = [
            f"{self.slates:,} slates, {readers}; {self.clicks:,} clicks. Clicks per slate, with 95% intervals:",
            f"{'':{width}}{titles}  effective sample size  support",
        ]
        for name, row in self.estimates.items():
            cells = "".join(f"{_text(interval):>26}" for interval in (row.ips, row.snips, row.dr))
            verdict = "" if row.can_tell else "  cannot tell"
            lines.append(f"{name:{width}}{cells}{row.effective_sample_size:23,.0f}{row.support:9.0%}{verdict}")
        for name, row in self.estimates.items():
            if row.doubts:
                lines.append(f"Cannot tell for {name}: {'; '.join(row.doubts)}.")
            elif name not in (MOST_READ, HOLDOUT) and self.estimates[MOST_READ].can_tell:
                gap = self.difference(name, MOST_READ)
                verdict = "more clicks" if gap.low > 0 else "fewer clicks" if gap.high < 0 else "no clear difference"
                lines.append(f"Against most read, {name}: {_text(gap, '+')}, {verdict}.")
        return "\n".join([*lines, self._assumptions()])

    def _assumptions(self) -> str:
        place = "its place, " if self.conditional else ""
        return (
            "Each policy learned only from the earlier slates of this log, so live results may differ.\n"
            f"Assumes that a click depends on the reader, the item, {place}and on the other items "
            "only through the clicks that they draw."
        )


def _text(interval: Interval, sign: str = "") -> str:
    return "{:{sign}.4f} ({:{sign}.4f}, {:{sign}.4f})".format(*interval, sign=sign)
