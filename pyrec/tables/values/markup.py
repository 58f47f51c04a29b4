"""The words of a text that may be HTML."""

import html
import re
from html.entities import html5
from html.parser import HTMLParser

_INLINE = ("a", "abbr", "b", "code", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u")
_BLOCKS = ("p", "div", "h[1-6]", "li", "ul", "ol", "blockquote", "figure", "table", "section", "article", "pre", "body")
_NOT_PROSE = ("script", "style", "figcaption")
# An opening tag alone is no sign, since a text may speak of <div> or of List<B>.
_MARKUP = re.compile(
    rf"</({'|'.join(_INLINE + _BLOCKS)})>|\S\s*<br ?/?>|^\s*<p[ >]|<img [^<>]*src=[\"']|<!-- wp:|\[/caption]", re.I
)
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)")
_SHORTCODE = re.compile(r"\[(caption|embed)\b[^][]*][^[]*\[/\1]|\[(gallery|audio|video) [^][]*=[^][]*]")  # WordPress's


def plain_text(text: str) -> str:
    """Text that is not HTML stays as it is, but for entities such as &amp;. A scraped feed's HTML may be escaped."""
    if "<" in text and _MARKUP.search(text):
        return from_html(text)
    plain = without_entities(text)
    return from_html(plain) if plain != text and _MARKUP.search(plain) else plain


def without_entities(text: str) -> str:
    """Only those with their semicolon, so that the address ?a=1&copy=2 is left alone."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def from_html(text: str) -> str:
    reader = _TextReader()
    reader.feed(
        _SHORTCODE.sub(" ", text).replace("<![", "<!-[")
    )  # HTMLParser fails on marked sections that it does not know
    reader.close()
    return " ".join("".join(reader.pieces).split())


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]).replace("\xa0", " ") if entity[1][0] == "#" or entity[1] in html5 else entity[0]


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._skipped_until: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.pieces += " " * (tag not in _INLINE)
        if tag in _NOT_PROSE and self._skipped_until is None:
            self._skipped_until = tag

    def handle_endtag(self, tag: str) -> None:
        self.pieces += " " * (tag not in _INLINE)
        if tag in (self._skipped_until, "figure"):
            self._skipped_until = None

    def handle_data(self, data: str) -> None:
        if self._skipped_until is None:
            self.pieces.append(data)
