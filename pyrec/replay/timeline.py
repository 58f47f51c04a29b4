"""A log with its catalogue, and when each item comes to exist."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyrec.base.ids import Id
from pyrec.core.arguments import as_tags, as_times, as_vectors
from pyrec.recommender import ItemTags
from pyrec.replay.checks import checked_dislikes, checked_events, checked_histories, checked_times
from pyrec.replay.clicks import Indices, clicks_of
from pyrec.tables.values.clock import wild_times


class Timeline:
    """Checks its arguments, which are those of `replay`.

    `arrivals` has the stage at which each item arrives: -1 is the start, 2n is just before event n is predicted, and
    2n + 1 is just after. An item that a click reveals comes after, so that no method learns of it from the answer.
    """

    def __init__(
        self,
        events: Iterable[Sequence[Any]],
        vectors: ArrayLike | None,
        item_ids: Iterable[Id] | None = None,
        *,
        tags: ItemTags | None = None,
        times: Iterable[Any] | None = None,
        event_times: Iterable[Any] | None = None,
        histories: Mapping[Id, Iterable[Id]] | None = None,
        dislikes: Iterable[Sequence[Any]] = (),
        may_repeat: bool = False,
    ) -> None:
        self.vectors = None if vectors is None else as_vectors(vectors)
        if self.vectors is not None:
            n_items = len(self.vectors)
        elif item_ids is not None:
            n_items = len(item_ids := list(item_ids))
        else:
            raise TypeError("replay needs vectors, item_ids or both")
        self.ids = list(range(n_items) if item_ids is None else item_ids)
        self.rows = {item: row for row, item in enumerate(self.ids)}
        if isinstance(tags, str):
            raise TypeError("tags must have an entry for each item, not be one string")
        self.tags = None if tags is None else list(as_tags(tags) or ())
        self.item_times = as_times(times)
        for name, column in ("item ids", self.ids), ("tags", self.tags), ("times", self.item_times):
            if column is not None and len(column) != n_items:
                raise ValueError(
                    f"there are {len(column)} {name} for {n_items} {'ids' if vectors is None else 'vectors'}"
                )
        if len(self.rows) < n_items:
            twice = next(item for row, item in enumerate(self.ids) if self.rows[item] != row)
            raise ValueError(f"duplicate item id {twice!r}")
        if (
            self.vectors is not None
            and not (sound := np.isfinite(self.vectors).all(axis=1) & self.vectors.any(axis=1)).all()
        ):
            raise ValueError(f"row {sound.argmin()} of the vectors holds NaN, infinity or only zeros")

        self.may_repeat = may_repeat
        self.events = checked_events(events, self.rows)
        self.event_times = checked_times(event_times, len(self.events))
        self.histories = checked_histories(histories or {}, self.rows)
        self.dislikes = checked_dislikes(dislikes, self.rows, len(self.events))
        if not any(event.clicks for event in self.events):
            raise ValueError("the log has no clicks to predict")
        self.clicks = clicks_of(self.events, self.rows, self.event_times, self.histories, may_repeat=may_repeat)
        self.predictable = (self.clicks.events >= 0) & (~self.clicks.repeats | may_repeat)
        self.arrivals = np.full(n_items, -1)
        self._order = np.arange(n_items)
        if self.event_times is not None:
            self._schedule(self.event_times)

    def arriving(self) -> dict[int, list[int]]:
        """The rows that arrive at each stage. Stage `2 * len(events)` has those that the log never reaches."""
        stages: dict[int, list[int]] = {}
        for row, stage in zip(self._order.tolist(), self.arrivals[self._order].tolist(), strict=True):
            stages.setdefault(stage, []).append(row)
        return stages

    def _schedule(self, event_times: np.ndarray) -> None:
        end = 2 * len(self.events)
        first = dict.fromkeys(np.unique(self.clicks.items[self.clicks.events < 0]).tolist(), -1)
        for number, event in enumerate(self.events):
            for dislike in self.dislikes.get(number, ()):
                first.setdefault(self.rows[dislike.item], 2 * number)
            for item in event.slate or event.clicks:
                first.setdefault(self.rows[item], 2 * number + (not event.slate))
        appearances: Indices = np.full(len(self.ids), end)
        appearances[list(first)] = list(first.values())
        self._order = np.array([*first, *np.flatnonzero(appearances == end)])

        given = np.full(len(self.ids), np.nan) if self.item_times is None else self.item_times
        publications = np.where(given <= event_times[0], -1, 2 * event_times.searchsorted(given))  # NaN sorts last
        self.arrivals = np.minimum(appearances, publications)
        sound = event_times[~wild_times(event_times)]
        first_seen = np.append(event_times.clip(sound[0], sound[-1]), np.nan)[appearances // 2]
        self.item_times = np.where(np.isnan(given), first_seen, given)
