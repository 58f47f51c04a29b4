"""The panels that list items: what is trending, and a reader's slate."""

import json
from typing import NamedTuple

from pyrec.recommender import Id
from pyrec.serve.dashboard.markup import Markup, join, note, table, tag
from pyrec.serve.dashboard.query import KINDS, Query
from pyrec.serve.dashboard.questions import Listed

_MOST_TAGS = 6


class Preview(NamedTuple):
    user: Id
    is_known: bool
    is_held_out: bool
    is_drawn: bool
    items: list[Listed]


def trending(items: list[Listed]) -> Markup:
    if not items:
        return note("Nothing has been clicked lately.")
    most = max(row.score for row in items)
    rows = ([_item(row), join(f"{row.score:,.1f}", _bar(row.score, 0, most, 120))] for row in items)
    return join(table(["Item", "Clicks"], rows), note("Of the last hour or so: older clicks fade."))


def form(query: Query) -> Markup:
    kinds = (tag("option", "", KINDS[kind], value=kind, selected="" if kind == query.kind else None) for kind in KINDS)
    return tag(
        "form",
        "",
        tag("input", name="reader", value=query.reader, required="", placeholder="Reader id", aria_label="Reader id"),
        tag("select", "", *kinds, name="kind", aria_label="Kind of id"),
        tag("input", type="hidden", name="span", value=query.span),
        tag("button", "", "Show slate"),
        action="#slate",
    )


def slate(preview: Preview | None) -> Markup:
    if preview is None:
        return note("Looking at a slate is not logged, counted or learned from.")
    known = " " if preview.is_known else " is not known, so is treated as new, and "
    gets = "is held out: they get the most read box." if preview.is_held_out else "gets pyrec's feed."
    heading = tag("p", "reader", "Reader ", _id(preview.user), known, gets)
    if not preview.items:
        return join(heading, note("No item is left to show them."))
    names = list(dict.fromkeys(name for row in preview.items for name, term in row.terms.items() if term))
    most = max((abs(term) for row in preview.items for term in row.terms.values()), default=0)

    def term(value: float) -> Markup:
        return join(f"{value:+z.2f}", _bar(value, -most, most, 60))

    rows = (
        [_item(row), tag("b", "", f"{row.score:+.2f}"), *(term(row.terms.get(name, 0)) for name in names)]
        for row in preview.items
    )
    remark = "The terms add up to the score, in logits. Those that are zero throughout are left out."
    if preview.is_held_out:
        remark += " They are pyrec's view of these items: the box is ordered by clicks."
    elif preview.is_drawn:
        remark += " Slates are logged, so those served are drawn at random, and may stray from this one."
    return join(heading, table(["Item", "Score", *names], rows), note(remark))


def _id(given: Id) -> Markup:
    """As in JSON, so that 7 and "7" look different. `bdi` keeps right-to-left text from reordering its neighbours."""
    return tag("bdi", "id", json.dumps(given, ensure_ascii=False))


def _item(row: Listed) -> Markup:
    more = f" +{len(row.tags) - _MOST_TAGS}" if len(row.tags) > _MOST_TAGS else ""
    return tag("div", "item", _id(row.item), *(tag("bdi", "tag", name) for name in row.tags[:_MOST_TAGS]), more)


def _bar(value: float, low: float, high: float, width: int) -> Markup:
    start, end = sorted((edge - low) / (high - low or 1) * width for edge in (0, value))
    shape = tag("rect", "loss" if value < 0 else "pyrec", x=f"{start:.1f}", width=f"{end - start:.1f}", height=10)
    return tag("svg", "bar", shape, width=width, height=10, aria_hidden="true")
