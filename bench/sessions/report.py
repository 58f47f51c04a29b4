"""Ratios at matched recall, as tables and as a plot."""

from collections.abc import Iterator
from pathlib import Path

from bench.helpers.command import number, table
from bench.helpers.measure import Record, time_at
from bench.helpers.peers import PEERS, PUSH, SUM
from bench.sessions.cases import TITLES


def _curve(points: list[Record]) -> list[tuple[float, float]]:
    return [(point["recall"], point["with_add_user"]) for point in points]


def nearest_rival(case: Record, query: str) -> Record | None:
    """The peer that pyrec leads by least, at pyrec's default recall or at the peer's lowest if that is higher."""
    own, matches = case["default"], []
    for name, points in case["peers"].get(query, {}).items():
        recall = max(own["recall"], min(point["recall"] for point in points))
        ours = time_at(_curve(case["pyrec"]), recall)
        if ours is None:  # an exact scan cannot be set lower
            recall, ours = own["recall"], own["with_add_user"]
        if theirs := time_at(_curve(points), recall):
            matches.append({"peer": name, "recall": recall, "time": theirs, "ratio": theirs / ours})
    return min(matches, key=lambda match: match["ratio"], default=None)


def sections(results: Record) -> Iterator[str]:
    cases = results["cases"]
    easy = cases["easy"]["default"]["step"]
    rows = []
    for name, case in cases.items():
        own = case["default"]
        floats = f"{own['float_recall']:.3f}" if "float_recall" in own else ""
        times = (number(own[key]) for key in ("step", "p99", "with_add_user"))
        rows.append([TITLES[name], f"{own['recall']:.3f}", floats, *times, f"{own['step'] / easy:.1f}"])
    pages = cases.get("paged", {}).get("default", {}).get("pages", {})
    notes = [f"With {depth} items excluded, recall is {recall:.3f}." for depth, recall in pages.items()]
    header = ["Session", "Recall", "Against float32", "Step", "p99", "With add_user", "Easy steps"]
    yield table(f"pyrec at default settings, on {results['items']:,} items; times in µs", header, rows, *notes)
    for query in (SUM, PUSH):
        rivals = [(name, nearest_rival(case, query)) for name, case in cases.items()]
        rows = [
            [TITLES[name], rival["peer"], f"{rival['recall']:.3f}", number(rival["time"]), f"{rival['ratio']:.1f}"]
            for name, rival in rivals
            if rival
        ]
        header = ["Session", "Fastest peer", "Matched recall", "Its step, with add_user", "Times pyrec's"]
        yield table(f"Peers whose query is: {query}", header, rows)
    if refit := results.get("refit"):
        yield (
            f"The refit took {refit['seconds']:.0f} s. A model of {refit['model_bytes'] / 1e6:.0f} MB peaked at "
            f"{refit['peak_bytes'] / 1e6:.0f} MB, beside {refit['process_bytes'] / 1e6:.0f} MB of Python and Numba. An "
            f"item takes {refit['bytes_before']:.0f} bytes before it and {refit['bytes_after']:.0f} after."
        )


def write_plot(path: Path, results: Record) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    from bench.speed.plot import COLOURS, MARKERS, OWN_COLOUR

    styles = {peer.name: style for peer, *style in zip(PEERS.values(), COLOURS, MARKERS, strict=False)}
    figure = Figure(figsize=(11, 6), dpi=110, layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    for axes, (name, case) in zip(panels, results["cases"].items(), strict=False):
        axes.plot(*zip(*sorted(_curve(case["pyrec"])), strict=True), "o-", color=OWN_COLOUR, lw=2.5, label="pyrec")
        for query, peers in case["peers"].items():
            for peer, points in peers.items():
                colour, marker = styles[peer]
                look = {"label": peer} if query == SUM else {"linestyle": "--", "markerfacecolor": "none"}
                axes.plot(*zip(*sorted(_curve(points)), strict=True), color=colour, marker=marker, **look)
        axes.set_title(TITLES[name], fontsize=10, loc="left")
        axes.set(yscale="log", xlim=(0.75, 1.01))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(color="0.9")
    figure.supxlabel(f"Recall of the exact best five. Hollow: the peer's query is {PUSH}.", fontsize=10)
    figure.supylabel("Mean step in µs, with add_user", fontsize=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path)
