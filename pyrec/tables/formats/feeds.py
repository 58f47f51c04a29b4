"""Turn an RSS or Atom file into a Table of articles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from pyrec.tables.formats.records import collect
from pyrec.tables.formats.streams import inner_suffix, open_bytes
from pyrec.tables.formats.xml_text import parse_xml
from pyrec.tables.table import Table
from pyrec.tables.values.markup import from_html, plain_text

MAX_FEED_BYTES = 2**28
HEAD_BYTES = 2**16

# The elements behind each column, best first. Only an entry's own children count, so a photo's title never does.
_SOURCES = {
    "id": ("guid", "id"),
    "title": ("title", "dc:title", "itunes:title"),
    "summary": ("description", "summary", "dc:description", "content:encoded", "content", "itunes:summary"),
    "published": ("pubdate", "published", "issued", "dc:issued", "dc:date", "updated", "modified", "dc:modified"),
    "author": ("dc:creator", "author", "itunes:author"),
    "status": ("wp:status",),
    "post_type": ("wp:post_type",),
}
_TAGS = ("category", "dc:subject")
# The prefixes above, by a part of their namespace's address. A feed may choose others.
_PREFIXES = {
    **{"/2005/Atom": "", "/atom/ns": "", "/rss/1.0/modules/content": "content:", "/dc/": "dc:"},
    **{"itunes.com": "itunes:", "wordpress.org/export": "wp:", "/mrss": "media:"},
}
_OPENING = re.compile(
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(\?xml|!--|!DOCTYPE|rss\b|feed\b|html\b|[\w:]+\s+xmlns)", re.I
)
_ROOT = re.compile(rb"<!--.*?(?:-->|\Z)|<([A-Za-z_][\w:.-]*)", re.DOTALL)


def is_xml(path: Path) -> bool:
    # A pipe can be read only once.
    return inner_suffix(path) in (".xml", ".rss", ".atom") or (
        path.is_file() and bool(_OPENING.match(_ascii(_read(path, 1024))))
    )


def read_feed(path: Path) -> Table:
    """A row for each entry. Dates stay text, so that they are read like those of any other file."""
    data = _read(path, MAX_FEED_BYTES + 1)
    name = next((tag[1].decode() for tag in _ROOT.finditer(_ascii(data[:HEAD_BYTES])) if tag[1]), None)
    if name is None or name.rpartition(":")[2].lower() not in ("rss", "feed", "rdf"):
        found = f"its root is <{name}>" if name else "it has no element"
        raise ValueError(f"{path}: XML is read only as an RSS or Atom feed, and {found}; save it as CSV or JSON")
    if len(data) > MAX_FEED_BYTES:
        raise ValueError(f"{path}: a feed may hold {MAX_FEED_BYTES:,} bytes; split it, or save it as CSV or JSON")
    root = parse_xml(path, data)
    _use_usual_prefixes(root)
    entries = [
        entry for parent in (root, *root.findall("channel")) for entry in parent if entry.tag in ("item", "entry")
    ]
    return replace(collect(path, map(_article, entries)), is_feed=True)


def _read(path: Path, most: int) -> bytes:
    with open_bytes(path) as file:
        return file.read(most)


def _ascii(data: bytes) -> bytes:
    """Bytes in which tags can be found, even those of UTF-16."""
    return data.replace(b"\0", b"")


def _use_usual_prefixes(root: Element) -> None:
    prefixes = {"atom": ""}
    for element in root.iter():
        for name, address in element.items():
            if name.startswith("xmlns:"):
                prefixes |= {name[6:]: usual for part, usual in _PREFIXES.items() if part in address}
        prefix, _, local = element.tag.rpartition(":")
        element.tag = (prefixes[prefix] + local if prefix in prefixes else element.tag).lower()


def _article(entry: Element) -> dict[str, Any]:
    """A column that no entry fills is absent, so that a sync leaves what the server has."""
    row: dict[str, Any] = {}
    for column, tags in _SOURCES.items():
        read = _prose if column in ("title", "summary") else _value
        row[column] = next(filter(None, map(read, _children(entry, *tags))), "")
    for video in _children(entry, "media:group"):  # YouTube has its only summary there
        row["summary"] = row["summary"] or next(map(_prose, _children(video, "media:description")), "")
    row["link"] = _link(entry)
    row["id"] = row["id"] or entry.get("rdf:about") or row["link"] or row["title"]
    row["categories"] = [
        name for tag in _children(entry, *_TAGS) if (name := tag.get("term") or _value(tag) or tag.get("label"))
    ]
    row["categories"] += [tag for words in _children(entry, "itunes:keywords") for tag in _value(words).split(",")]
    if any(_value(control) == "yes" for control in _children(entry, "app:control")):
        row["status"] = "draft"
    return {name: cell for name, cell in row.items() if cell or name in ("id", "title", "summary")}


def _children(entry: Element, *tags: str) -> Iterator[Element]:
    return (child for tag in tags for child in entry if child.tag == tag)


def _value(element: Element) -> str:
    """Atom has an author's name in an element of its own."""
    return "".join(next(_children(element, "name"), element).itertext()).strip()


def _prose(element: Element) -> str:
    if len(element):
        try:
            return from_html(f"{element.text or ''}{''.join(tostring(child, 'unicode') for child in element)}")
        except RecursionError:
            return " ".join(" ".join(element.itertext()).split())
    text, kind = element.text or "", element.get("type", "")
    is_html = "html" in kind or element.tag in ("description", "content:encoded")
    return " ".join((from_html(text) if is_html else text if kind else plain_text(text)).split())


def _link(entry: Element) -> str:
    links = (
        link.get("href") or _value(link)
        for link in _children(entry, "link")
        if link.get("rel", "alternate") == "alternate"
    )
    permanent = (_value(guid) for guid in _children(entry, "guid", "id") if guid.get("isPermaLink") != "false")
    return next(filter(None, links), "") or next((each for each in permanent if each.startswith("http")), "")
