"""The mean time of a step against recall."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bench.helpers.measure import Record
from bench.helpers.peers import PEERS
from bench.speed.study import TARGETS
from bench.speed.tables import workload_line
from bench.speed.verdict import default_row, fastest, matched

OWN_COLOUR = "#d55e00"
# Okabe and Ito's, safe for colour blindness.
COLOURS = ("#0072b2", "#009e73", "#56b4e9", "#cc79a7", "#555555")
MARKERS = "s^v*D"
_LEAST_RECALL = 0.75


def write_plot(path: Path, results: Record) -> None:
    figure = Figure(figsize=(8.5, 5), dpi=150, layout="constrained")
    axes = figure.subplots()
    _curve(axes, results["pyrec"], label="pyrec", color=OWN_COLOUR, marker="o", linewidth=2.5)
    for peer, colour, marker in zip(PEERS.values(), COLOURS, MARKERS, strict=False):
        if rows := [row for row in results["peers"] if row["system"] == peer.name]:
            style = {"linewidth": 1.5} if len(rows) > 1 else {"linestyle": "none", "markersize": 9}
            _curve(axes, rows, label=peer.name, color=colour, marker=marker, **style)
    _mark_default(axes, results)

    recalls = [row["recall"] for row in (*results["pyrec"], *results["peers"])]
    left = min(max(min(recalls), _LEAST_RECALL), default_row(results)["recall"], TARGETS[0]) - 0.01
    axes.set(yscale="log", xlim=(left, 1.005), xlabel="Recall of the exact best five")
    axes.set_ylabel("Mean step in µs (log scale; lower is better)")
    axes.margins(y=0.1)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("One slate and one update, from Python, on one thread", loc="left", fontweight="bold")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    machine = results["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    caption = f"{workload_line(results['workload'])}\n{machine['cpu']} ({machine['simd']}); {versions}"
    figure.supxlabel(caption, fontsize=7, color="0.35")
    figure.savefig(path)


def _curve(axes: Axes, rows: list[Record], **style: Any) -> None:
    rows = sorted(rows, key=lambda row: row["recall"])
    axes.plot([row["recall"] for row in rows], [row["step"]["mean"] for row in rows], **style)


def _mark_default(axes: Axes, results: Record) -> None:
    own = default_row(results)
    point = own["recall"], own["step"]["mean"]
    text = f"default: {point[1]:.1f} µs at recall {point[0]:.3f}"
    if (peer := fastest(results["peers"], TARGETS[0])) and (ratio := matched(results, peer)):
        text += f"\nfastest peer, at matched recall: {ratio:.1f}\N{MULTIPLICATION SIGN} as long"
    axes.plot(*point, marker="o", markersize=13, markerfacecolor="none", color=OWN_COLOUR)
    axes.annotate(text, point, xytext=(-4, 11), textcoords="offset points", ha="right", color=OWN_COLOUR, fontsize=9)
