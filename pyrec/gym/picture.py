"""The six panels. They need no display, and leave pyplot's state alone."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from pyrec.gym.checks import Category
from pyrec.gym.metrics import entropy_of, epc_of
from pyrec.gym.trace import SKIP, Trace

INKS = _TEXT, _EPISODE, _SKIPPED, _CATALOGUE = "#000000", "#0072b2", "#d55e00", "#aaaaaa"
_STRIPE = "#f1f1f1"

_MAX_ROWS = 60
_LONGEST_NAME, _LONGEST_USER = 32, 60
_DPI, _WIDTH, _ROW_HEIGHT, _LEAST_TOP_HEIGHT, _BOTTOM_HEIGHT, _MARGINS = 100, 1100, 14, 150, 150, 190  # pixels
_SHARE_LIMITS = (0.1, 0.25, 0.5, 1.0)
_STYLE = {
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#d5d5d5",
}


class Picture:
    """Draws episodes over one catalogue. Axes and labels are slow to draw, so they are kept until a scale changes."""

    def __init__(
        self, item_category: Sequence[Category], item_popularity: NDArray[np.float64], slate_size: int
    ) -> None:
        sizes = Counter(item_category)
        names, row_of = _rows(sizes)
        self._item_category, self._n_categories = item_category, len(sizes)
        self._popularity, self._max_popularity = item_popularity, float(item_popularity.max())
        self._slate_size, self._skip_row = slate_size, len(names)
        # One entry more, at the end, so that SKIP indexes the skips' row.
        self._row_of_item = np.array([*(row_of[category] for category in item_category), self._skip_row])
        self._scales: tuple[float, ...] = ()
        self._background: Any = None
        with _style():
            self._lay_out([*names, "(skip)"])

    def draw(self, trace: Trace) -> NDArray[np.uint8]:
        slates = np.array(trace.slates, np.int64).reshape(-1, self._slate_size)
        steps = np.arange(1, len(slates) + 1)
        chosen_items = np.array(trace.chosen_items, np.int64)
        chosen_rows, skipped = self._row_of_item[chosen_items], chosen_items == SKIP
        shares = self._shares(chosen_rows), self._shares(self._row_of_item[slates.ravel()])
        categories = ([self._item_category[item] for item in slate] for slate in trace.slates)

        self._title.set_text(f"User {_shorten(str(trace.user_id), _LONGEST_USER)}, step {len(steps)}")
        for bars, widths in zip(self._share_bars, shares, strict=True):
            for bar, width in zip(bars, widths, strict=True):
                bar.set_width(width)
        self._clicks.set_data(steps[~skipped], chosen_rows[~skipped])
        self._skips.set_data(steps[skipped], chosen_rows[skipped])
        for bar, chance in zip(self._chance_bars, trace.last_chances or [0] * len(self._chance_bars), strict=True):
            bar.set_height(chance)
        self._entropy.set_data(steps, [entropy_of(each, self._n_categories) for each in categories])
        self._epc.set_data(steps, epc_of(self._popularity[slates], self._max_popularity))

        largest = [max(each.max(), self._catalogue_shares.max()) for each in shares]
        share_limits = [next(limit for limit in _SHARE_LIMITS if limit >= share) for share in largest]
        self._restore_background((*share_limits, _step_limit(len(steps))))
        for artist in self._moving:
            self._canvas.figure.draw_artist(artist)
        return np.asarray(self._canvas.buffer_rgba())[..., :3].copy()

    def _shares(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.bincount(rows, minlength=self._skip_row + 1) / max(len(rows), 1)

    def _restore_background(self, scales: tuple[float, ...]) -> None:
        if scales != self._scales:
            for axes, limit in zip(self._share_axes, scales[:2], strict=True):
                axes.set_xlim(0, limit)
            for axes in self._time_axes:
                axes.set_xlim(0, 1.02 * scales[2])
            with _style():
                self._canvas.draw()
            self._scales, self._background = scales, self._canvas.copy_from_bbox(self._canvas.figure.bbox)
        self._canvas.restore_region(self._background)

    def _lay_out(self, names: list[str]) -> None:
        heights = max(_LEAST_TOP_HEIGHT, _ROW_HEIGHT * len(names)), _BOTTOM_HEIGHT
        figure = Figure((_WIDTH / _DPI, (sum(heights) + _MARGINS) / _DPI), _DPI, layout="constrained")
        self._canvas = FigureCanvasAgg(figure)
        self._title = figure.suptitle("User", fontsize=13)
        (chosen, recommended, timeline), (chances, entropy, epc) = figure.subplots(2, 3, height_ratios=heights)
        self._share_axes, self._time_axes = (chosen, recommended), (timeline, entropy, epc)

        for axes in chosen, recommended, timeline:
            axes.set(yticks=[], ylim=(len(names) - 0.5, -0.5))
            for row in range(0, len(names), 2):  # stripes lead the eye from the names across the three panels
                axes.axhspan(row - 0.5, row + 0.5, color=_STRIPE, lw=0, zorder=0)
        chosen.set_yticks(range(len(names)), names)
        for axes in self._time_axes:
            axes.set_xlabel("Step")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        self._catalogue_shares = self._shares(self._row_of_item[:-1])
        self._share_bars = [
            _share_panel(chosen, "Chosen categories", self._catalogue_shares),
            _share_panel(recommended, "Recommended categories", self._catalogue_shares),
        ]
        figure.legend(*chosen.get_legend_handles_labels(), loc="upper left", ncols=2, frameon=False)
        timeline.set_title("Chosen category over time")
        self._clicks, self._skips = (timeline.plot([], [], "o", ms=3.5, c=ink)[0] for ink in (_EPISODE, _SKIPPED))
        self._chance_bars = _chance_panel(chances, self._slate_size)
        self._entropy = _line_panel(entropy, "Slate's category entropy")
        self._epc = _line_panel(epc, "Slate's novelty (EPC)")

        # Laid out once, so that the panels stand still from frame to frame; the pad is for wider tick labels later.
        figure.set_layout_engine("constrained", w_pad=0.15)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        bars = [bar for group in (*self._share_bars, self._chance_bars) for bar in group]
        self._moving: list[Artist] = [self._title, self._clicks, self._skips, self._entropy, self._epc, *bars]
        for artist in self._moving:
            artist.set_animated(True)


def _share_panel(axes: Axes, title: str, catalogue_shares: NDArray[np.float64]) -> BarContainer:
    rows = np.arange(len(catalogue_shares))
    bars = axes.barh(rows - 0.17, 0, 0.46, color=_EPISODE, label="This episode")
    bars[-1].set_facecolor(_SKIPPED)
    axes.barh(rows + 0.23, catalogue_shares, 0.34, color=_CATALOGUE, label="Catalogue")
    axes.set(title=title, xlabel="Share", xlim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x")
    return bars


def _chance_panel(axes: Axes, slate_size: int) -> BarContainer:
    stride = -(-slate_size // 6)
    skip_at = slate_size + stride  # far enough for its label
    bars = axes.bar([*range(1, slate_size + 1), skip_at], 0, [0.8] * slate_size + [0.8 * stride], color=_EPISODE)
    bars[-1].set_facecolor(_SKIPPED)
    labelled = range(1, slate_size + 1, stride)
    axes.set_xticks([*labelled, skip_at], [*map(str, labelled), "skip"])
    axes.set(title="Last choice probabilities", xlabel="Position", ylim=(0, 1))
    axes.grid(axis="y")
    return bars


def _line_panel(axes: Axes, title: str) -> Line2D:
    axes.set(title=title, ylim=(-0.04, 1.04))
    axes.grid(axis="y")
    return axes.plot([], [], ".-", ms=4, lw=1, c=_EPISODE)[0]


def _rows(sizes: Counter[Category]) -> tuple[list[str], dict[Category, int]]:
    """The rows' labels, largest category first, and each category's row. Past the limit, the rest share the last."""
    ranked = [name for name, _ in sizes.most_common()]
    labels = [_shorten(str(name), _LONGEST_NAME) for name in ranked[:_MAX_ROWS]]
    if len(ranked) > _MAX_ROWS:
        labels[-1] = f"({len(ranked) - _MAX_ROWS + 1:,} others)"
    return labels, {name: min(rank, _MAX_ROWS - 1) for rank, name in enumerate(ranked)}


def _shorten(text: str, longest: int) -> str:
    """One line. The middle goes, since long names often differ only at an end."""
    line = " ".join(text.encode(errors="replace").decode().split())  # the font library refuses half a surrogate pair
    return line if len(line) <= longest else f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"


def _step_limit(steps: int) -> int:
    limit = 10
    while True:
        for factor in 1, 2, 5:
            if steps <= factor * limit:
                return factor * limit
        limit *= 10


def _style() -> AbstractContextManager[None]:
    """Matplotlib's defaults, whatever the caller's style, but for the fonts: names may need the caller's."""
    fonts = {key: matplotlib.rcParams[key] for key in ("font.family", "font.sans-serif")}
    return matplotlib.style.context(["default", _STYLE | fonts])
