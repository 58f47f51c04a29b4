"""Keep text as text in a spreadsheet, and read it back as it was."""

import re

# Marks that the text has already are marked too, so that taking one off is exact.
_FORMULA = re.compile(r"'*[-=+@]")


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, even after a tab, which no reader here keeps."""
    if not isinstance(value, str):
        return value
    text = value.lstrip("\t\r")
    return f"'{text}" if _FORMULA.match(text) else text


def from_cells(row: list[str]) -> list[str]:
    """Undoes `as_cell`."""
    if "'" not in "".join(row):
        return row
    return [cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in row]
