"""`pyrec replay`, from files to files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pyrec.base.files import File, check_outputs
from pyrec.replay.comparison import ReplayResult, check_options, replay
from pyrec.tables import read_articles, read_log, read_table
from pyrec.tables.articles import ID_NAMES
from pyrec.tables.ids import Id, unique_ids
from pyrec.tables.vectors import read_vectors


def replay_files(
    log: File,
    items: File,
    *,
    vectors: File | None = None,
    model: File | None = None,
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
    model_dir: File | None = None,
    progress: bool = False,
) -> ReplayResult:
    """As `replay`, and saves the trained recommender if `model` names a file.

    `items` is a table of articles, whose text is encoded unless `vectors` names a .npy file with a row for each.
    Or it is itself a .npy file, and the items are its row numbers.
    """
    check_options(k, every)
    check_outputs([model], [log, items, vectors])

    ids: Sequence[Id]
    texts: list[str] = []
    if Path(items).suffix.lower() == ".npy":
        if vectors is not None:
            raise ValueError(f"{items} holds vectors already; with --vectors, --items names a table of articles")
        rows = read_vectors(items)
        ids = range(len(rows))
    elif vectors is not None:
        names = ID_NAMES if id_column is None else [id_column]
        table = read_table(items, names)
        ids = unique_ids(table, table.column(*names))
        rows = read_vectors(vectors, ids)
    else:
        articles = read_articles(items, id_column=id_column, text_columns=text_columns)
        ids, texts = articles.ids, articles.texts
        if not any(text.strip() for text in texts):
            raise ValueError(f"{items}: no article has any text to encode; give vectors with --vectors")

    timed = read_log(
        log,
        ids,
        user_column=user_column,
        item_column=item_column,
        time_column=time_column,
        slate_column=slate_column,
        time_format=time_format,
        skip_unknown=skip_unknown,
    )
    if all(event.item is None for event in timed.events):
        raise ValueError(f"{log}: the log has no clicks to predict")
    if texts:  # only now, so that a bad log is reported before the slow step
        from pyrec.text.embedding import cached_vectors

        rows = cached_vectors(texts, model_dir=model_dir, progress=progress)

    result = replay(timed.events, rows, ids, k=k, repeat=repeat, every=every, seed=seed, progress=progress)
    if model is not None:
        result.recommender.refit()
        result.recommender.save(model)
    return replace(result, skipped_rows=timed.skipped_rows)
