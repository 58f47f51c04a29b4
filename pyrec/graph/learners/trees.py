"""Tree ensembles: scikit-learn's extremely randomised trees, and LightGBM's boosted trees."""

import numpy as np

from pyrec.base.extras import require
from pyrec.graph.arrays import Floats, Matrix, dense, one_hot, shares
from pyrec.graph.folds import Fold

_TREES = 80
_MAX_ROWS = 20_000  # a tree's sample
_MAX_DEPTH = 24
_TRIED_CELLS = 15_000


def telling_columns(features: Matrix, fold: Fold, count: int) -> Floats:
    """The columns whose means differ most between the fold's classes."""
    rows, members = features[fold.nodes], one_hot(fold.labels, fold.n_classes)
    mean = rows.mean(axis=0)
    between = ((rows.T @ members) ** 2 / np.maximum(members.sum(axis=0), 1)).sum(axis=1) / len(members) - mean**2
    total = (rows * rows).mean(axis=0) - mean**2
    return dense(features[:, np.argsort(-between / (np.abs(total) + 1e-9))[:count]])


def extra_trees(table: Floats, fold: Fold, leaf: int) -> Floats:
    """Every node's probabilities, from trees with at least `leaf` examples in a leaf."""
    tree_class = require("sklearn.tree", "graph").ExtraTreeClassifier
    table = np.ascontiguousarray(table, np.float32)
    width = table.shape[1]
    # With few examples a wider search costs little, and finds the one column that may matter.
    tries = int(np.clip(_TRIED_CELLS / len(fold.nodes), min(np.sqrt(width), 10), min(width, 40)))
    # scikit-learn warns of classes with under two examples on average. Each example twice gives the same tree.
    copies = 1 + (2 * fold.n_classes > len(fold.nodes))
    total = np.zeros((len(table), fold.n_classes), np.float32)
    # scikit-learn's own forest cannot stop at a deadline, and resets the warning filters that all threads share.
    for seed in fold.random.integers(2**31, size=_TREES).tolist():
        fold.deadline.check()
        sample = np.sort(fold.random.permutation(len(fold.nodes))[:_MAX_ROWS]).repeat(copies)
        tree = tree_class(max_depth=_MAX_DEPTH, min_samples_leaf=leaf * copies, max_features=tries, random_state=seed)
        tree.fit(table[fold.nodes[sample]], fold.labels[sample], check_input=False)
        leaves = np.zeros((tree.tree_.node_count, fold.n_classes), np.float32)
        leaves[:, tree.classes_] = tree.tree_.value[:, 0]  # the sample may lack a class
        total += leaves[tree.apply(table, check_input=False)]
    return shares(total)


def boosted_trees(table: Floats, fold: Fold) -> Floats:
    lightgbm = require("lightgbm", "graph")
    settings = {
        "objective": "multiclass",
        "num_class": fold.n_classes,
        "learning_rate": 0.1,
        "num_leaves": int(np.clip(np.sqrt(len(fold.nodes)) / 6, 4, 48)),
        "min_data_in_leaf": 5,
        "feature_fraction": 0.3,
        "lambda_l2": 5,
        "max_bin": 63,
        "num_threads": 1,
        "force_col_wise": True,
        "seed": int(fold.random.integers(2**31)),
        "verbosity": -1,
    }
    examples = lightgbm.Dataset(table[fold.nodes], fold.labels)
    booster = lightgbm.train(settings, examples, 60, callbacks=[lambda _: fold.deadline.check()])
    parts = []
    for start in range(0, len(table), 4096):
        fold.deadline.check()
        parts.append(booster.predict(table[start : start + 4096], num_threads=1).astype(np.float32))
    return np.vstack(parts)
