"""News logs: prepared folders, and a simulated stand-in. Articles are numbered by their row."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyrec.base.extras import require
from pyrec.replay.timeline import Timeline
from pyrec.sim import MostRead, NewsWorld, play_news
from pyrec.sim.news_world import draw_world


def read_prepared(folder: Path) -> Timeline:
    """Leaves out articles that are not in the catalogue, and events with no click."""
    require("pyarrow", "parquet")
    articles = _table(folder / "articles.parquet", "item_id")
    events = _table(folder / "events.parquet", "user_id", "time", "clicked")
    users = _table(folder / "users.parquet", "user_id", "history")
    row_of = {item: row for row, item in enumerate(articles["item_id"].tolist())}

    def rows(items: Iterable[Any]) -> list[int]:
        return [row_of[item] for item in items if item in row_of]

    def distinct_rows(column: str) -> list[list[int]]:
        return [list(dict.fromkeys(rows(items))) for items in events.get(column, [()] * len(events))]

    clicks = distinct_rows("clicked")
    logged = zip(events["user_id"].tolist(), clicks, distinct_rows("slate"), strict=True)
    return Timeline(
        (event for event in logged if event[1]),
        np.load(folder / "vectors.npy"),
        tags=articles["category"].astype(str).tolist() if "category" in articles else None,
        event_times=events["time"][list(map(bool, clicks))],
        histories=dict(zip(users["user_id"].tolist(), map(rows, users["history"]), strict=True)),
    )


def simulated_log(world: NewsWorld, seed: int) -> Timeline:
    """The clicked slates of a simulated site that shows the most read and the newest."""
    run = play_news(MostRead(900, newest=2), world, seed)
    articles, kept = draw_world(world, np.random.default_rng(seed)), run.clicked >= 0
    events = zip(*(column[kept].tolist() for column in (run.readers, run.clicked, run.slates)), strict=True)
    return Timeline(events, articles.vectors, tags=articles.sections, event_times=run.times[kept])


def _table(path: Path, *columns: str) -> pd.DataFrame:
    table = pd.read_parquet(path)
    if missing := [column for column in columns if column not in table]:
        raise ValueError(f"{path} has no column {missing[0]!r}")
    return table
