"""What the dashboard asks of a partition, through `Partition.read`. None of it is counted, logged or learned from."""

from contextlib import suppress
from typing import NamedTuple

from pyrec.recommender import Id, Recommender
from pyrec.serve.cluster import reads

TRENDING, LONGEST_SLATE = 10, 50  # items


class Listed(NamedTuple):
    item: Id
    tags: list[str]
    score: float
    terms: dict[str, float]


def trending(recommender: Recommender, now: float) -> list[Listed]:
    found = reads.look_up(recommender, "trending", [], {"k": TRENDING, "now": now})
    tags = _tags(recommender, [item for item, _ in found])
    return [Listed(item, own, clicks, {}) for (item, clicks), own in zip(found, tags, strict=True)]


def knows(recommender: Recommender, user: Id) -> bool:
    return recommender.has_user(user)


def explained_slate(recommender: Recommender, user: Id, is_held_out: bool, now: float) -> list[Listed]:
    options = {"k": min(recommender.slate_size, LONGEST_SLATE), "now": now}
    [(items, _)] = reads.mixed_slates(recommender, [(user, is_held_out)], options, False)
    listed = []
    for item, tags in zip(items, _tags(recommender, items), strict=True):
        with suppress(ValueError):  # it has just been removed
            terms = reads.explanation(recommender, user, item, options)["terms"]
            listed.append(Listed(item, tags, sum(terms.values()), terms))
    return listed


def _tags(recommender: Recommender, items: list[Id]) -> list[list[str]]:
    return [facts.tags if facts else [] for facts in recommender.hosting.item_facts(items)]
