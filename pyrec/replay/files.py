"""`pyrec replay`, from files to files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from pyrec.base.files import File, check_outputs
from pyrec.base.served import check_not_served
from pyrec.core import zones
from pyrec.replay.comparison import ReplayResult, check_options, replay
from pyrec.replay.plot import check_plot
from pyrec.tables import read_log, read_users
from pyrec.tables.catalogue import IDS_ALONE, CatalogueSource, load_catalogue, record_catalogue
from pyrec.tables.ids import Id
from pyrec.tables.log import Event


def replay_files(
    log: File,
    items: File | None = None,
    *,
    vectors: File | None = None,
    model: File | None = None,
    users: File | None = None,
    plot: File | None = None,
    k: int = 10,
    repeat: Literal["never", "learn"] = "never",
    every: int = 1,
    seed: int = 0,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    slate_column: str | None = None,
    time_format: str | None = None,
    skip_unknown: bool = False,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    tag_column: str | Sequence[str] | None = None,
    item_time_column: str | None = None,
    item_time_format: str | None = None,
    model_dir: File | None = None,
    progress: bool = False,
    outcome_column: str | None = None,
    click_values: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    article_columns: Sequence[str] | None = None,
    history_columns: Sequence[str] | None = None,
    timezone: str | None = None,
    announce: Callable[[str], None] = lambda note: None,
) -> ReplayResult:
    """As `replay`, and saves the trained recommender if `model` names a file, and hit rate over time if `plot` does.

    `items` is a table of articles, whose text is encoded unless `vectors` names a .npy file with a row for each.
    Or it is itself a .npy file, and the items are its row numbers.
    Without it, the items are those that the log and the histories name, and are known by their clicks alone.
    `users` is a table of histories from before the log.
    `time_column` and `time_format` are the log's; `item_time_column` and `item_time_format` are the articles'.
    `columns`, `article_columns` and `history_columns` name those of a `log`, `items` and `users` with no header.
    `timezone` is that of the dates in either file that name none.
    `announce` is told which columns were taken for what.
    """
    check_options(k, every)
    source = CatalogueSource(
        items or "",
        vectors,
        id_column,
        text_columns,
        tag_column,
        item_time_column,
        item_time_format,
        model_dir,
        progress,
    )
    source = replace(source, article_columns=article_columns, timezone=timezone)
    if items is None:
        source.check_unused()
    check_outputs([model, plot], [log, users, items, vectors])
    if plot is not None:
        check_plot(plot)
    catalogue = None if items is None else load_catalogue(source)
    timed = read_log(
        log,
        None if catalogue is None else catalogue.ids,
        user_column=user_column,
        item_column=item_column,
        time_column=time_column,
        slate_column=slate_column,
        time_format=time_format,
        skip_unknown=skip_unknown,
        several_clicks=True,
        outcome_column=outcome_column,
        click_values=click_values,
        columns=columns,
        timezone=timezone,
    )
    for note in (*([IDS_ALONE] if catalogue is None else catalogue.notes), *timed.notes):
        announce(note)
    histories, ids = timed.histories, list(timed.item_ids)
    if users is not None:
        listed = read_users(
            users, item_ids=None if catalogue is None else ids, columns=history_columns, announce=announce
        )
        if catalogue is None:
            ids, listed = _with_items_of(listed, ids)
        histories = histories | _spelled_as_in(timed.events, listed)
    if all(event.item is None for event in timed.events):
        raise ValueError(f"{log}: the log has no clicks to predict")

    result = replay(
        timed.events,
        None
        if catalogue is None
        else catalogue.vectors(),  # only now, so that a bad log is reported before the slow step
        ids,
        tags=None if catalogue is None else catalogue.tags,
        times=None if catalogue is None else catalogue.times,
        event_times=timed.times,
        histories=histories,
        k=k,
        repeat=repeat,
        every=every,
        seed=seed,
        progress=progress,
    )
    if catalogue is not None:
        record_catalogue(result.recommender, source, catalogue)
    elif timezone:
        result.recommender.metadata[zones.KEY] = timezone
    if model is not None:
        result.recommender.refit()
        check_not_served(model)  # a server may have started on it meanwhile
        result.recommender.save(model)
    if plot is not None:
        result.plot(plot)
    return replace(result, skipped_rows=timed.skipped_rows)


def _with_items_of(histories: dict[Id, list[Id]], logged: list[Id]) -> tuple[list[Id], dict[Id, list[Id]]]:
    """The log's items and then the histories' others, and the histories with items spelled as in the log."""
    known: dict[Id, Id] = {str(item): item for item in logged}
    known.update(zip(logged, logged, strict=True))
    spelled = {
        user: [known[item] if item in known else known.setdefault(str(item), item) for item in history]
        for user, history in histories.items()
    }
    return list(dict.fromkeys([*logged, *known.values()])), spelled


def _spelled_as_in(events: list[Event], histories: dict[Id, list[Id]]) -> dict[Id, list[Id]]:
    """Two files may type one user differently, as 7 and "7"."""
    logged = {event.user for event in events}
    spellings = {str(user): user for user in logged if user not in histories}
    return {user if user in logged else spellings.get(str(user), user): items for user, items in histories.items()}
