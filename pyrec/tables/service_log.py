"""Open the log that `pyrec serve --log` writes, with the files that were rotated out of it."""

import json
import os
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyrec.base.rotation import earlier_files
from pyrec.tables.formats import Records, collect, json_lines, open_table, text_lines
from pyrec.tables.frames import NamedFrame, as_file
from pyrec.tables.table import Table

_FIELDS = {"slate", "chances", "clicked"}
_LONGEST_FIRST_LINE = 2**20


@dataclass(frozen=True, eq=False)
class ServiceTable(Table):
    """Its `lines` run on from one file to the next."""

    files: Sequence[Path] = ()
    lines_before: Sequence[int] = ()  # each file
    cut_lines: int = 0

    def error(self, row: int, problem: str) -> ValueError:
        line = (self.lines or ())[row]
        part = bisect_right(self.lines_before, line - 1) - 1
        return ValueError(f"{self.files[part]}, line {line - self.lines_before[part]}: {problem}")

    def notes(self) -> list[str]:
        earlier = [file.name for file in self.files if file != self.path]
        names = " to ".join(dict.fromkeys(earlier[:1] + earlier[-1:]))
        rotated = [f"Also read {len(earlier):,} rotated file(s): {names}."] * bool(earlier)
        return rotated + [f"Unfinished last lines, left out: {self.cut_lines:,}."] * bool(self.cut_lines)


def open_log(path: str | os.PathLike[str], expected: Collection[str], columns: Sequence[str] | None = None) -> Table:
    """As `open_table`, but a service's log comes with its earlier files, and its live file may be empty."""
    if isinstance(path := as_file(path), NamedFrame):
        return open_table(path, expected, columns)
    path = Path(path)
    path.stat()
    files = [file for file in (*earlier_files(path), path) if file.stat().st_size]
    if columns or not files or not _is_service_log(files[0]):
        return open_table(path, expected, columns)
    lines_before, cut = [0], []

    def whole_lines(file: Path) -> Iterator[str]:
        lines_before.append(lines_before[-1])
        for line in text_lines(file):
            lines_before[-1] += 1
            if line.endswith("\n") or line.rstrip().endswith("}"):
                yield line
            else:  # the service is still writing it
                cut.append(line)

    def records() -> Records:
        for file in files:
            before = lines_before[-1]
            yield from ((before + line, record) for line, record in json_lines(file, whole_lines(file)))

    table = collect(path, records(), typed=True)
    return ServiceTable(
        path, table.frame, table.lines, True, files=files, lines_before=lines_before, cut_lines=len(cut)
    )


def has_service_fields(table: Table) -> bool:
    return set(table.names) >= _FIELDS


def unseen_rows(table: Table) -> set[int]:
    """The slates that never came into view. A site that reports no views leaves that unknown, so it has none."""
    if not (has_service_fields(table) and table.find("viewed") and table.find("clicked")):
        return set()
    views = [str(cell).lower() not in ("false", "0") for cell in table.frame["viewed"]]
    unclicked = [row for row, cell in enumerate(table.frame["clicked"].tolist()) if str(cell) in ("[]", "None", "")]
    return {row for row in unclicked if not views[row]} if any(views[row] for row in unclicked) else set()


def _is_service_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            first = json.loads(file.readline(_LONGEST_FIRST_LINE))
        except (ValueError, RecursionError):
            return False
    return isinstance(first, dict) and set(first) >= _FIELDS
