"""What is measured on one log, and in the simulated world."""

import time
from collections.abc import Iterable
from functools import partial

import numpy as np

from bench.helpers.command import progress
from bench.helpers.measure import Record, one_thread
from bench.helpers.terms import ABLATIONS, switch_off
from pyrec.replay.baselines import best_counter, co_readers
from pyrec.replay.clicks import Mask
from pyrec.replay.metrics import Metrics
from pyrec.replay.online import opening_recommender, predict_and_learn, publish
from pyrec.replay.popularity import HOUR, Popularity
from pyrec.replay.timeline import Timeline
from pyrec.sim import NewestFirst, NewsWorld, play_most_read, play_news, play_pyrec

K = 10
HALF_LIFE_HOURS = (0.25, 1, 4, 16)
EVENTS_SCORED_IN_FULL = 100_000


def scored_clicks(log: Timeline) -> Mask:
    """The second half's, of items that the user has not read; in a long log, those of evenly spaced events."""
    events, n_events = log.clicks.events, len(log.events)
    scored = log.predictable & (2 * events >= n_events) & (events % (1 + n_events // EVENTS_SCORED_IN_FULL) == 0)
    if not scored.any():
        raise ValueError("the log's second half has no click to predict")
    return scored


def log_figures(log: Timeline, refits: int, ablations: Iterable[str]) -> dict[str, Record]:
    """By method. Ablations have no refits, which would take most of their time."""
    scored, figures = scored_clicks(log), {}
    counters = [Popularity(hours * HOUR, timed=True) for hours in HALF_LIFE_HOURS]
    for hours, counter in zip(HALF_LIFE_HOURS, counters, strict=True):
        figures[f"Most read, {hours:g} h"] = _record(best_counter([counter], log, scored, K)[1])
    best = counters[int(np.argmax([row["hit_rate"] for row in figures.values()]))]
    figures["Co-reading, at its best"] = _record(best_counter(co_readers(best), log, scored, K)[1])
    if refits:
        figures[f"pyrec, {refits} refits"] = _pyrec(log, scored, refits)
    figures["pyrec, no refits"] = _pyrec(log, scored, 0)
    for setting in ablations:
        figures[f"... and {ABLATIONS[setting]}"] = _pyrec(log, scored, 0, setting)
    return figures


def _pyrec(log: Timeline, scored: Mask, refits: int, without: str | None = None) -> Record:
    progress(f"pyrec with {refits} refits" + (f" and {ABLATIONS[without]}" if without else ""))
    start, recommender = time.perf_counter(), opening_recommender(log)
    recommender.exploration = 0
    if without:
        switch_off(without, recommender)
    spacing = len(log.events) // (refits + 1) + 1
    outcomes = predict_and_learn(recommender, log, scored, K, range(spacing, len(log.events), spacing), progress=False)
    return _record(outcomes.metrics(log.clicks.events, scored)) | {"seconds": time.perf_counter() - start}


def _record(metrics: Metrics) -> Record:
    return {"hit_rate": metrics.hit_rate, "auc": metrics.auc, "tuning": metrics.tuning}


def step_time(log: Timeline) -> float:
    """The mean microseconds of a slate of ten and its feedback, over every event, with default settings."""
    assert log.event_times is not None
    recommender, arriving, total = opening_recommender(log), log.arriving(), 0
    recommend, update, click, clock = recommender.recommend, recommender.update, recommender.click, time.perf_counter_ns
    with one_thread():
        for number, (event, now) in enumerate(zip(log.events, log.event_times.tolist(), strict=True)):
            user, slate, clicks = event.user, event.slate, event.clicks
            publish(recommender, log, arriving.get(2 * number))
            asked = clock()
            recommend(user, K, now=now)
            total += clock() - asked
            publish(recommender, log, arriving.get(2 * number + 1))
            answered = clock()
            if slate:
                update(user, slate, clicks, now, logged=True)
            else:
                for item in clicks:
                    click(user, item, now)
            total += clock() - answered
    return total / len(log.events) / 1e3


def world_figures(world: NewsWorld, seeds: range, ablations: Iterable[str]) -> dict[str, list[float]]:
    """By policy, the click rate for each seed."""
    progress("the simulated world")
    players = {
        "Newest first": lambda world, seed: play_news(NewestFirst(), world, seed),
        "Most read, at its best": play_most_read,
        "pyrec": play_pyrec,
    }
    for setting in ablations:
        players[f"... with {ABLATIONS[setting]}"] = partial(play_pyrec, prepare=partial(switch_off, setting))
    return {name: [play(world, seed).click_rate for seed in seeds] for name, play in players.items()}
