"""`pyrec evaluate`, from records or from files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrec.base.files import File, check_outputs
from pyrec.base.ids import Id
from pyrec.core.arguments import as_time
from pyrec.evaluate.estimators import estimate, observed
from pyrec.evaluate.items import Items, given_catalogue, logged_catalogue, read_catalogue
from pyrec.evaluate.policies import Policy, Shadow
from pyrec.evaluate.result import HOLDOUT, LOGGING, MOST_READ, PYREC, Evaluation
from pyrec.evaluate.slates import Picks, slates_of
from pyrec.evaluate.walk import walk
from pyrec.recommender import ItemTags
from pyrec.replay.plot import check_plot
from pyrec.tables.catalogue import CatalogueSource
from pyrec.tables.formats.frames import DataFrame, NamedFrame, as_file, is_frame, open_frame
from pyrec.tables.formats.records import collect
from pyrec.tables.schemas.chances import ChanceLog, read_chances
from pyrec.tables.schemas.declared import CHANCE, ITEM, OUTCOME, POSITION, SLATE, TIME, USER
from pyrec.tables.schemas.log_columns import open_events

Chances = Literal["conditional", "marginal"] | None


def evaluate(
    records: Iterable[Mapping[str, Any]] | DataFrame,
    vectors: ArrayLike | None = None,
    item_ids: Iterable[Id] | None = None,
    *,
    tags: ItemTags | None = None,
    times: Iterable[Any] | None = None,
    policies: Mapping[str, Any] | None = None,
    chances: Chances = None,
    skip_unknown: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Estimate the clicks per slate of pyrec, of most read, of the logging policy and of each of `policies`.

    `records` are the rows of a log, such as ``{"user_id": 7, "slate": [3, 1], "chances": [0.5, 0.2], "clicked": [1]}``.
    Or they are a pandas or polars DataFrame, which is read as a file would be.
    A policy has ``recommend(user, k, now)``, and may have ``update(user, slate, clicked, now)`` and
    ``publish(articles)``. `vectors`, `item_ids`, `tags` and `times` are as the class takes them.
    """
    own = _own_policies(policies)
    if is_frame(records):
        table = open_frame(NamedFrame(records, "the log"))
    else:
        table = collect(Path("the log"), map(_plain, records), lambda row: (Path("the log"), f"line {row + 1}"))
    if not len(table):
        raise ValueError("the log has no rows")
    log = read_chances(table, {}, kind=chances)
    if vectors is None and not (item_ids is None and tags is None and times is None):
        raise ValueError("item_ids, tags and times need vectors")
    catalogue = logged_catalogue(log) if vectors is None else given_catalogue(vectors, item_ids, tags, times)
    return _study(log, Items(catalogue, log, skip_unknown=skip_unknown), own, seed, progress)


def evaluate_files(
    log: File | DataFrame,
    items: File | DataFrame | None = None,
    *,
    policies: Mapping[str, Any] | None = None,
    plot: File | None = None,
    chances: Chances = None,
    skip_unknown: bool = False,
    seed: int = 0,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    slate_column: str | None = None,
    outcome_column: str | None = None,
    position_column: str | None = None,
    chance_column: str | None = None,
    click_values: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    time_format: str | None = None,
    progress: bool = False,
    announce: Callable[[str], None] = lambda note: None,
    **catalogue_options: Any,
) -> Evaluation:
    """As `evaluate`, with the command's options as keywords. `announce` is told what was read from where."""
    own = _own_policies(policies)
    log, items = as_file(log, "the log"), as_file(items, "the articles")
    source = CatalogueSource(items or "", progress=progress, **catalogue_options)
    if items is None:
        source.check_unused()
    check_outputs([plot], [log, items, source.vectors])
    if plot is not None:
        check_plot(plot)
    named = {USER: user_column, ITEM: item_column, TIME: time_column, SLATE: slate_column, OUTCOME: outcome_column}
    named |= {POSITION: position_column, CHANCE: chance_column}
    table = open_events(log, named, columns, source.timezone)
    read = read_chances(table, named, kind=chances, time_format=time_format, click_values=click_values or ())
    catalogue = logged_catalogue(read) if items is None else read_catalogue(source)
    for note in (*catalogue.notes, *read.notes):
        announce(note)
    result = _study(read, Items(catalogue, read, skip_unknown=skip_unknown), own, seed, progress)
    if plot is not None:
        result.plot(plot)
    return result


def _plain(record: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON would have it: no tuples, and nothing of NumPy's."""
    if not isinstance(record, Mapping):
        raise TypeError(f"a row of the log is a dict, not {record!r}; evaluate_files reads a file")

    def plain(cell: Any) -> Any:
        if isinstance(cell, list | tuple):
            return [member.item() if isinstance(member, np.generic) else member for member in cell]
        if isinstance(cell, datetime | np.datetime64) and cell == cell:  # with no zone it is local, as in `times`
            return datetime.fromtimestamp(as_time(cell), UTC)
        return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell

    return {name: plain(cell) for name, cell in record.items()}


def _own_policies(policies: Mapping[str, Any] | None) -> list[Policy]:
    if not isinstance(policies, Mapping | None):
        raise TypeError('policies maps names to policies, as in {"mine": policy}')
    if taken := {PYREC, MOST_READ, LOGGING, HOLDOUT}.intersection(policies or ()):
        raise ValueError(f"the name {min(taken)!r} is taken; give the policy another")
    return [Policy(name, policy) for name, policy in (policies or {}).items()]


def _study(log: ChanceLog, items: Items, own: list[Policy], seed: int, progress: bool) -> Evaluation:
    slates, held_out = slates_of(log, items.numbers), np.array(log.held_out)
    if held_out.all():
        raise ValueError(f"{log.table.path}: cannot tell, since every slate is the holdout's, and none was sampled")
    shadow = Shadow(slates.items.shape[1], seed)
    policies = [Policy(PYREC, shadow), Policy(MOST_READ, shadow.most_read), *own]
    picks = walk(shadow, policies, log, slates, items, progress=progress)
    sampled = slates.take(~held_out)
    estimates = {
        name: estimate(sampled, Picks(each.items[~held_out], each.scores[~held_out])) for name, each in picks.items()
    }
    estimates[LOGGING] = observed(sampled)
    if held_out.any():
        estimates[HOLDOUT] = observed(slates.take(held_out))
    readers = int(sampled.readers.max()) + 1 if any(user is not None for user in log.users) else None
    return Evaluation(estimates, len(sampled.items), int(sampled.clicks.sum()), readers, log.conditional)
