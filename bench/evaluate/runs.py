"""Log a simulated site with `sample`, and note what other policies would truly have got on the same visits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrec.evaluate.estimators import Estimate, estimate, observed
from pyrec.evaluate.slates import EMPTY, Picks, Slates
from pyrec.sim.news_policies import MostRead, PyrecPolicy
from pyrec.sim.news_site import NewsSite
from pyrec.sim.news_world import HOUR, NewsWorld

LOGGING = "logging policy"


@dataclass(frozen=True, eq=False)
class Run:
    records: list[dict[str, Any]]  # as the service logs them
    articles: dict[str, Any]  # the catalogue, as `evaluate` takes it
    picks: dict[str, Picks]  # the logging policy's too
    oracle_rates: dict[str, float]

    def estimates(self) -> dict[str, Estimate]:
        """As `evaluate` makes them, without a second pass of the policies through the log."""
        items, scores = self.picks[LOGGING]
        clicked = np.array([next(iter(record["clicked"]), EMPTY) for record in self.records])
        readers = np.unique([record["user_id"] for record in self.records], return_inverse=True)[1]
        chances = np.array([record["chances"] for record in self.records], float)
        slates = Slates(items, chances, (items == clicked[:, None]).astype(float), scores, readers, conditional=True)
        return {
            name: observed(slates) if name == LOGGING else estimate(slates, picks) for name, picks in self.picks.items()
        }


def logged_run(world: NewsWorld, seed: int, exploration: float | None = None) -> Run:
    """The oracle only scores the policies' slates. They learn from the log alone."""
    site, k = NewsSite(world, seed), world.slate_size
    logger, shadow, box = PyrecPolicy(k, seed + 1), PyrecPolicy(k), MostRead(HOUR / 6, newest=0)
    records, published = [], []
    picks: dict[str, list[list[int]]] = {}
    scores: dict[str, list[list[float]]] = {}
    truths: dict[str, float] = {}
    while not site.finished:
        if (articles := site.new_articles()).ids:
            published.append(articles)
            for policy in logger, shadow, box:
                policy.publish(articles)
            if exploration is not None:
                logger.recommender.exploration = exploration
        reader, now = site.reader, site.now
        own = shadow.recommend(reader, k, now)
        slate, chances = logger.recommender.sample(reader, now=now)
        targets = {
            "pyrec": own,
            "most read": shadow.recommender.trending(k, now=now, user=reader),
            "most read in 10 minutes": box.recommend(reader, k, now),
            "pyrec's first two": own[:2],
            "pyrec, reversed": own[::-1],
            "pyrec's runners-up": logger.recommend(reader, k + 3, now)[3:],
            LOGGING: slate,
        }
        for name, target in targets.items():
            truths[name] = truths.get(name, 0.0) + sum(site.oracle_click_chances(target))
            gap = k - len(target)
            picks.setdefault(name, []).append(target + [EMPTY] * gap)
            scores.setdefault(name, []).append(shadow.recommender.score(reader, target, now=now).tolist() + [0] * gap)
        clicked = site.respond(slate)
        for policy in logger, shadow, box:
            policy.update(reader, slate, clicked, now)
        clicks = [] if clicked is None else [clicked]
        records.append({"time": now, "user_id": reader, "slate": slate, "chances": list(chances), "clicked": clicks})
    _, vectors, tags, times = (np.concatenate(part) for part in zip(*published, strict=True))
    return Run(
        records,
        {"vectors": vectors, "tags": tags.tolist(), "times": times},
        {name: Picks(np.array(rows), np.array(scores[name])) for name, rows in picks.items()},
        {name: total / len(records) for name, total in truths.items()},
    )
