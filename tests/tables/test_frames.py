"""A DataFrame gives what the same table gives as a file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pyrec import Recommender
from pyrec.evaluate import evaluate, evaluate_files
from pyrec.replay import replay, replay_files
from pyrec.tables import read_log

VECTORS = np.random.default_rng(0).normal(size=(30, 8))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    random, n = np.random.default_rng(0), 400
    slates = [random.choice(30, 3, replace=False).tolist() for _ in range(n)]
    columns = {"User ID": random.integers(40, size=n), "slate": slates, "chances": [[1 / 30, 1 / 29, 1 / 28]] * n}
    columns["time"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(random.permutation(n), "min")
    columns["clicked"] = [slate[: slate[1] % 3] for slate in slates]
    pd.DataFrame(columns).to_parquet(path := tmp_path_factory.mktemp("frames") / "log.parquet")
    np.save(path.with_name("vectors.npy"), VECTORS)
    return path


@pytest.mark.parametrize(
    "read",
    [
        pd.read_parquet,
        pl.read_parquet,
        lambda path: pd.read_parquet(path, dtype_backend="pyarrow"),
        lambda path: pd.read_parquet(path).set_index("time"),
    ],
)
def test_a_log_goes_into_replay_and_evaluate(path, read):
    frame, vectors = read(path), path.with_name("vectors.npy")
    assert read_log(frame, None).times == read_log(path, None).times
    expected = str(replay_files(path, vectors))
    assert str(replay(frame, VECTORS)) == str(replay_files(frame, vectors)) == expected
    expected = str(evaluate_files(path, vectors))
    assert str(evaluate(frame, VECTORS)) == str(evaluate_files(frame, vectors)) == expected


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_articles_and_users_may_be_frames_too(path, kind):
    articles = kind({"item_id": range(30), "title": [f"Story {n}" for n in range(30)], "section": ["a", None] * 15})
    users = kind({"user_id": [99], "history": [[1, 2]]})
    rec = replay_files(
        path, articles, vectors=path.with_name("vectors.npy"), users=users, tag_column="section"
    ).recommender
    assert (rec.get_item(0)["tags"], rec.get_item(1)["tags"], rec.export_user(99)["history"]) == (["a"], [], [1, 2])


def test_gaps_are_no_clicks_and_a_fault_names_its_row():
    frame = pd.DataFrame(
        {"user": [1, 2, None], "slate": [[1, 2]] * 3, "item": pd.array([1, None, 2]), "time": range(3)}
    )
    assert [event.item for event in read_log(frame[:2], None).events] == [1, None]
    with pytest.raises(ValueError, match="the log, row 3: user is missing"):
        replay(frame)


def test_the_index_of_the_vectors_gives_the_ids(path):
    frame = pd.DataFrame(np.eye(3), index=["a", "b", "c"])
    assert Recommender(frame).item_ids == ["a", "b", "c"]
    assert Recommender(frame, [4, 5, 6]).item_ids == [4, 5, 6]
    assert Recommender(frame.reset_index(drop=True)[1:]).item_ids == [1, 2]
    assert Recommender(pd.Series(list(np.eye(2)), [7, 3])).item_ids == [7, 3]
    assert replay([(1, "a"), (1, "b")], frame).recommender.item_ids == ["a", "b", "c"]
    with pytest.raises(ValueError, match="reset_index"):
        Recommender(pd.concat([frame, frame]))
