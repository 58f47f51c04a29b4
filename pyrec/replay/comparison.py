"""Set pyrec beside the baselines on one log."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrec.core.arguments import as_vectors
from pyrec.recommender import ItemTags, Recommender
from pyrec.replay.baselines import tuned_baselines
from pyrec.replay.clicks import checked_events, clicks_of
from pyrec.replay.metrics import Metrics
from pyrec.replay.online import predict_and_learn
from pyrec.tables.ids import Id
from pyrec.tables.log import Event

MAX_K = 1000
USUAL_SLATE_SIZE = 5


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """Prints as a table."""

    metrics: dict[str, Metrics]  # of "pyrec", "recent popularity" and "mean of clicks"
    recommender: Recommender  # after the last event; its `refit` takes in those since the last scheduled one
    k: int
    events: int
    clicks: int
    scored_clicks: int
    unscored_repeats: int
    skipped_rows: int = 0

    def __str__(self) -> str:
        lines = [
            f"{self.events:,} events, {self.recommender.n_users:,} users, {self.recommender.n_items:,} items; "
            f"{self.scored_clicks:,} of {self.clicks:,} clicks scored."
        ]
        if self.unscored_repeats:
            lines.append(f"Repeated clicks, learned from but not scored (see --repeat): {self.unscored_repeats:,}.")
        if self.skipped_rows:
            lines.append(f"Rows skipped for unknown items: {self.skipped_rows:,}.")
        slates = self.metrics["pyrec"].slate_mrr is not None
        titles = [f"hit rate@{self.k}", f"NDCG@{self.k}", "coverage"] + ["slate MRR"] * slates
        lines.append(f"{'':18}" + "".join(f"{title:>14}" for title in titles))
        for name, row in self.metrics.items():
            figures = [row.hit_rate, row.ndcg, row.coverage, row.slate_mrr][: len(titles)]
            lines.append(f"{name:18}{''.join(f'{figure:14.4f}' for figure in figures)}  {row.tuning}".rstrip())
        return "\n".join(lines)


def replay(
    events: Iterable[Sequence[Any]],
    vectors: ArrayLike,
    item_ids: Iterable[Id] | None = None,
    *,
    tags: ItemTags | None = None,
    times: Iterable[Any] | None = None,
    k: int = 10,
    repeat: Literal["never", "learn"] = "never",
    every: int = 1,
    seed: int = 0,
    progress: bool = False,
) -> ReplayResult:
    """Predict each click from the events before it, then learn from it.

    `events` are ``(user, item)`` or ``(user, item, slate)``, oldest first; an ignored slate's item is None.
    With ``repeat="never"`` no method offers what the user has clicked, so repeated clicks are not scored.
    With ``every=n``, only one click in n is scored; all are learned from.
    The items' `tags` and `times` go into the result's recommender, for its filters.

    >>> result = replay([("ann", 0), ("ann", 1)], [[1, 0], [9, 1], [0, 1], [-1, 0]], k=1)
    >>> result.metrics["mean of clicks"].hit_rate
    0.5
    """
    check_options(k, every)
    vectors = as_vectors(vectors)
    ids = list(range(len(vectors)) if item_ids is None else item_ids)
    rows = {item: row for row, item in enumerate(ids)}
    checked = checked_events(events, rows)
    clicks = clicks_of(checked, rows)
    if not len(clicks.items):
        raise ValueError("the log has no clicks to predict")
    candidates = np.flatnonzero(~clicks.repeats | (repeat == "learn"))
    scored = np.zeros(len(clicks.items), bool)
    scored[candidates[::every]] = True

    recommender = Recommender(vectors, ids, _slate_size(checked), repeat, seed, tags=tags, times=times)
    usual_exploration, recommender.exploration = recommender.exploration, 0.0  # a log cannot reward exploring
    outcomes = predict_and_learn(recommender, checked, clicks, scored, rows, k, progress=progress)
    recommender.exploration = usual_exploration
    baselines = tuned_baselines(clicks, scored, vectors, k, may_repeat=repeat == "learn", progress=progress)
    return ReplayResult(
        metrics={"pyrec": outcomes.metrics(scored), **baselines},
        recommender=recommender,
        k=k,
        events=len(checked),
        clicks=len(scored),
        scored_clicks=int(scored.sum()),
        unscored_repeats=len(scored) - len(candidates),
    )


def check_options(k: int, every: int) -> None:
    if not 1 <= operator.index(k) <= MAX_K:
        raise ValueError(f"k must be from 1 to {MAX_K}, not {k}")
    if operator.index(every) < 1:
        raise ValueError(f"every must be at least 1, not {every}")


def _slate_size(events: list[Event]) -> int:
    """The log's commonest. At size 1 the engine would take a click without a slate for a whole slate."""
    sizes = Counter(len(event.slate) for event in events)
    has_bare_clicks = sizes.pop(0, 0) > 0
    size = max(sizes, key=sizes.__getitem__, default=USUAL_SLATE_SIZE)
    return USUAL_SLATE_SIZE if size == 1 and has_bare_clicks else size
