"""The names of a rotating log's files: `log.jsonl` is the one being written, and `log.000001.jsonl` the oldest."""

import glob
from pathlib import Path

_DIGITS = 6


def earlier_files(path: Path) -> list[Path]:
    """Oldest first."""
    return sorted(path.parent.glob(f"{glob.escape(path.stem)}.{'[0-9]' * _DIGITS}{glob.escape(path.suffix)}"))


def next_name(path: Path) -> Path:
    """For the file that is being written, once it is full."""
    number = max((int(file.stem[-_DIGITS:]) for file in earlier_files(path)), default=0) + 1
    return path.with_name(f"{path.stem}.{number:0{_DIGITS}}{path.suffix}")
