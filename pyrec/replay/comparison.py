"""Set pyrec beside the baselines on one log."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrec.base.files import File
from pyrec.base.ids import Id
from pyrec.core.arguments import as_vectors, index_ids
from pyrec.recommender import ItemTags, Recommender
from pyrec.replay.baselines import tuned_baselines
from pyrec.replay.metrics import Metrics, periods
from pyrec.replay.online import learn_dislikes, opening_recommender, predict_and_learn, publish, refit_points
from pyrec.replay.plot import draw_hit_rates
from pyrec.replay.timeline import Timeline
from pyrec.tables.formats.frames import DataFrame, NamedFrame, is_frame
from pyrec.tables.schemas.events import Event
from pyrec.tables.schemas.log import read_log

MAX_K = 1000
USUAL_SLATE_SIZE = 5


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """Prints as a table."""

    metrics: dict[str, Metrics]  # of "pyrec", "recent popularity", "co-reading" and, with vectors, "mean of clicks"
    recommender: Recommender  # after the last event; its `refit` takes in those since the last scheduled one
    k: int
    events: int
    clicks: int
    scored_clicks: int
    unscored_repeats: int
    skipped_rows: int = 0
    dislikes: int = 0
    timed: bool = False  # whether the events had times
    periods: tuple[float, ...] = ()  # the middle of each of the metrics' `hit_rates`: a time, or an event's number

    def plot(self, path: File) -> None:
        """Draw each method's hit rate over time, as PNG, SVG or PDF. Needs the `plot` extra."""
        hit_rates = {name: metrics.hit_rates for name, metrics in self.metrics.items()}
        draw_hit_rates(path, hit_rates, self.periods, self.k, timed=self.timed)

    def __str__(self) -> str:
        lines = [
            f"{self.events:,} events, {self.recommender.n_users:,} users, {self.recommender.n_items:,} items; "
            f"{self.scored_clicks:,} of {self.clicks:,} clicks scored."
        ]
        if self.unscored_repeats:
            lines.append(f"Repeated clicks, learned from but not scored (see --repeat): {self.unscored_repeats:,}.")
        if self.dislikes:
            lines.append(f"Dislikes, learned from: {self.dislikes:,}.")
        if self.skipped_rows:
            lines.append(f"Rows skipped for unknown items: {self.skipped_rows:,}.")
        if not self.timed:
            lines.append("The log gives an order but no clock, so time counts events and all items exist throughout.")
        columns = {f"hit rate@{self.k}": "hit_rate", f"NDCG@{self.k}": "ndcg", "coverage": "coverage"}
        in_slate = {"slate MRR": "slate_mrr", "slate AUC": "auc"}
        columns |= {title: name for title, name in in_slate.items() if getattr(self.metrics["pyrec"], name) is not None}
        lines.append(f"{'':18}" + "".join(f"{title:>14}" for title in columns))
        for name, row in self.metrics.items():
            figures = [getattr(row, column) for column in columns.values()]
            lines.append(f"{name:18}{''.join(f'{figure:14.4f}' for figure in figures)}  {row.tuning}".rstrip())
        return "\n".join(lines)


