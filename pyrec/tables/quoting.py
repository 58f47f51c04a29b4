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
        return False
    return not any(_joins_rows(text, match) for match in spanning)


def _joins_rows(text: str, cell: re.Match[str]) -> bool:
    """Whether each line inside a quoted cell starts with an id like that of the line where it opens."""
    if "\n" not in cell[0]:
        return False
    lines = text[text.rfind("\n", 0, cell.start()) + 1 : cell.end()].split("\n")
    starts = {re.sub(r"\d+", "0", line[: line.find("\t") + 1]) for line in lines if line.strip()}
    return len(starts) == 1 and "0" in starts.pop()
