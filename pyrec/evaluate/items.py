"""The items that policies may pick, and when each comes to exist."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.base.ids import Id
from pyrec.core.arguments import as_tags, as_times, as_vectors, index_ids
from pyrec.evaluate.policies import Articles
from pyrec.evaluate.slates import Slates
from pyrec.tables.catalogue import (
    IDS_ALONE,
    Catalogue,
    CatalogueSource,
    catalogue_in,
    load_catalogue,
    read_article_table,
)
from pyrec.tables.schemas.chances import ChanceLog
from pyrec.tables.table import Table, shown

_DIMENSION = 64  # of vectors that stand for an id or a category
_IF_NO_TEXT = "give vectors with --vectors, or leave out --items"


class Items:
    """`numbers` gives each id its row, however the log spells it. Ids that the catalogue lacks come after its own."""

    def __init__(self, catalogue: Catalogue, log: ChanceLog, *, skip_unknown: bool) -> None:
        self.catalogue, self.ids = catalogue, list(catalogue.ids)
        self.numbers = {item: row for row, item in enumerate(self.ids)}
        self._known = catalogue.known_items()
        for showing in log.showings:
            for item in showing.items:
                is_unknown = item not in self.numbers and self.number(item) >= len(catalogue.ids)
                if is_unknown and not skip_unknown and not self._known.is_left_out(item):
                    problem = f"item {shown.repr(item)} is not in the catalogue; --skip-unknown hides such items"
                    raise log.table.error(showing.row, f"{problem} from the policies")

    def number(self, item: Id) -> int:
        if (row := self.numbers.get(item)) is None:
            known = self._known.find(item)
            row = self.numbers[item] = self.numbers.setdefault(str(item) if known is None else known, len(self.ids))
            if row == len(self.ids):
                self.ids.append(item)
        return row

    def arrivals(self, slates: Slates, clock: Sequence[float] | None) -> dict[int, Articles]:
        """What arrives at each stage: 2n is just before slate n is predicted, and 2n + 1 just after.

        An item that only a slate reveals comes after it, or else a policy's pick would depend on the logged draw.
        """
        catalogue, size = self.catalogue, len(self.catalogue.ids)
        times = np.array(catalogue.times or [None] * size, float)
        stages = np.zeros(size, np.int64)
        if clock is not None:
            first = np.full(len(self.ids), len(clock))
            np.minimum.at(first, slates.items[slates.shown], np.nonzero(slates.shown)[0])
            stages = np.minimum(2 * first[:size] + 1, 2 * np.searchsorted(clock, times))  # NaN sorts last
            times = np.where(np.isnan(times), np.append(clock, np.nan)[first[:size]], times)
        groups: dict[int, list[int]] = {}
        for row, stage in enumerate(stages.tolist()):
            groups.setdefault(stage, []).append(row)
        vectors = catalogue.vectors()
        return {
            stage: Articles(
                [self.ids[row] for row in rows],
                vectors[rows],
                None if catalogue.tags is None else [catalogue.tags[row] for row in rows],
                [None if np.isnan(time) else time for time in times[rows].tolist()],
            )
            for stage, rows in groups.items()
        }


def given_catalogue(
    vectors: ArrayLike, item_ids: Iterable[Id] | None, tags: Iterable[Any] | None, times: Iterable[Any] | None
) -> Catalogue:
    rows, labels, moments = as_vectors(vectors), as_tags(tags), as_times(times)
    ids = list((index_ids(vectors) or range(len(rows))) if item_ids is None else item_ids)
    catalogue = Catalogue(
        ids, lambda: rows, None, None if labels is None else list(labels), None if moments is None else moments.tolist()
    )
    for name, column in ("item ids", ids), ("tags", catalogue.tags), ("times", catalogue.times):
        if column is not None and len(column) != len(rows):
            raise ValueError(f"there are {len(column)} {name} for {len(rows)} vectors")
    if len(set(ids)) < len(ids):
        raise ValueError("an item id is given twice")
    return catalogue


def logged_catalogue(log: ChanceLog) -> Catalogue:
    ids = list(dict.fromkeys(item for showing in log.showings for item in showing.items))
    return Catalogue(ids, lambda: np.empty((len(ids), 0), np.float32), notes=[IDS_ALONE])


def read_catalogue(source: CatalogueSource) -> Catalogue:
    """As other commands do, or from columns named item_feature_0 and so on, as Open Bandit has."""
    if not source.is_table:
        return load_catalogue(source)
    articles = read_article_table(source)
    table = articles.table
    features = [name for name in table.names if name.startswith("item_feature")]
    if not features or source.vectors or source.text_columns:
        return catalogue_in(articles, source, if_no_text=_IF_NO_TEXT, find_labels=True)
    vectors = sum(_feature(table, table.column(name), seed) for seed, name in enumerate(features, 1))
    ids = articles.ids()
    rows = (vectors + _unrelated(len(ids), 0)).astype(np.float32)
    return Catalogue(ids, lambda: rows, notes=[f"Item features: {', '.join(features)}."])


def _feature(table: Table, column: str, seed: int) -> NDArray[np.floating]:
    """A direction for a number, or one for each category."""
    cells = table.cells(column).astype(str)
    try:
        values = np.nan_to_num(cells.astype(float), posinf=0, neginf=0)
    except ValueError:
        categories, rows = np.unique(cells, return_inverse=True)
        return _unrelated(len(categories), seed)[rows]
    return ((values - values.mean()) / (values.std() or 1))[:, None] * _unrelated(1, seed)


def _unrelated(count: int, seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal((count, _DIMENSION), np.float32)
