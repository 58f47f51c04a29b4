"""Write rows of results as CSV, TSV or JSON lines."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pyrec.base.files import replacing
from pyrec.tables.formats.cells import as_cell

_SIGNED_NUMBER = re.compile(r"-[0-9]+\.[0-9]+|-[1-9][0-9]*")


def check_suffix(output: Path) -> None:
    if output.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise ValueError(f"the output {output} must end in .csv, .tsv or .jsonl")


def write_rows(
    output: Path, own: Sequence[str], users: Sequence[str], rows: Iterable[Sequence[Any]], *, copied: bool = False
) -> list[str]:
    """The columns are `own`, which pyrec names, then `users`, whose cells may be `copied` from a file.

    Return notes for the user.
    """
    guarded = 0

    def cell(value: Any, may_be_number: bool = False) -> Any:
        nonlocal guarded
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=str)
        if may_be_number and isinstance(value, str) and _SIGNED_NUMBER.fullmatch(value):
            return value
        safe = as_cell(value)
        guarded += safe is not value and str(safe).startswith("'")
        return safe

    # Half of an emoji, left where a text was cut short, has no UTF-8.
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8", errors="ignore", newline="") as file:
        if output.suffix.lower() == ".jsonl":
            names = [*own, *users]
            file.writelines(json.dumps(dict(zip(names, row, strict=True)), default=str) + "\n" for row in rows)
        else:
            delimiter = "\t" if output.suffix.lower() == ".tsv" else ","
            # Quoted, since a spreadsheet set to split at semicolons would otherwise find a formula inside a cell.
            writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
            file.write(delimiter.join(own) + (delimiter if users else ""))
            writer.writerow(map(cell, users))
            numbers = [False] * len(own) + [copied] * len(users)
            writer.writerows(map(cell, row, numbers) for row in rows)
    note = f"Cells given a leading ' so that a spreadsheet will not run them: {guarded:,}. pyrec reads past it."
    return [note] * bool(guarded)
