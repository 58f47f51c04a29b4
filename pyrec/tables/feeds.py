"""Turn an RSS or Atom file into a Table of articles."""

import gzip
import io
import re
import zlib
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from pyrec.tables.table import Table

MAX_FEED_BYTES = 2**28
HEAD_BYTES = 2**16
COLUMNS = ("id", "title", "summary", "categories", "published", "link", "author")

_OPENING = re.compile(
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(\?xml|!--|!DOCTYPE|rss\b|feed\b|html\b|[\w:]+\s+xmlns)", re.I
)
_ROOT = re.compile(rb"<!--.*?(?:-->|\Z)|<([A-Za-z_][\w:.-]*)", re.DOTALL)
_INLINE = frozenset(
    ("a", "abbr", "b", "code", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u")
)


def is_xml(path: Path, suffix: str) -> bool:
    # A pipe can be read only once.
    return suffix in (".xml", ".rss", ".atom") or (path.is_file() and bool(_OPENING.match(_ascii(_read(path, 1024)))))


def read_feed(path: Path) -> Table:
    """A row for each entry. Dates stay text, so that they are read like those of any other file."""
    import feedparser
    import pandas as pd

    data = _read(path, MAX_FEED_BYTES + 1)
    root = next((tag[1].decode() for tag in _ROOT.finditer(_ascii(data[:HEAD_BYTES])) if tag[1]), None)
    if root is None or root.rpartition(":")[2].lower() not in ("rss", "feed", "rdf"):
        found = f"its root is <{root}>" if root else "it has no element"
        raise ValueError(f"{path}: XML is read only as an RSS or Atom feed, and {found}; save it as CSV or JSON")
    if len(data) > MAX_FEED_BYTES:
        raise ValueError(f"{path}: a feed may hold {MAX_FEED_BYTES:,} bytes; split it, or save it as CSV or JSON")
    # As a stream, because feedparser takes text, and even bytes, for an address to open.
    try:
        feed = feedparser.parse(io.BytesIO(data.lstrip()), resolve_relative_uris=False, sanitize_html=False)
    except (ValueError, OverflowError, AssertionError) as error:
        raise ValueError(f"{path}: malformed XML ({error})") from None
    if not feed.get("version"):
        raise ValueError(
            f"{path}: this XML, whose root is <{root}>, is not an RSS or Atom feed; save it as CSV or JSON"
        )
    if isinstance(fault := feed.get("bozo_exception"), feedparser.ThingsNobodyCaresAboutButMe):
        raise ValueError(f"{path}: the feed is not in the encoding that it declares ({fault}); save it as UTF-8")
    # Feeds with a stray & are common and are read whole, but a cut-off one would lose articles unnoticed.
    if fault and f"</{root}".encode() not in _ascii(data[-HEAD_BYTES:]):
        raise ValueError(f"{path}: the feed is cut off before </{root}> ({fault})")
    frame = pd.DataFrame([_article(dict(entry)) for entry in feed.entries], columns=COLUMNS, dtype=object)
    empty = [name for name in COLUMNS[3:] if not any(frame[name])]
    return Table(path, frame.drop(columns=empty), None, typed=True, is_feed=True)


def _read(path: Path, most: int) -> bytes:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            return file.read(most)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: damaged gzip file ({error})") from None


def _ascii(data: bytes) -> bytes:
    """Bytes in which tags can be found, even those of UTF-16."""
    return data.replace(b"\0", b"")


def _article(entry: dict[str, Any]) -> tuple[Any, ...]:
    title = _plain(entry.get("title_detail"))
    summary = next(filter(None, map(_plain, [entry.get("summary_detail"), *entry.get("content", ())])), "")
    categories = [name for tag in entry.get("tags", ()) if (name := tag.get("term") or tag.get("label"))]
    published = entry.get("published") or entry.get("updated")
    link = entry.get("link")
    return entry.get("id") or link or title, title, summary, categories, published, link, entry.get("author")


def _plain(detail: dict[str, str] | None) -> str:
    text = detail["value"] if detail else ""
    if detail and "html" in detail["type"]:
        reader = _TextReader()
        reader.feed(text.replace("<![", "<!-["))  # HTMLParser fails on marked sections that it does not know
        reader.close()
        text = "".join(reader.pieces)
    return " ".join(text.split())


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._in_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if tag not in _INLINE:
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            self.pieces.append(data)
