"""A study's results as figures. They need no display, and leave pyplot's state alone."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from pyrec.report.ablations import ABLATIONS
from pyrec.report.baselines import BASELINES
from pyrec.report.plan import CONTEST_STEPS_PER_SECOND, contest_time
from pyrec.report.results import GROUPS, HANDED_IN, PYREC, Results

SIZE = (10, 4.4)
_PYREC_COLOUR = "#0072b2"
_BASELINE_COLOURS = ("#888888", "#cc79a7", "#e69f00", "#009e73")  # apart for colour-blind readers too


def learning_curves(results: Results) -> Figure:
    figure = Figure(SIZE, layout="constrained")
    draw_learning_curves(figure, results, "Test session length against training")
    return figure


def draw_learning_curves(figure: Figure | SubFigure, results: Results, title: str) -> None:
    panels = _panels(figure, results, title)
    marks = sorted({steps for curve in results.curves.values() for steps in curve})
    for axes, group in zip(panels, GROUPS, strict=True):
        for policy, colour in _colours(results).items():
            steps = sorted(results.curves[policy])
            points = [results.mean(results.curves[policy][each], group) for each in steps]
            means, errors = [point.mean for point in points], [point.error for point in points]
            if len(steps) == 1:
                axes.plot([0, max(marks[-1], 1)], means * 2, "--", color=colour)
            else:
                axes.errorbar(steps, means, errors, color=colour, marker="o", markersize=4, capsize=2)
        axes.set_xscale("symlog", base=2, linthresh=marks[1] if len(marks) > 1 else 1, linscale=0.5)
        axes.set_xticks(marks, [f"{EngFormatter(sep='')(steps)}\n{contest_time(steps)}" for steps in marks])
        axes.set_xticks([], minor=True)
        axes.set_xlabel(f"Training steps, and their time at {CONTEST_STEPS_PER_SECOND} a second")
    panels[0].set_yscale("log")
    low, high = panels[0].get_ylim()
    panels[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 10 * low else (1, 1.5, 2, 3, 5, 7)))
    panels[0].yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    panels[0].yaxis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel(f"Mean steps, cut at {results.plan.horizon:,}")
    _legend(panels, results)


def session_lengths(results: Results) -> Figure:
    figure = Figure(SIZE, layout="constrained")
    but = "".join(f"; the model handed in had {steps:,}" for steps in results.curves.get(HANDED_IN, ()))
    panels = _panels(figure, results, f"Who stays, after {results.plan.compared_at:,} training steps{but}")
    for axes, group in zip(panels, GROUPS, strict=True):
        for policy, colour in _colours(results).items():
            lengths = np.sort(results.sessions(results.compared(policy), group))
            if lengths.size:
                steps = np.arange(1, min(lengths[-1] + 1, results.plan.horizon) + 1)
                staying = 100 * (1 - np.searchsorted(lengths, steps) / len(lengths))
                axes.step(steps, staying, where="pre", color=colour)
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlabel("Step of the session")
    panels[0].set_ylabel("Sessions that get this far (%)")
    _legend(panels, results)
    return figure


def ablations(results: Results) -> Figure:
    figure = Figure((SIZE[0], 1.6 + 0.35 * len(results.ablations)), layout="constrained")
    panels = _panels(figure, results, "What taking a part away does")
    labels = [f"without {ABLATIONS[name].without}" for name in results.ablations]
    for axes, group in zip(panels, GROUPS, strict=True):
        gains = [results.gain(lengths, results.compared(PYREC), group) for lengths in results.ablations.values()]
        errors = [2 * gain.error for gain in gains]
        axes.barh(labels, [gain.mean for gain in gains], 0.6, xerr=errors, color=_PYREC_COLOUR, capsize=3)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel("Change in mean steps, ± 2 standard errors")
    panels[0].invert_yaxis()
    return figure


def _panels(figure: Figure | SubFigure, results: Results, title: str) -> list[Axes]:
    figure.suptitle(title + (" (SIMULATED readers)" if results.simulated else ""), parse_math=False)
    panels = list(figure.subplots(1, len(GROUPS), sharex=True, sharey=True))
    for axes, group in zip(panels, GROUPS, strict=True):
        axes.set_title(f"{len(results.users(results.compared(PYREC), group)):,} {group} users", fontsize="medium")
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return panels


def _colours(results: Results) -> dict[str, str]:
    colours = {PYREC: _PYREC_COLOUR, **dict(zip(BASELINES, _BASELINE_COLOURS, strict=True))}
    return {policy: colours.get(policy, "black") for policy in results.curves}


def _legend(panels: list[Axes], results: Results) -> None:
    colours = _colours(results)
    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    panels[-1].legend(handles, list(colours), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
