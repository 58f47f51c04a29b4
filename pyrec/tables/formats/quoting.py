"""Tell whether the quotation marks of tab-separated text enclose cells, or are text."""

import csv
import re
from collections.abc import Sequence

_ENCLOSED = re.compile(r'(?<![^\t\n]) *"(?:[^"]|"")*+"(?![^\t\n])')


def has_quoting(lines: Sequence[str], width: int) -> bool:
    """Whether a writer that quotes made these lines, whose rows have `width` cells."""
    text = "".join(lines)
    if '"' not in text:
        return False
    try:
        for _ in csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True):
            pass
    except csv.Error:
        return False
    spanning = [match for match in _ENCLOSED.finditer(text) if "\t" in match[0] or "\n" in match[0]]
    if not spanning:
        # Such a writer leaves no mark outside a quoted cell.
        return '"' not in _ENCLOSED.sub("", text)
    if all(line.count("\t") == width - 1 for line in lines if line.strip()) and width > 1:
        return any(_breaks_numbering(_starts(text, match)) for match in spanning)
    return not any("\n" in match[0] and _are_rows(_starts(text, match)) for match in spanning)


def _starts(text: str, cell: re.Match[str]) -> list[str]:
    """The first cell of each line that a quoted cell touches, with its tab, and 0 for any number."""
    lines = text[text.rfind("\n", 0, cell.start()) + 1 : cell.end()].split("\n")
    return [re.sub(r"\d+", "0", line[: line.find("\t") + 1]) for line in lines if line.strip()]


def _are_rows(starts: list[str]) -> bool:
    """Whether each line starts with an id like the first's."""
    return len(set(starts)) == 1 and "0" in starts[0]


def _breaks_numbering(starts: list[str]) -> bool:
    return starts[:1] == ["0\t"] and any("0" not in start for start in starts)
