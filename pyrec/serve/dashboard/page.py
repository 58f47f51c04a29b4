"""The document around the panels, and the headers that keep all else out of it."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from pyrec.serve.cluster.partition import Status
from pyrec.serve.dashboard.clicks import moment
from pyrec.serve.dashboard.markup import Markup, join, note, tag
from pyrec.serve.dashboard.query import SPANS, Query

_STYLE = Markup(files("pyrec.serve.dashboard").joinpath("style.css").read_text("utf-8"))
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
HEADERS = "".join(f"{name}: {value}\r\n" for name, value in _HEADERS.items()).encode()
_TITLES = {
    "result": "Holdout",
    "clicks": "Click rate",
    "trending": "Trending",
    "latency": "Latency",
    "slate": "A reader's slate",
}


def document(statuses: list[Status | None], now: float, **panels: Markup) -> str:
    head = join(
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "", "pyrec dashboard"),
        tag("link", rel="icon", href="data:,"),  # or the browser asks for one
        tag("style", "", _STYLE),
    )
    header = tag("header", "", tag("h1", "", "pyrec"), _health(statuses), note(f"{moment(now)} UTC"))
    sections = (tag("section", "", tag("h2", "", title), panels[name], id=name) for name, title in _TITLES.items())
    body = tag("body", "", header, tag("main", "", *sections))
    return "<!doctype html>" + tag("html", "", tag("head", "", head), body, lang="en")


def spans(query: Query) -> Markup:
    def link(span: str) -> Markup:
        current = "true" if span == query.span else None
        return tag("a", "", span.title(), href=query._replace(span=span).link(), aria_current=current)

    return tag("nav", "", *map(link, SPANS))


def _health(statuses: list[Status | None]) -> Markup:
    live = [status for status in statuses if status]
    if len(live) < len(statuses):
        return tag("p", "loss", f"Parts of the model that answer: {len(live)} of {len(statuses)}")
    return note(f"{sum(status.users for status in live):,} readers · {live[0].items:,} items")
