"""Run a recommender through a log as a service would have run it."""

from collections.abc import Mapping, Sequence

from tqdm import tqdm

from pyrec.recommender import Recommender
from pyrec.replay.clicks import Clicks, Mask
from pyrec.replay.metrics import Outcomes, reciprocal_rank
from pyrec.tables.ids import Id
from pyrec.tables.log import Event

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


def predict_and_learn(
    recommender: Recommender,
    events: Sequence[Event],
    clicks: Clicks,
    scored: Mask,
    rows: Mapping[Id, int],
    k: int,
    *,
    progress: bool,
) -> Outcomes:
    outcomes = Outcomes.blank(clicks, len(rows))
    refits, click = set(refit_points(len(events))), 0
    for number, (user, item, slate) in enumerate(tqdm(events, desc="Replaying", unit="event", disable=not progress)):
        if number in refits:
            recommender.refit()
        if item is None:
            recommender.update(user, slate, None)
            continue
        if scored[click]:
            outcomes.record(click, rows[item], [rows[offer] for offer in recommender.recommend(user, k)])
            if len(slate) > 1:
                scores = recommender.score(user, slate)
                outcomes.in_slate[click] = reciprocal_rank(clicks.slate(click), scores, rows[item])
        recommender.update(user, slate or [item], item)
        click += 1
    return outcomes
