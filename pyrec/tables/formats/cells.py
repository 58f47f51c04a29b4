"""Keep text as text in a spreadsheet, and read it back as it was."""

import re
from typing import Any

# Marks that the text has already are marked too, so that taking one off is exact.
_FORMULA = re.compile(r"'*[-=+@]")


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, even after a tab, which no reader here keeps."""
    if not isinstance(value, str):
        return value
    text = value.lstrip("\t\r")
    return f"'{text}" if _FORMULA.match(text) else text


def from_cells(cells: list[Any]) -> list[Any]:
    """Undoes `as_cell`, for strings and None."""
    if "'" not in "".join(filter(None, cells)):
        return cells
    return [cell[1:] if cell and cell[0] == "'" and _FORMULA.match(cell) else cell for cell in cells]
