"""The columns of articles, users and logs. `python -m pyrec.tables.schemas` prints the manual's tables from them."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from pyrec.dates.parsing import readings
from pyrec.tables.schemas.kinds import FLAGS, word_of
from pyrec.tables.schemas.roles import Role, Schema
from pyrec.tables.values.addresses import is_address
from pyrec.tables.values.nulls import is_no_value, is_zero_date
from pyrec.tables.values.times import EPOCH_SECONDS, is_number

NOT_LIVE = (
    *(
        "draft",
        "auto-draft",
        "pending",
        "in review",
        "needs review",
        "not published",
        "scheduled",
        "future",
        "private",
        "unpublished",
        "unlisted",
        "hidden",
    ),
    *("inactive", "disabled", "archived", "expired", "trash", "deleted", "removed", "inherit"),
)
NOT_ARTICLES = ("variation", "product_variation", "nav_menu_item")


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _are_distinct(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, int | str) and " " not in str(cell) for cell in cells) and len(set(cells)) == len(cells)


def _are_prose(cells: Sequence[Any]) -> bool:
    return 2 * sum(isinstance(cell, str) and " " in cell and not _is_time(cell) for cell in cells[:20]) > len(
        cells[:20]
    )


def _is_time(cell: Any) -> bool:
    if is_number(cell) and any(
        EPOCH_SECONDS[0] * 5 <= float(cell) / 1000**power < EPOCH_SECONDS[1] for power in range(4)
    ):
        return True
    try:
        return isinstance(cell, date) or any(readings(str(cell)))
    except ValueError:  # only its zone is in doubt
        return True


def _are_times(cells: Sequence[Any]) -> bool:
    return all(_is_time(cell) or is_no_value(cell) or is_zero_date(cell) for cell in cells[:20])


def _are_flags(cells: Sequence[Any]) -> bool:
    given = [cell for cell in cells if not is_no_value(cell)]
    return 2 * sum(word_of(cell) in FLAGS for cell in given) > len(given)


def _are_lists(cells: Sequence[Any]) -> bool:
    return any(
        isinstance(cell, list) or re.search(r"\S[|,; ]\s*\S|^\[.*]$", str(cell)) for cell in cells
    ) and not _are_times(cells)


def _are_addresses(cells: Sequence[Any]) -> bool:
    return 2 * sum(map(is_address, cells)) > len(cells)


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(f'`{word}`' for word in words[:-1])} or `{words[-1]}`"


# Articles.
ID = Role(
    "id",
    "--id-column",
    _names("item_id article_id news_id movie_id product_id id post_id content_id story_id handle"),
    "An integer or a string. With no such column, the link, or else the index of a DataFrame or a Parquet file, is "
    "the id.",
    hint=r"^(?!author|user|category|section|parent|site).*(id|sku|key|code|slug|handle|number|asin|isbn)$",
    fits=_are_distinct,
    holds_ids=True,
)
HEADLINE = Role(
    "headline",
    "--text-column",
    _names("headline title name post_title"),
    "Text or HTML.",
    hint="title|head|name",
    fits=_are_prose,
)
DESCRIPTION = Role(
    "description",
    "--text-column",
    _names(
        "short_description description abstract summary text body content genres "
        "content_text excerpt post_content content_html body_html body_(html) html"
    ),
    "Text or HTML. An article's text is its headline, a space and the first of these that it has.",
)
TEXT = Role(
    "text", "--text-column", HEADLINE.names + DESCRIPTION.names, "", "title|head|name|desc|text|body|blurb", _are_prose
)
LINK = Role("link", None, _names("link url permalink canonical_url web_url article_url"), "The article's address.")
# The broadest come first, because the model learns from an item's first few tags.
TAGS = Role(
    "tags",
    "--tag-column",
    _names("category categories section sections subcategory subsection topic topics tags tag"),
    "A list, or text with `\\|`, commas or semicolons between the tags. Every such column is read.",
)
PUBLISHED = Role(
    "time of publication",
    "--item-time-column",
    _names(
        "published_at published published_date published_time publish_date publish_time pub_date publication_date "
        "date_published date_gmt post_date_gmt date post_date datetime created_at timestamp time"
    ),
    "A [date](#times) or seconds since the epoch. An empty cell, a null or a zero date means none.",
    hint="publi|date|time|_at$",
    fits=_are_times,
)
STATUS = Role(
    "status",
    "--status-column",
    _names("status post_status state publish_status publication_status visibility privacy_status"),
    f"An article is left out if this is {_listed(NOT_LIVE)}, or if the column has flags and this one is not true or 1.",
    hint="stat|publi",
    fits=_are_flags,
    doubtful_names=_names("published is_published active is_active visible is_visible enabled"),
)
DRAFT = Role(
    "draft",
    None,
    (),
    "An article is left out if this is true or 1.",
    fits=_are_flags,
    doubtful_names=_names("draft is_draft deleted is_deleted archived is_archived hidden is_hidden private is_private"),
)
TYPE = Role("type", None, _names("post_type type"), f"A row is left out if this is {_listed(NOT_ARTICLES)}.")
ARTICLES = Schema((ID, HEADLINE, DESCRIPTION, LINK, TAGS, PUBLISHED, STATUS, DRAFT, TYPE), needs=(ID, TEXT))

# Users.
OWNER = Role(
    "user",
    "--users-id-column",
    _names("user_id user id reader_id customer_id visitor_id uid session_id session"),
    "An integer or a string.",
    hint="user|reader|member|id$",
    fits=_are_distinct,
    holds_ids=True,
)
READ = Role(
    "history",
    "--users-history-column",
    _names("history clicks item_ids items article_id_fixed article_ids sequence"),
    "A list of items, oldest first.",
    hint="hist|click|item|article|read",
    fits=_are_lists,
)
USERS = Schema((OWNER, READ), needs=(OWNER, READ))

# Logs.
STAND_IN = Role(
    "anonymous reader",
    "--session-column",
    _names(
        "visitor_id anonymous_id user_pseudo_id distinct_id cookie_id domain_userid "
        "session_id session visit_id client_id device_id"
    ),
    "Stands in where the user is empty, or is a word such as `NA`, `null` or `anonymous`.",
    hint="sess|anon|cookie|device|visit|client",
    holds_ids=True,
)
USER = Role(
    "user",
    "--user-column",
    tuple(dict.fromkeys(_names("user_id user reader_id customer_id visitor_id uid") + STAND_IN.names)),
    "An integer or a string.",
    hint="user|reader|visit|member|person|customer|account|sess|who",
    holds_ids=True,
)
ITEM = Role(
    "clicked item",
    "--item-column",
    _names(
        "article_ids_clicked "  # beside it, EB-NeRD's article_id is the page that showed the slate
        "item_id article_id news_id movie_id product_id item article movie product clicked_id clicked_item clicked "
        "click "
        "clicks clicked_ids clicked_items clicked_item_ids clicked_articles item_ids items "
        "click_article_id content_id post_id story_id video_id aid article_id_fixed article_ids"
    ),
    "An id or an address, or a list of them. Beside a slate, an empty cell or -1 means no click.",
    hint="item|article|product|content|story|post|page|doc|sku|track|song|book|object|target|what|url",
    fits=_are_addresses,
    unless_empty=("items",),  # Google Analytics has it in every event, for shops
    doubtful_names=_names("url current_url $current_url page_url page_location page_path page path link"),
    holds_ids=True,
)
TIME = Role(
    "time",
    "--time-column",
    _names(
        "timestamp time datetime event_time created_at ts date impression_time "
        "event_timestamp click_timestamp impression_time_fixed timestamps times"
    ),
    "A number in any unit, or a [date](#times).",
    hint="time|date|_at$|ts$|when",
    fits=_are_times,
)
SLATE = Role(
    "slate",
    "--slate-column",
    _names("slate shown impressions shown_items shown_ids article_ids_inview"),
    "The list of items that were shown. With no clicked item, it may mark its clicks, as in `N1-1 N2-0`.",
    hint="impress|shown|slate|display|inview|expos|recommend|recs",
    fits=_are_lists,
    doubtful_names=_names(
        "impression impression_list impression_items impressed_items items_shown displayed displayed_items "
        "exposed_items recommended recommended_items recommendations"
    ),
)
CLICK_NAMES = _names("clicked click is_click is_clicked has_clicked was_clicked")
COUNT_NAMES = _names("clicks click_count n_clicks num_clicks")
EVENT_NAMES = _names(
    "event_type event event_name action action_type interaction interaction_type feedback_type "
    "behavior behavior_type behaviour behaviour_type"
)
OUTCOME = Role(
    "outcome",
    "--outcome-column",
    (*CLICK_NAMES, *COUNT_NAMES, "label", "labels", "outcome", *EVENT_NAMES),
    "A flag, a count of clicks, or a [kind of feedback](#kinds-of-feedback). A column of such kinds is found under "
    "any name.",
    hint="click|label|outcome|event|action|feedback|type|kind",
)
DISLIKED = Role(
    "dislike",
    None,
    (),
    "True or 1 where the user disliked the item.",
    fits=_are_flags,
    doubtful_names=_names("dislike disliked is_dislike is_disliked is_hate thumbs_down not_interested"),
)
HISTORY = Role("history", None, ("history",), "What the user had clicked before. It is read from their earliest row.")
LOG = Schema((USER, STAND_IN, ITEM, TIME, SLATE, OUTCOME, DISLIKED, HISTORY), needs=(USER, ITEM, TIME), inherits=True)

# Logs with the chance that each item had of being shown.
CONDITIONAL_NAMES = ("chances", "chance")
CHANCE = Role(
    "chance",
    "--chance-column",
    CONDITIONAL_NAMES
    + _names(
        "propensity_score propensity propensities propensity_scores pscore action_prob probability probabilities "
        "prob probs"
    ),
    "A number above 0 and at most 1, or a list with one for each item of the slate.",
    hint="chance|prop|prob",
)
POSITION = Role(
    "position",
    "--position-column",
    _names("position pos rank slot"),
    "The item's place, from 1, or from 0 if any is 0.",
)
SLATE_ID = Role("slate id", None, _names("slate_id impression_id request_id"), "Rows with the same one are a slate.")
CHANCES = Schema((CHANCE, POSITION, SLATE_ID), needs=(CHANCE,))
