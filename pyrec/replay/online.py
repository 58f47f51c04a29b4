"""Run a recommender through a log as a service would have run it."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pyrec.recommender import Recommender
from pyrec.replay.clicks import Mask
from pyrec.replay.metrics import Outcomes, record_slate
from pyrec.replay.timeline import Timeline
from pyrec.tables.schemas.events import Event

FIRST_REFIT = 500
# A refit reads all events so far, so together they read at most growth / (growth - 1) times the log.
REFIT_GROWTH = 1.3


def refit_points(n_events: int) -> list[int]:
    """The numbers of events after which to refit. A longer log only adds to them."""
    points, point = [], FIRST_REFIT
    while point < n_events:
        points.append(point)
        point = int(point * REFIT_GROWTH)
    return points


def opening_recommender(timeline: Timeline, **options: Any) -> Recommender:
    """With the items and the users that there are before the first event."""
    rows = np.flatnonzero(timeline.arrivals < 0).tolist()
    recommender = Recommender(item_ids=[timeline.ids[row] for row in rows], **_facts(timeline, rows), **options)
    for user, history in timeline.histories.items():
        recommender.add_user(user, history)
    return recommender


def publish(recommender: Recommender, timeline: Timeline, rows: list[int] | None) -> None:
    if rows:
        recommender.add_items([timeline.ids[row] for row in rows], **_facts(timeline, rows))


def predict_and_learn(
    recommender: Recommender, timeline: Timeline, scored: Mask, k: int, refits: Container[int], *, progress: bool
) -> Outcomes:
    """Refits before the events whose numbers are in `refits`."""
    clicks, rows, events, arriving = timeline.clicks, timeline.rows, timeline.events, timeline.arriving()
    outcomes = Outcomes.blank(clicks, len(rows))
    asked: dict[int, list[int]] = {}
    for click, number in zip(np.flatnonzero(scored).tolist(), clicks.events[scored].tolist(), strict=True):
        asked.setdefault(number, []).append(click)
    times = [None] * len(events) if timeline.event_times is None else timeline.event_times.tolist()
    for number, event in enumerate(tqdm(events, desc="Replaying", unit="event", disable=not progress)):
        now = times[number]
        if number in refits:
            recommender.refit()
        publish(recommender, timeline, arriving.get(2 * number))
        learn_dislikes(recommender, timeline, number)
        if number in asked:
            offer = [rows[item] for item in recommender.recommend(event.user, k, now=now)]
            scores = _slate_scores(recommender, event, now) if len(event.slate) > 1 else None
            for click in asked[number]:
                outcomes.record(click, int(clicks.items[click]), offer)
                if scores is not None:
                    record_slate(outcomes, clicks, click, scores)
        publish(recommender, timeline, arriving.get(2 * number + 1))
        learn(recommender, event, now)
    return outcomes


def learn_dislikes(recommender: Recommender, timeline: Timeline, after: int) -> None:
    for dislike in timeline.dislikes.get(after, ()):
        with suppress(ValueError):  # the user can block no more
            recommender.dislike(dislike.user, dislike.item, dislike.time)


def _slate_scores(recommender: Recommender, event: Event, now: float | None) -> NDArray[np.float32]:
    """The slate is known to have been shown, so the chance that another system shows an item has no part in them."""
    scores = dict(recommender.rank(event.user, event.slate, now=now, with_scores=True))
    return np.array([scores.get(item, -np.inf) for item in event.slate], np.float32)


def learn(recommender: Recommender, event: Event, now: float | None) -> None:
    if event.slate:
        recommender.update(event.user, event.slate, list(event.clicks), now=now, logged=True)
    else:
        for item in event.clicks:
            recommender.click(event.user, item, now=now)


def _facts(timeline: Timeline, rows: list[int]) -> dict[str, Any]:
    return {
        "vectors": None if timeline.vectors is None else timeline.vectors[rows],
        "tags": None if timeline.tags is None else [timeline.tags[row] for row in rows],
        "times": None if timeline.item_times is None else timeline.item_times[rows],
    }
