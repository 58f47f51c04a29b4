"""`pyrec replay`, from files to files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from pyrec.base.files import File, check_outputs
from pyrec.base.served import check_not_served
from pyrec.dates import zones
from pyrec.replay.comparison import ReplayResult, check_options, replay
from pyrec.replay.plot import check_plot
from pyrec.tables import read_log, read_users, reading
from pyrec.tables.catalogue import IDS_ALONE, CatalogueSource, load_catalogue, record_catalogue
from pyrec.tables.formats.frames import DataFrame, as_file
from pyrec.tables.schemas.histories import with_histories, with_string_ids


def replay_files(
    log: File | DataFrame,
    items: File | DataFrame | None = None,
    *,
    vectors: File | None = None,
    model: File | None = None,
    users: File | DataFrame | None = None,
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
    string_ids: bool = False,
    session_column: str | None = None,
    shown_values: Sequence[str] | None = None,
    dislike_values: Sequence[str] | None = None,
    status_column: str | None = None,
    users_id_column: str | None = None,
    users_history_column: str | None = None,
    announce: Callable[[str], None] = lambda note: None,
) -> ReplayResult:
    """As `replay`, and saves the trained recommender if `model` names a file, and hit rate over time if `plot` does.

    `items` is a table of articles, whose text is encoded unless `vectors` names a .npy or .npz with a row for each.
    Or it is itself such a file, and the items are its row numbers.
    Without it, the items are those that the log and the histories name, and are known by their clicks alone.
    `users` is a table of histories from before the log. Any of the tables may be a pandas or polars DataFrame.
    `string_ids` makes every id of an item or a user a string.
    `time_column` and `time_format` are the log's; `item_time_column` and `item_time_format` are the articles'.
    `columns`, `article_columns` and `history_columns` name those of a `log`, `items` and `users` with no header.
    `timezone` is that of the dates in either file that name none.
    `announce` is told which columns were taken for what.
    """
    check_options(k, every)
    log, items, users = as_file(log, "the log"), as_file(items, "the articles"), as_file(users, "the users")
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
    source = replace(
        source, article_columns=article_columns, timezone=timezone, string_ids=string_ids, status_column=status_column
    )
    if items is None:
        source.check_unused()
    check_outputs([model, plot], [log, users, items, vectors])
    if plot is not None:
        check_plot(plot)
    catalogue = None if items is None else load_catalogue(source)
    known = None if catalogue is None else catalogue.known_items()
    timed = read_log(
        log,
        known,
        session_column=session_column,
        user_column=user_column,
        item_column=item_column,
        time_column=time_column,
        slate_column=slate_column,
        time_format=time_format,
        skip_unknown=skip_unknown,
        outcome_column=outcome_column,
        click_values=click_values,
        shown_values=shown_values,
        dislike_values=dislike_values,
        columns=columns,
        timezone=timezone,
    )
    for note in (*([IDS_ALONE] if catalogue is None else catalogue.notes), *timed.notes):
        announce(note)
    if users is not None:
        histories = read_users(
            users,
            item_ids=known,
            columns=history_columns,
            id_column=users_id_column,
            history_column=users_history_column,
            announce=announce,
        )
        timed = with_histories(timed, histories)
    timed = with_string_ids(timed) if string_ids else timed
    if all(event.item is None for event in timed.events):
        raise ValueError(f"{log}: the log has no clicks to predict")

    # The text is encoded only now, so that a bad log is reported before the slow step.
    result = replay(
        timed.events,
        None if catalogue is None else catalogue.vectors(),
        timed.item_ids,
        tags=None if catalogue is None else catalogue.tags,
        times=None if catalogue is None else catalogue.times,
        event_times=timed.times,
        histories=timed.histories,
        dislikes=timed.dislikes,
        k=k,
        repeat=repeat,
        every=every,
        seed=seed,
        progress=progress,
    )
    if catalogue is not None:
        record_catalogue(result.recommender, source, catalogue)
    else:
        notes = {zones.KEY: timezone, reading.KEY: string_ids and reading.Reading(string_ids=True).note()}
        result.recommender.metadata.update({key: note for key, note in notes.items() if note})
    if model is not None:
        result.recommender.refit()
        check_not_served(model)  # a server may have started on it meanwhile
        result.recommender.save(model)
    if plot is not None:
        result.plot(plot)
    return replace(result, skipped_rows=timed.skipped_rows)
