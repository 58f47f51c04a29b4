"""Open a file, which may be compressed, as bytes or as lines of UTF-8."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

MAX_TEXT_BYTES = 2**32
_BLOCK = 2**22  # characters

_UNDECODED = re.compile("[\0\udc80-\udcff]")
_AS_LATIN = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_NOT_A_TABLE = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e)[^/]*|thumbs\.db)", re.IGNORECASE)


def _only_member(path: Path) -> zipfile.ZipInfo:
    with zipfile.ZipFile(path) as archive:
        files = [each for each in archive.infolist() if not each.is_dir() and not _NOT_A_TABLE.fullmatch(each.filename)]
    if len(files) != 1:
        names = ", ".join(repr(each.filename) for each in files[:10]) or "none"
        raise ValueError(f"{path}: a zip file must hold one table, and it has {names}; unzip it, and name the table")
    if files[0].flag_bits & 1:
        raise ValueError(f"{path}: the zip file has a password; unzip it first")
    return files[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # its member keeps the file open
        return archive.open(_only_member(path))


_COMPRESSED: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
    ".zip": ("zip", _open_zip),
}


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    kind, opener = _COMPRESSED.get(path.suffix.lower(), ("", lambda path: path.open("rb")))
    try:
        with opener(path) as file:
            yield file
    except (EOFError, OSError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if not kind or getattr(error, "errno", None):
            raise
        raise ValueError(f"{path}: damaged {kind} file ({error})") from None


def inner_suffix(path: Path) -> str:
    """Of the file once it is unpacked."""
    if (suffix := path.suffix.lower()) == ".zip":
        with open_bytes(path) as member:
            return PurePosixPath(member.name).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _COMPRESSED else suffix


def text_blocks(path: Path) -> Iterator[str]:
    """Whole lines, many at a time. Bad bytes are let through the decoder so that their line can be named."""
    too_large = ValueError(f"{path}: more than {MAX_TEXT_BYTES:,} bytes of text; split the file")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise too_large
    with open_bytes(path) as raw, io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape") as file:
        room = MAX_TEXT_BYTES
        while block := file.read(_BLOCK) + file.readline(room + 1):
            if (room := room - len(block)) < 0:
                raise too_large
            yield block


def unchecked_lines(block: str) -> list[str]:
    """Only a line feed ends one, where `splitlines` knows a dozen characters that do."""
    *ended, last = block.split("\n")
    return [line + "\n" for line in ended] + [last] * bool(last)


def checked_lines(path: Path, blocks: Iterable[str], *, latin: bool = False) -> Iterator[str]:
    def checked() -> Iterator[list[str]]:
        lines_before = 0
        for raw in blocks:
            block = raw.translate(_AS_LATIN) if latin else raw
            if ("\0" in block or not block.isascii()) and (bad := _UNDECODED.search(block)):
                byte = "a NUL byte" if bad[0] == "\0" else f"byte {ord(bad[0]) & 0xFF:#x}"
                line = lines_before + block.count("\n", 0, bad.start()) + 1
                raise ValueError(f"{path}, line {line}: {byte} is not UTF-8 text; save the file as UTF-8")
            lines_before += block.count("\n")
            yield unchecked_lines(block)

    return chain.from_iterable(checked())


def text_lines(path: Path) -> Iterator[str]:
    return checked_lines(path, text_blocks(path))
