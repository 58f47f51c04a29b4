"""HTML and SVG in which every string is escaped, unless it was made here."""

from collections.abc import Iterable
from html import escape


class Markup(str):
    """Escaped already."""


def join(*children: str) -> Markup:
    return Markup("".join(child if isinstance(child, Markup) else escape(child) for child in children))


def tag(element: str, style: str = "", /, *children: str, **attributes: object) -> Markup:
    """`style` is its class. In an attribute's name, an underscore stands for a hyphen."""
    given = {"class": style or None, **attributes}.items()
    listed = "".join(f' {name.replace("_", "-")}="{escape(str(value))}"' for name, value in given if value is not None)
    end = "" if element in ("input", "link", "meta") else f"</{element}>"
    return Markup(f"<{element}{listed}>{join(*children)}{end}")


def note(*text: str) -> Markup:
    return tag("p", "note", *text)


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> Markup:
    head = tag("tr", "", *(tag("th", "", text, scope="col") for text in heads))
    body = (tag("tr", "", *(tag("td", "", cell) for cell in row)) for row in rows)
    return tag("div", "scrolls", tag("table", "", tag("thead", "", head), tag("tbody", "", *body)))
