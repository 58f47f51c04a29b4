import numpy as np
import pandas as pd
import pytest

from bench.news.logs import read_prepared
from bench.news.runs import log_figures


@pytest.fixture
def folder(tmp_path):
    events = [
        ("a", 0, ["x"], ["x", "y", "z"]),
        ("b", 1, ["x"], ["x", "y", "gone"]),
        ("c", 2, ["gone"], ["gone", "y"]),
        ("c", 3, ["x", "z"], ["x", "y", "z", "w"]),
        ("d", 4, ["x"], ["x", "y"]),
    ]
    pd.DataFrame(events, columns=["user_id", "time", "clicked", "slate"]).to_parquet(tmp_path / "events.parquet")
    pd.DataFrame({"item_id": list("xyzw"), "category": list("ppqq")}).to_parquet(tmp_path / "articles.parquet")
    pd.DataFrame({"user_id": ["d"], "history": [["x", "gone"]]}).to_parquet(tmp_path / "users.parquet")
    np.save(tmp_path / "vectors.npy", np.eye(4))
    return tmp_path


def test_a_prepared_log_by_hand(folder):
    """Only c's second event is scored. Of its clicks, x is the most read; z beats y, and loses to the unseen w."""
    figures = log_figures(read_prepared(folder), 0, ["use_trend"])
    assert (figures["Most read, 1 h"]["hit_rate"], figures["Most read, 1 h"]["auc"]) == (0.5, 0.75)
    assert figures["pyrec, no refits"]["hit_rate"] == figures["... and no trend"]["hit_rate"] == 1


def test_a_missing_column_is_named(folder):
    pd.DataFrame({"id": ["x"]}).to_parquet(folder / "articles.parquet")
    with pytest.raises(ValueError, match=r"articles\.parquet has no column 'item_id'"):
        read_prepared(folder)
