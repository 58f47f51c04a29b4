"""Tune the baselines. They choose their variant with hindsight, which favours them."""

from itertools import product

import numpy as np
from tqdm import tqdm

from pyrec.replay import mean, popularity
from pyrec.replay.clicks import Clicks, Mask
from pyrec.replay.metrics import Metrics, Outcomes

TUNING_CLICKS = 5000  # the mean of clicks scans the catalogue for each, so it is tuned on a sample


def tuned_baselines(
    clicks: Clicks, scored: Mask, vectors: mean.Floats, k: int, *, may_repeat: bool, progress: bool
) -> dict[str, Metrics]:
    n_items, repeats = len(vectors), (False, True) if may_repeat else (False,)
    counters = [popularity.Popularity(*variant) for variant in product(popularity.HALF_LIVES, repeats)]
    means = [mean.MeanOfClicks(*variant) for variant in product(mean.HALF_LIVES, (False, True), repeats)]

    def bar(variants: list, name: str) -> tqdm:
        return tqdm(variants, desc=f"Tuning {name}", unit="variant", disable=not progress, leave=False)

    figures = {
        counter: counter.predict(clicks, scored, n_items, k).metrics(scored, str(counter))
        for counter in bar(counters, "popularity")
    }
    best_counter = max(figures, key=lambda counter: figures[counter].ndcg)

    candidates, sample = np.flatnonzero(scored), np.zeros_like(scored)
    sample[np.random.default_rng(0).permutation(candidates)[:TUNING_CLICKS]] = True

    def merit(variant: mean.MeanOfClicks) -> float:
        return variant.predict(clicks, sample, vectors, k, Outcomes.blank(clicks, n_items)).metrics(sample).ndcg

    best_mean = max(bar(means, "the mean of clicks"), key=merit)
    # A user with no clicks has no mean, and gets what is popular.
    first = np.zeros_like(scored)
    first[np.unique(clicks.users, return_index=True)[1]] = True
    outcomes = best_mean.predict(clicks, scored, vectors, k, best_counter.predict(clicks, scored & first, n_items, k))
    return {"recent popularity": figures[best_counter], "mean of clicks": outcomes.metrics(scored, str(best_mean))}
