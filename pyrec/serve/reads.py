"""What a part answers from its recommender without writing. Each may run beside any write."""

import math
from contextlib import suppress
from typing import Any

from pyrec.recommender import Id, Recommender
from pyrec.serve.catalogue import READING_KEYS
from pyrec.tables.tags import tags_in
from pyrec.text.record import KEY

Body = dict[str, Any]
Drawn = tuple[list[Id], list[float] | None]  # a slate, and its chances
LISTED_AT_ONCE = 1000
_EXPIRED_AT_ONCE = 50


def slates(recommender: Recommender, users: list[Id], options: Body, threads: int | None) -> list[list[Id]]:
    rows = recommender.recommend_many(users, threads=threads, **options).tolist()
    return [row[: row.index(-1)] if row and row[-1] == -1 else row for row in rows]


def most_read_box(recommender: Recommender, user: Id, options: Body) -> list[Id]:
    """Where too few items have been read, the feed fills it up, so that neither arm has the longer slates."""
    k = recommender.slate_size if options.get("k") is None else options["k"]
    items = recommender.trending(**{**options, "k": k, "user": user})
    if len(items) == k:
        return items
    pins = options.get("pins") or {}
    places = (place for place in range(k) if place not in pins)
    read = (item for item in items if item not in pins.values())
    return recommender.recommend(user, **{**options, "pins": {**dict(zip(places, read, strict=False)), **pins}})


def mixed_slates(recommender: Recommender, users: list[tuple[Id, bool]], options: Body, draws: bool) -> list[Drawn]:
    """Each user comes with whether they are held out."""

    def slate(user: Id, is_held_out: bool) -> Drawn:
        if draws and not is_held_out:
            return recommender.sample(user, **options)
        items = most_read_box(recommender, user, options) if is_held_out else recommender.recommend(user, **options)
        return items, [1.0] * len(items) if draws else None

    return [slate(*row) for row in users]


def look_up(recommender: Recommender, kind: str, subject: list[Any], options: Body) -> list[tuple[Id, float]]:
    """`kind` is rank, similar, search or trending."""
    return getattr(recommender, kind)(*subject, with_scores=True, **options)


def details(
    recommender: Recommender, users: list[Id], lists: list[list[Id]], wanted: list[str], options: Body
) -> list[Body]:
    """For each list, the wanted ones of its items' scores, tags and times. What has just been removed has none."""
    found = []
    for user, items in zip(users, lists, strict=True):
        facts = [fact or ([], None, 0) for fact in recommender._item_facts(items)]
        columns: Body = {"tags": [fact[0] for fact in facts], "times": [fact[1] for fact in facts]}
        if "scores" in wanted:
            columns["scores"] = [None] * len(items)
            with suppress(ValueError):
                scores = recommender.score(user, items, options["now"], context=options.get("context"))
                columns["scores"] = list(map(_finite, scores.tolist()))
        found.append({name: column for name, column in columns.items() if name in wanted})
    return found


def explanation(recommender: Recommender, user: Id, item: Id, options: Body) -> Body:
    terms = recommender.explain(user, item, options["now"], context=options.get("context"))
    is_barred = terms.pop("barred", None) is not None
    return {"score": None if is_barred else sum(terms.values()), "terms": terms, "barred": is_barred}


def unknown_items(recommender: Recommender, ids: list[Id]) -> list[Id]:
    return recommender._unknown_items(ids, True)


def items(recommender: Recommender, ids: list[Id], skip_unknown: bool, with_vectors: bool) -> Body:
    unknown = unknown_items(recommender, ids) if skip_unknown else []
    skipped = set(unknown)
    found = [recommender.get_item(item) for item in ids if item not in skipped]
    for item in () if with_vectors else found:
        del item["vector"]
    return {"items": found, "unknown": unknown} if skip_unknown else {"items": found}


def item_page(recommender: Recommender, start: int) -> Body:
    ids, extent = recommender._item_page(start, LISTED_AT_ONCE)
    listed = [
        {"item_id": item, "tags": facts[0], "time": facts[1], "fingerprint": f"{facts[2]:016x}" if facts[2] else None}
        for item, facts in zip(ids, recommender._item_facts(ids), strict=True)
        if facts
    ]
    return {"items": listed, "next": start + LISTED_AT_ONCE if start + LISTED_AT_ONCE < extent else None}


def is_erased(recommender: Recommender, user: Id) -> bool:
    return recommender._erasures(user) > 0 and not recommender.has_user(user)


def are_erased(recommender: Recommender, users: list[Id]) -> list[bool]:
    return [is_erased(recommender, user) for user in users]


def encoder_record(recommender: Recommender) -> str | None:
    return recommender.metadata.get(KEY)


def reading(recommender: Recommender) -> Body:
    return {name: recommender.metadata.get(key) for name, key in READING_KEYS.items()}


def has_times(recommender: Recommender) -> bool:
    return recommender._has_times()


def unknown_tags(recommender: Recommender, tags: list[str]) -> list[str]:
    """A filter holds "a|b" both whole and in parts, and it is enough that items have it in one of those forms."""
    if not (unknown := recommender._unknown_tags(tags)):
        return []
    spare = set()
    for tag in tags:
        with suppress(ValueError):
            if (parts := tags_in(tag)) and parts != [tag] and {*parts} <= {*tags}:
                spare.update([tag] if tag in unknown else parts)
    return [tag for tag in unknown if tag not in spare]


def expiry_steps(recommender: Recommender, time: float) -> list[float]:
    """Rising times, each of which has only a few more items before it. The last is `time`, unless none is older."""
    if not (ids := recommender._items_before(time)):
        return []
    facts = recommender._item_facts(ids[_EXPIRED_AT_ONCE::_EXPIRED_AT_ONCE])
    return sorted({time, *(min(fact[1], time) for fact in facts if fact and fact[1] is not None)})


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None
