import numpy as np
import pandas as pd
import pytest

from pyrec.graph import search


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """Every candidate runs, but on one split of three folds, so that tests need no clock to end them."""
    monkeypatch.setattr(search, "MAX_SPLITS", 1)
    monkeypatch.setattr(search, "FOLDS", 3)


@pytest.fixture
def make_data():
    """The challenge's data, with the even nodes labelled."""

    def make(labels, sources=(), targets=(), weights=1.0, features=None):
        nodes = np.arange(len(labels))
        return {
            "fea_table": pd.DataFrame({"node_index": nodes, **(features or {})}),
            "edge_file": pd.DataFrame({"src_idx": sources, "dst_idx": targets, "edge_weight": weights}),
            "train_label": pd.DataFrame({"node_index": nodes[::2], "label": np.asarray(labels)[::2]}),
            "train_indices": nodes[::2].tolist(),
            "test_indices": nodes[1::2].tolist(),
        }

    return make
