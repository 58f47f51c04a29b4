"""The words by which logs say what kind of feedback a row is."""

import re
from decimal import Decimal
from enum import IntEnum
from typing import Any

from pyrec.tables.table import is_missing


class Kind(IntEnum):
    CLICK = 0
    SHOWN = 1
    DISLIKE = 2
    OTHER = 3  # it is left out
    # These are settled by the rest of their column.
    VIEW = 4
    APPROVAL = 5


WORDS = {
    Kind.CLICK: (
        "click tap open read pageview select selectitem selectcontent viewitem viewcontent detail detailview pv "
        "watch play listen visit"
    ),
    Kind.SHOWN: (
        "impression imp shown show display exposure expose inview served seen skip ignore miss noclick nonclick "
        "notclicked unclicked notread unread viewitemlist listview"
    ),
    Kind.DISLIKE: (
        "dislike downvote thumbsdown thumbdown hide hidden notinterested hate showless lesslikethis dismiss block"
    ),
    Kind.VIEW: "view",
    Kind.APPROVAL: (
        "like love star upvote thumbsup thumbup fav favorite favourite bookmark save share comment commentcreated "
        "rate rating cart addtocart added wishlist addtowishlist checkout begincheckout buy order ordercompleted "
        "purchase transaction"
    ),
    Kind.OTHER: (
        "scroll scrolldepth hover follow unfollow unlike unbookmark unsave removefromcart removed search login "
        "logout signup subscribe sessionstart sessionend firstvisit userengagement heartbeat ping pageleave "
        "identify close exit pause print"
    ),
}
# These say that a column of any name is feedback. The others, such as search and watch, may be anything.
TELLING = (
    *("click", "read", "pageview", "view", "like", "thumbsup", "addtocart", "purchase"),
    *("impression", "skip", "notclicked", "dislike", "downvote", "thumbsdown", "notinterested"),
)
# A column of these alone may be about anything, so they count only where its name or a flag says that it is feedback.
FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "positive", "up"), Kind.CLICK),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "negative"), Kind.SHOWN),
    # As spreadsheets in other languages save TRUE and FALSE.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sand", "sant"), Kind.CLICK),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar", "falsk", "falskt"), Kind.SHOWN),
    "down": Kind.DISLIKE,
}

KINDS = {word: kind for kind, words in WORDS.items() for word in words.split()}
_NOUNS = re.compile(r"articles?|items?|products?|content|story|post|news|page|video|recommendations?|recs?|event|user")
_ENDING = re.compile(r"(?<=(.))\1ed$|ed$|d$|s$")


def word_of(cell: Any) -> str:
    """So that True and "true" are one, as are 1.0 and "1", and "Page View" and "page_view"."""
    text = "" if is_missing(cell) else str(float(cell) if isinstance(cell, Decimal) else cell).strip()
    return re.sub(r"[.,]0+$", "", text) if re.fullmatch(r"-?[\d.,]+", text) else re.sub(r"[\s_$:.-]+", "", text.lower())


def is_true(cell: Any) -> bool:
    return FLAGS.get(word_of(cell)) is Kind.CLICK


def usual_word(cell: Any) -> str:
    """The one of `WORDS` behind a value such as "clicks", "thumbs_down" or "Article Viewed", or else empty."""
    word = word_of(cell) if isinstance(cell, str) and len(cell) <= 40 else ""
    stems = (word, _NOUNS.sub("", word))
    return next(
        (form for stem in stems for form in (stem, _ENDING.sub("", stem), stem.removesuffix("d")) if form in KINDS), ""
    )


def kind_of(cell: Any) -> Kind | None:
    return KINDS.get(usual_word(cell))


def manual() -> str:
    meanings = {
        Kind.CLICK: "A click",
        Kind.SHOWN: "An item that was shown",
        Kind.DISLIKE: "A dislike",
        Kind.VIEW: "A click, unless the column also has clicks. Then the reader stops and asks.",
        Kind.APPROVAL: "A click if the column has no clicks or views, and otherwise left out",
        Kind.OTHER: "Left out",
    }
    rows = (
        f"| {', '.join(f'`{word}`' for word in WORDS[kind].split())} | {meaning} |\n"
        for kind, meaning in meanings.items()
    )
    return "| Values | Read as |\n|---|---|\n" + "".join(rows)
