"""The questions for `Partition.read`, which a recommender answers beside any write."""

import math
from contextlib import suppress
from typing import Any

from pyrec.core.hosting import ItemFacts
from pyrec.recommender import Id, Recommender
from pyrec.serve.cluster.partition import Drawn, Options
from pyrec.tables.tags import tags_in

Body = dict[str, Any]  # a part of a reply
LISTED_AT_ONCE = 1000


def slate(recommender: Recommender, user: Id, options: Options, draws: bool) -> Drawn:
    return recommender.sample(user, **options) if draws else (recommender.recommend(user, **options), None)


def slates(recommender: Recommender, users: list[Id], options: Options, threads: int | None) -> list[list[Id]]:
    rows = recommender.recommend_many(users, threads=threads, **options).tolist()
    return [row[: row.index(-1)] if row and row[-1] == -1 else row for row in rows]


def most_read_box(recommender: Recommender, user: Id, options: Options) -> list[Id]:
    """Where too few items have been read, the feed fills it up, so that neither arm has the longer slates."""
    k = options.get("k", recommender.slate_size)
    items = recommender.trending(**{**options, "k": k, "user": user})
    if len(items) == k:
        return items
    pins = options.get("pins") or {}
    places = (place for place in range(k) if place not in pins)
    read = (item for item in items if item not in pins.values())
    return recommender.recommend(user, **{**options, "pins": {**dict(zip(places, read, strict=False)), **pins}})


def mixed_slates(recommender: Recommender, users: list[tuple[Id, bool]], options: Options, draws: bool) -> list[Drawn]:
    """Each user comes with whether they are held out."""

    def box(user: Id) -> Drawn:
        items = most_read_box(recommender, user, options)
        return items, [1.0] * len(items) if draws else None

    return [box(user) if is_held_out else slate(recommender, user, options, draws) for user, is_held_out in users]


def look_up(recommender: Recommender, kind: str, subject: list[Any], options: Options) -> list[tuple[Id, float]]:
    """`kind` is rank, similar, search or trending."""
    return getattr(recommender, kind)(*subject, with_scores=True, **options)


def details(
    recommender: Recommender, users: list[Id], lists: list[list[Id]], wanted: list[str], options: Options
) -> list[Body]:
    """For each list, the wanted ones of its items' scores, tags and times. What has just been removed has none."""
    found = []
    for user, items in zip(users, lists, strict=True):
        facts = [own or ItemFacts([], None, 0) for own in recommender.hosting.item_facts(items)]
        columns: Body = {"tags": [own.tags for own in facts], "times": [own.time for own in facts]}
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
    found = [recommender.get_item(item) for item in ids if item not in skipped]
    for item in () if with_vectors else found:
        del item["vector"]
    return {"items": found, "unknown": unknown} if skip_unknown else {"items": found}


def item_page(recommender: Recommender, start: int) -> Body:
    ids, following = recommender.hosting.item_page(start, LISTED_AT_ONCE)
    listed = [
        {"item_id": item, "tags": own.tags, "time": own.time, "fingerprint": _hexadecimal(own.fingerprint)}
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


def _hexadecimal(fingerprint: int) -> str | None:
    return f"{fingerprint:016x}" if fingerprint else None


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None
