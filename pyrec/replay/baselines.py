"""Tune the baselines. They choose their variant with hindsight, which favours them."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from tqdm import tqdm

from pyrec.replay import mean
from pyrec.replay.clicks import Mask
from pyrec.replay.metrics import Metrics, Outcomes
from pyrec.replay.popularity import HALF_LIVES, TIMED_HALF_LIVES, Popularity
from pyrec.replay.timeline import Timeline

TUNING_CLICKS = 5000  # the mean of clicks scans the catalogue for each, so it is tuned on a sample
# Pairs are rarer than clicks, so they may need a longer memory.
_CO_READING_MEMORIES, _CO_READING_STRENGTHS = (1, 4, 16), (0.003, 0.03, 0.3)


def tuned_baselines(timeline: Timeline, scored: Mask, k: int, *, progress: bool) -> dict[str, Metrics]:
    if progress:
        tqdm.write("Tuning the baselines. The first run also compiles them, which can take half a minute.", sys.stderr)
    repeats = (False, True) if timeline.may_repeat else (False,)
    counters = [Popularity(*variant) for variant in product(HALF_LIVES, repeats)]
    if timeline.event_times is not None:
        counters += [Popularity(*variant, timed=True) for variant in product(TIMED_HALF_LIVES, repeats)]
    counter, popularity = best_counter(counters, timeline, scored, k, progress=progress)
    baselines = {
        "recent popularity": popularity,
        "co-reading": best_counter(co_readers(counter), timeline, scored, k, progress=progress)[1],
    }
    if timeline.vectors is not None:
        baselines["mean of clicks"] = _best_mean(timeline, timeline.vectors, scored, k, counter, progress)
    return baselines


def co_readers(counter: Popularity) -> list[Popularity]:
    variants = product(_CO_READING_MEMORIES, _CO_READING_STRENGTHS)
    return list(dict.fromkeys(replace(counter, half_life=counter.half_life * n, co_reading=s) for n, s in variants))


def best_counter(
    counters: Sequence[Popularity], timeline: Timeline, scored: Mask, k: int, *, progress: bool = False
) -> tuple[Popularity, Metrics]:
    """By NDCG. Ranking a slate is another task, so its figures are the best of any variant."""
    clicks, n_items = timeline.clicks, len(timeline.ids)
    figures = {
        counter: counter.predict(clicks, scored, n_items, k).metrics(clicks.events, scored, str(counter))
        for counter in _bar(counters, "the baselines", progress)
    }
    best = max(figures, key=lambda counter: figures[counter].ndcg)
    in_slate = max(figures.values(), key=lambda metrics: metrics.auc or 0)
    return best, replace(figures[best], auc=in_slate.auc, slate_mrr=in_slate.slate_mrr)


def _best_mean(
    timeline: Timeline, vectors: mean.Floats, scored: Mask, k: int, fallback: Popularity, progress: bool
) -> Metrics:
    clicks, n_items = timeline.clicks, len(timeline.ids)
    repeats = (False, True) if timeline.may_repeat else (False,)
    means = [mean.MeanOfClicks(*variant) for variant in product(mean.HALF_LIVES, (False, True), repeats)]
    sample = np.zeros_like(scored)
    sample[np.random.default_rng(0).permutation(np.flatnonzero(scored))[:TUNING_CLICKS]] = True

    def metrics(variant: mean.MeanOfClicks, chosen: Mask, outcomes: Outcomes) -> Metrics:
        variant.predict(clicks, chosen, vectors, k, outcomes, timeline.arrivals)
        return outcomes.metrics(clicks.events, chosen, str(variant))

    best = max(
        _bar(means, "the mean of clicks", progress),
        key=lambda variant: metrics(variant, sample, Outcomes.blank(clicks, n_items)).ndcg,
    )
    # A user with no clicks has no mean, and gets what is popular.
    first_events = clicks.events[np.unique(clicks.users, return_index=True)[1]]
    first = clicks.events == first_events[clicks.users]
    return metrics(best, scored, fallback.predict(clicks, scored & first, n_items, k))


def _bar(variants: Sequence, name: str, progress: bool) -> tqdm:
    return tqdm(variants, desc=f"Tuning {name}", unit="variant", disable=not progress, leave=False)
