"""A study's results as Markdown tables, which read well in a terminal too."""

from pyrec.report.ablations import ABLATIONS
from pyrec.report.results import GROUPS, PYREC, Results


def lengths_table(results: Results) -> str:
    rows = [["Policy", "Training steps", "Known users", "New users", f"Reached {results.plan.horizon:,} steps"]]
    for policy, curve in results.curves.items():
        for steps, lengths in sorted(curve.items()):
            means = [f"{results.mean(lengths, group)}" for group in GROUPS]
            rows.append([policy, f"{steps:,}", *means, f"{results.share_cut(lengths):.0%}"])
    return _table(f"Mean session length in steps, with its standard error{_caveat(results)}:", rows)


def ablations_table(results: Results) -> str:
    whole = results.compared(PYREC)
    rows = [["pyrec", "Known users", "Change", "New users", "Change"], ["whole"]]
    for group in GROUPS:
        rows[1] += [f"{results.mean(whole, group)}", ""]
    for name, lengths in results.ablations.items():
        rows.append([f"without {ABLATIONS[name].without}"])
        for group in GROUPS:
            rows[-1] += [f"{results.mean(lengths, group)}", f"{results.gain(lengths, whole, group):+}"]
    return _table(f"Mean session length after {results.plan.compared_at:,} training steps{_caveat(results)}:", rows)


def _caveat(results: Results) -> str:
    return " (SIMULATED readers)" if results.simulated else ""


def _table(caption: str, rows: list[list[str]]) -> str:
    first, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
    padded.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join([caption, "", *(f"| {' | '.join(row)} |" for row in padded)])
