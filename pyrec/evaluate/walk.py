"""Take policies through a log: each picks a slate, and only then learns what the logged one drew."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from tqdm import tqdm

from pyrec.evaluate.items import Items
from pyrec.evaluate.policies import Policy, Shadow
from pyrec.evaluate.slates import EMPTY, Picks, Slates
from pyrec.tables.schemas.chances import ChanceLog


def walk(
    shadow: Shadow, policies: Sequence[Policy], log: ChanceLog, slates: Slates, items: Items, *, progress: bool
) -> dict[str, Picks]:
    """Also fills in the scores of `slates`. `shadow` must be behind one of the policies, which teaches it."""
    arrivals, known, shape = items.arrivals(slates, log.times), len(items.catalogue.ids), slates.items.shape
    picks = {policy.name: Picks(np.full(shape, EMPTY), np.zeros(shape)) for policy in policies}
    scored, published = [Picks(slates.items, slates.scores), *picks.values()], set[int]()

    def publish(stage: int) -> None:
        if articles := arrivals.get(stage):
            published.update(map(items.number, articles.ids))
            for policy in policies:
                policy.publish(articles)

    for row, showing in enumerate(tqdm(log.showings, desc="Evaluating", unit="slate", disable=not progress)):
        user, now = log.users[row], None if log.times is None else log.times[row]
        user = f"visitor {row}" if user is None else user
        publish(2 * row)
        for policy in policies:
            slate = policy.recommend(user, len(showing.items) if log.conditional else shape[1], now)
            picks[policy.name].items[row, : len(slate)] = [items.number(item) for item in slate]
        numbers = [each.items[row].tolist() for each in scored]
        asked = list(published.intersection(chain.from_iterable(numbers)))
        scores = dict(zip(asked, shadow.score(user, [items.ids[number] for number in asked], now), strict=True))
        for each, members in zip(scored, numbers, strict=True):
            each.scores[row] = [scores.get(number, np.nan) for number in members]
        publish(2 * row + 1)
        shown, clicked = (
            [items.ids[number] for item in part if (number := items.numbers[item]) < known]
            for part in (showing.items, showing.clicked)
        )
        for policy in policies if shown and not log.unseen[row] else ():
            policy.update(user, list(shown), list(clicked) if len(clicked) > 1 else next(iter(clicked), None), now=now)
    return picks
