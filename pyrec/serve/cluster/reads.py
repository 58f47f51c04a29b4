"""The questions for `Partition.read`, which a recommender answers beside any write."""

import math
from contextlib import suppress
from typing import Any

from pyrec.base.ids import Id
from pyrec.core.hosting import ItemFacts
from pyrec.recommender import Recommender
from pyrec.serve.cluster.partition import Drawn, Options
from pyrec.serve.messages import NOBODY, Surface
from pyrec.tables.values.tags import tags_in

Body = dict[str, Any]  # a part of a reply
LISTED_AT_ONCE = 1000


def slate(recommender: Recommender, user: Id, options: Options, draws: bool) -> Drawn:
    return recommender.sample(user, **options) if draws else (recommender.recommend(user, **options), None)


def slates(recommender: Recommender, users: list[Id], options: Options, threads: int | None) -> list[list[Id]]:
    rows = recommender.recommend_many(users, threads=threads, **options).tolist()
    return [row[: row.index(-1)] if row and row[-1] == -1 else row for row in rows]


def most_read(recommender: Recommender, user: Id | None, options: Options) -> list[tuple[Id, float]]:
    """With their clicks. Where too few items have been read, the feed fills the list up."""
    k = options.get("k", recommender.slate_size)
    found = recommender.trending(**{**options, "k": k, "user": user}, with_scores=True)
    if len(found) == k:
        return found
    pins, clicks = options.get("pins") or {}, dict(found)
    places = (place for place in range(k) if place not in pins)
    read = (item for item in clicks if item not in pins.values())
    pinned = {**options, "pins": {**dict(zip(places, read, strict=False)), **pins}}
    return [(item, clicks.get(item, 0)) for item in recommender.recommend(NOBODY if user is None else user, **pinned)]


def mixed_slates(recommender: Recommender, users: list[tuple[Id, bool]], options: Options, draws: bool) -> list[Drawn]:
    """Each user comes with whether they are held out."""

    def box(user: Id) -> Drawn:
        items = [item for item, _ in most_read(recommender, user, options)]
        return items, [1.0] * len(items) if draws else None

    return [box(user) if is_held_out else slate(recommender, user, options, draws) for user, is_held_out in users]


def look_up(
    recommender: Recommender, kind: Surface, user: Id | None, subject: Any, options: Options
) -> list[tuple[Id, float]]:
    if kind == "trending":
        return most_read(recommender, user, options)
    if kind == "rank" and user is not None:
        return recommender.rank(user, subject, with_scores=True, **options)
    return getattr(recommender, kind)(subject, user=user, with_scores=True, **options)


def audience(recommender: Recommender, item: Id, k: int, now: float) -> list[tuple[Id, float]]:
    return recommender.audience(item, k, now, with_scores=True)


def because(recommender: Recommender, user: Id | None, item: Id) -> Id | None:
    with suppress(ValueError):  # the item has just been removed
        return None if user is None else next(iter(recommender.because(user, item)), None)
    return None


def details(
    recommender: Recommender, users: list[Id], lists: list[list[Id]], wanted: list[str], options: Options
) -> list[Body]:
    """For each list, the wanted facts of its items. What has just been removed has none."""
    found = []
    for user, items in zip(users, lists, strict=True):
        facts = recommender.hosting.facts_or_blanks(items)
        columns: Body = {"tags": [own.tags for own in facts], "times": [own.time for own in facts]}
        columns |= {"titles": [own.title or None for own in facts], "links": [own.link or None for own in facts]}
        if "because" in wanted:
            columns["because"] = [because(recommender, user, item) for item in items]
        if "scores" in wanted:
            columns["scores"] = [None] * len(items)
            with suppress(ValueError):
                scores = recommender.score(user, items, options["now"], context=options.get("context"))
                columns["scores"] = list(map(_finite, scores.tolist()))
        found.append({name: column for name, column in columns.items() if name in wanted})
    return found


def explanation(recommender: Recommender, user: Id, item: Id, options: Options) -> Body:
    terms = recommender.explain(user, item, options["now"], context=options.get("context"))
    is_barred = terms.pop("barred", None) is not None
    return {"score": None if is_barred else sum(terms.values()), "terms": terms, "barred": is_barred}


def unknown_items(recommender: Recommender, ids: list[Id]) -> list[Id]:
    return recommender.hosting.unknown_items(ids)


def items(recommender: Recommender, ids: list[Id], skip_unknown: bool, with_vectors: bool) -> Body:
    unknown = unknown_items(recommender, ids) if skip_unknown else []
    skipped = set(unknown)
    ids = [item for item in ids if item not in skipped]
    found = list(map(recommender.get_item, ids))
    for item, facts in zip(found, recommender.hosting.facts_or_blanks(ids), strict=True):
        item.update(_caption(facts))
        if not with_vectors:
            del item["vector"]
    return {"items": found, "unknown": unknown} if skip_unknown else {"items": found}


def item_page(recommender: Recommender, start: int) -> Body:
    ids, following = recommender.hosting.item_page(start, LISTED_AT_ONCE)
    listed = [
        {"item_id": item, "tags": own.tags, "time": own.time, "fingerprint": _hexadecimal(own.fingerprint)}
        | _caption(own)
        for item, own in zip(ids, recommender.hosting.item_facts(ids), strict=True)
        if own
    ]
    return {"items": listed, "next": following}


def are_erased(recommender: Recommender, users: list[Id]) -> list[bool]:
    return list(map(recommender.hosting.is_erased, users))


def idle_users(recommender: Recommender, before: float, visitors_before: float) -> list[Id]:
    return recommender.hosting.idle_users(before, visitors_before)


def has_items_before(recommender: Recommender, time: float) -> bool:
    return bool(recommender.hosting.items_before(time))


def has_times(recommender: Recommender) -> bool:
    return recommender.hosting.has_times()


def unknown_tags(recommender: Recommender, tags: list[str]) -> list[str]:
    """A filter holds "a|b" both whole and in parts, and it is enough that items have it in one of those forms."""
    if not (unknown := recommender.hosting.unknown_tags(tags)):
        return []
    spare = set()
    for tag in tags:
        with suppress(ValueError):
            if (parts := tags_in(tag)) and parts != [tag] and {*parts} <= {*tags}:
                spare.update([tag] if tag in unknown else parts)
    return [tag for tag in unknown if tag not in spare]


def _caption(facts: ItemFacts) -> Body:
    return {name: text for name, text in (("title", facts.title), ("link", facts.link)) if text}


def _hexadecimal(fingerprint: int) -> str | None:
    return f"{fingerprint:016x}" if fingerprint else None


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None