def replay(
    events: Iterable[Sequence[Any]] | DataFrame,
    vectors: ArrayLike | None = None,
    item_ids: Iterable[Id] | None = None,
    *,
    tags: ItemTags | None = None,
    times: Iterable[Any] | None = None,
    event_times: Iterable[Any] | None = None,
    histories: Mapping[Id, Iterable[Id]] | None = None,
    dislikes: Iterable[Sequence[Any]] = (),
    k: int = 10,
    repeat: Literal["never", "learn"] = "never",
    every: int = 1,
    seed: int = 0,
    progress: bool = False,
) -> ReplayResult:
    """Predict each click from the events before it, then learn from it.

    `events` are ``(user, item)`` or ``(user, item, slate)``, oldest first. The item is None for an ignored slate,
    and a list for several clicks. `histories` has what users had clicked before the log, oldest first.
    Or they are a pandas or polars DataFrame, which is read as a file would be, with its times.
    `dislikes` are ``(user, item, n)``, where n events came before the dislike. Only pyrec learns from them.
    Without `vectors`, the methods know the `item_ids` by their clicks alone.
    `event_times` gives the methods a clock. An item then exists from its entry in `times` or from its first
    appearance in the log, whichever is earlier.
    With ``repeat="never"`` no method offers what the user has clicked, so repeated clicks are not scored.
    With ``every=n``, only one event in n is scored; all are learned from.

    >>> result = replay([("ann", 0), ("ann", 1)], [[1, 0], [9, 1], [0, 1], [-1, 0]], k=1)
    >>> result.metrics["mean of clicks"].hit_rate
    0.5
    """
    check_options(k, every)
    item_ids = index_ids(vectors) if item_ids is None else item_ids
    if is_frame(events):
        if event_times is not None:
            raise ValueError("a DataFrame of events has their times in a column, so leave out event_times")
        known = item_ids if item_ids is not None or vectors is None else range(len(as_vectors(vectors)))
        log = read_log(NamedFrame(events, "the log"), known)
        events, item_ids, event_times = log.events, log.item_ids, log.times
        dislikes = [*log.dislikes, *dislikes]
        histories = {**log.histories, **(histories or {})}
    timeline = Timeline(
        events,
        vectors,
        item_ids,
        tags=tags,
        times=times,
        event_times=event_times,
        histories=histories,
        dislikes=dislikes,
        may_repeat=repeat == "learn",
    )
    clicks, predictable, n_events = timeline.clicks, timeline.predictable, len(timeline.events)
    if not predictable.any():
        raise ValueError("every click of the log is in its user's history, so there is none to predict")
    scored = predictable & np.isin(clicks.events, np.unique(clicks.events[predictable])[::every])

    recommender = opening_recommender(timeline, slate_size=_slate_size(timeline.events), repeat=repeat, seed=seed)
    usual_exploration, recommender.exploration = recommender.exploration, 0.0  # a log cannot reward exploring
    outcomes = predict_and_learn(recommender, timeline, scored, k, set(refit_points(n_events)), progress=progress)
    recommender.exploration = usual_exploration
    publish(recommender, timeline, timeline.arriving().get(2 * n_events))
    learn_dislikes(recommender, timeline, n_events)

    timed, logged, period = timeline.event_times is not None, clicks.events >= 0, periods(clicks.events[scored])
    moments = (clicks.times if timed else clicks.events)[scored]
    return ReplayResult(
        metrics={
            "pyrec": outcomes.metrics(clicks.events, scored),
            **tuned_baselines(timeline, scored, k, progress=progress),
        },
        recommender=recommender,
        k=k,
        events=n_events,
        clicks=int(logged.sum()),
        scored_clicks=int(scored.sum()),
        unscored_repeats=int((logged & ~predictable).sum()),
        dislikes=sum(map(len, timeline.dislikes.values())),
        timed=timed,
        periods=tuple(float(np.median(moments[period == each])) for each in range(period[-1] + 1)),
    )


def check_options(k: int, every: int) -> None:
    if not 1 <= operator.index(k) <= MAX_K:
        raise ValueError(f"k must be from 1 to {MAX_K}, not {k}")
    if operator.index(every) < 1:
        raise ValueError(f"every must be at least 1, not {every}")


def _slate_size(events: list[Event]) -> int:
    """The log's commonest. Lone items beside bare clicks say nothing of the size that a site shows."""
    sizes = Counter(len(event.slate) for event in events)
    has_bare_clicks = sizes.pop(0, 0) > 0
    size = max(sizes, key=sizes.__getitem__, default=USUAL_SLATE_SIZE)
    return USUAL_SLATE_SIZE if size == 1 and has_bare_clicks else size
