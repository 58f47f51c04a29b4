"""What the dashboard asks of a partition, through `Partition.read`. None of it is counted, logged or learned from."""

from collections import Counter
from contextlib import suppress
from statistics import mean, median
from typing import NamedTuple

from pyrec.base.ids import Id
from pyrec.core.hosting import ItemFacts
from pyrec.recommender import Recommender
from pyrec.serve.cluster import reads

TRENDING, LONGEST_SLATE, LATEST_READ, FAVOURITES, MOST_PLACES = 10, 50, 5, 10, 20  # items
_DAY = 86400
_MUCH_READ = 3  # faded clicks


class Article(NamedTuple):
    id: Id
    facts: ItemFacts


class Explained(NamedTuple):
    article: Article
    terms: dict[str, float]
    reasons: list[str]  # the strongest first, by the names that the page has words for
    like: Article | None  # one that the reader has read


class Preview(NamedTuple):
    slate: list[Explained]
    latest: list[Article]


class Health(NamedTuple):
    slates: int
    median_age: float | None
    fresh_share: float | None  # of the places with a dated item: those where it is under a day old
    articles: int
    favourites_share: float  # of all places: those that the most shown items take
    tags_in_a_slate: float
    attention: list[float]


def trending(recommender: Recommender, now: float) -> list[tuple[Article, float]]:
    found = dict(recommender.trending(TRENDING, now, with_scores=True))
    return [(article, found[article.id]) for article in _articles(recommender, list(found))]


def knows(recommender: Recommender, user: Id) -> bool:
    return recommender.has_user(user)


def preview(recommender: Recommender, user: Id, is_held_out: bool, now: float) -> Preview:
    options = {"k": min(recommender.slate_size, LONGEST_SLATE), "now": now}
    [(items, _)] = reads.mixed_slates(recommender, [(user, is_held_out)], options, False)
    clicks, slate = dict(recommender.trending(LONGEST_SLATE, now, user=user, with_scores=True)), []
    for article in _articles(recommender, items):
        with suppress(ValueError):  # it has just been removed
            terms = reads.explanation(recommender, user, article.id, options)["terms"]
            like = next(iter(_articles(recommender, recommender.because(user, article.id))), None)
            is_fresh = article.facts.time is not None and now - article.facts.time < _DAY
            reasons = _reasons(terms, like is not None, clicks.get(article.id, 0) >= _MUCH_READ, is_fresh)
            slate.append(Explained(article, terms, ["box"] if is_held_out and article.id in clicks else reasons, like))
    latest = list(dict.fromkeys(recommender.hosting.latest_clicks(user)))
    return Preview(slate, _articles(recommender, latest[:LATEST_READ]))


def _reasons(terms: dict[str, float], has_like: bool, is_much_read: bool, is_fresh: bool) -> list[str]:
    """Only what is true of the item is a reason, and its terms say which counted most."""
    liking, popularity = terms["taste"] + terms["co_reading"], terms["trend"] + terms["appeal"]
    weights = {
        "like": liking if has_like and liking > 0 else None,
        "much_read": max(popularity, 0) if is_much_read else None,
        "appeal": terms["appeal"] if terms["appeal"] > 0.1 and not is_much_read else None,
        "tag": terms["tag"] if terms["tag"] > 0.1 else None,
        "fresh": max(terms["freshness"], 0) if is_fresh else None,
    }
    found = {name: weight for name, weight in weights.items() if weight is not None}
    return sorted(found, key=found.__getitem__, reverse=True)[:2] or ["trial"]


def health(recommender: Recommender, slates: list[tuple[float, list[Id]]]) -> Health | None:
    """Of the first places of some slates, each with its time."""
    slates = [(time, items[:MOST_PLACES]) for time, items in slates if items]
    if not (showings := Counter(item for _, items in slates for item in items)):
        return None
    facts = {article.id: article.facts for article in _articles(recommender, list(showings))}
    ages = [time - own for time, items in slates for item in items if (own := facts[item].time) is not None]
    return Health(
        len(slates),
        median(ages) if ages else None,
        mean(age < _DAY for age in ages) if ages else None,
        len(showings),
        sum(count for _, count in showings.most_common(FAVOURITES)) / showings.total(),
        mean(len({tag for item in items for tag in facts[item].tags}) for _, items in slates),
        recommender.hosting.feed_attention(max(len(items) for _, items in slates)),
    )


def _articles(recommender: Recommender, items: list[Id]) -> list[Article]:
    return list(map(Article, items, recommender.hosting.facts_or_blanks(items)))
