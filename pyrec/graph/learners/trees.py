"""Tree ensembles: extremely randomised trees in NumPy, and LightGBM's boosted trees."""

import numpy as np

from pyrec.base.extras import require
from pyrec.graph.arrays import Floats, Integers, Matrix, dense, one_hot, shares
from pyrec.graph.folds import Fold

_TREES = 40
_MAX_ROWS = 20_000  # a tree's sample
_MAX_DEPTH = 24
_TRIED_CELLS = 15_000
_BATCH_CELLS = 400_000  # trees times rows grown or routed at once


def telling_columns(features: Matrix, fold: Fold, count: int) -> Floats:
    """The columns whose means differ most between the fold's classes."""
    rows, members = features[fold.nodes], one_hot(fold.labels, fold.n_classes)
    mean = rows.mean(axis=0)
    between = ((rows.T @ members) ** 2 / np.maximum(members.sum(axis=0), 1)).sum(axis=1) / len(members) - mean**2
    total = (rows * rows).mean(axis=0) - mean**2
    return dense(features[:, np.argsort(-between / (np.abs(total) + 1e-9))[:count]])


def extra_trees(table: Floats, fold: Fold, leaf: int) -> Floats:
    """Every node's probabilities, from trees with at least `leaf` examples in a leaf."""
    table = np.ascontiguousarray(table, np.float32)
    n_rows = min(len(fold.nodes), _MAX_ROWS)
    batch = max(1, _BATCH_CELLS // max(n_rows, len(table) // 4))
    total = np.zeros((len(table), fold.n_classes), np.float32)
    for start in range(0, _TREES, batch):
        samples = [fold.random.permutation(len(fold.nodes))[:n_rows] for _ in range(min(batch, _TREES - start))]
        total += _grow(table, fold, np.array(samples), leaf)
    return shares(total)


def _grow(table: Floats, fold: Fold, samples: Integers, leaf: int) -> Floats:
    """Grow a tree on each row of `samples`, all a level at a time, and sum their predictions."""
    n_trees, (n_nodes, width), cells = len(samples), table.shape, table.ravel()
    offsets, labels = fold.nodes[samples.ravel()] * width, fold.labels[samples.ravel()]
    branch = np.repeat(np.arange(n_trees), samples.shape[1])  # sorted at every level
    # Every node goes down each tree while it grows, so no tree is stored.
    riders = np.arange(n_trees * n_nodes)
    rider_offsets, rider_branch = riders % n_nodes * width, riders // n_nodes
    leaf_of, leaves, n_leaves = np.empty_like(riders), [], 0
    for depth in range(_MAX_DEPTH + 1):
        keys = branch * fold.n_classes + labels
        counts = np.bincount(keys, minlength=(branch[-1] + 1) * fold.n_classes).reshape(-1, fold.n_classes)
        splits, column, threshold = _best_splits(cells, width, offsets, branch, keys, counts, leaf, fold)
        splits &= depth < _MAX_DEPTH
        leaves.append(shares(counts[~splits].astype(np.float32)))
        going = splits[rider_branch]
        leaf_of[riders[~going]] = (n_leaves + np.cumsum(~splits) - 1)[rider_branch[~going]]
        n_leaves += len(leaves[-1])
        if not splits.any():
            break
        child = 2 * (np.cumsum(splits) - 1)
        riders, rider_offsets, rider_branch = riders[going], rider_offsets[going], rider_branch[going]
        rider_branch = child[rider_branch] + (cells[rider_offsets + column[rider_branch]] > threshold[rider_branch])
        going = splits[branch]
        offsets, labels, branch = offsets[going], labels[going], branch[going]
        branch = child[branch] + (cells[offsets + column[branch]] > threshold[branch])
        order = np.argsort(branch, kind="stable")
        offsets, labels, branch = offsets[order], labels[order], branch[order]
    values = np.vstack(leaves)
    total = np.zeros((n_nodes, fold.n_classes), np.float32)
    for reached in leaf_of.reshape(n_trees, n_nodes):
        total += values[reached]
    return total


def _best_splits(
    cells: Floats,
    width: int,
    offsets: Integers,
    branch: Integers,
    keys: Integers,
    counts: Integers,
    leaf: int,
    fold: Fold,
) -> tuple[np.ndarray, Integers, Floats]:
    """For each branch: whether to split, and the best by Gini impurity of a few random columns and thresholds."""
    sizes = counts.sum(axis=1)
    starts = np.cumsum(sizes) - sizes
    unsplit = np.einsum("ij,ij->i", counts, counts) / sizes + 1e-9
    best, best_column, best_threshold = unsplit.copy(), np.zeros_like(sizes), np.zeros(len(sizes), np.float32)
    # With few examples a wider search costs little, and finds the one column that may matter.
    tries = int(np.clip(_TRIED_CELLS / len(fold.nodes), min(np.sqrt(width), 10), min(width, 40)))
    for _ in range(tries):
        fold.deadline.check()
        column = fold.random.integers(width, size=len(sizes))
        values = cells[offsets + column[branch]]
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        threshold = low + (high - low) * fold.random.random(len(sizes), np.float32)
        right = np.bincount(keys, values > threshold[branch], counts.size).reshape(counts.shape)
        left, n_right = counts - right, np.einsum("ij->i", right)
        purity = np.einsum("ij,ij->i", right, right) / np.maximum(n_right, 1)
        purity += np.einsum("ij,ij->i", left, left) / np.maximum(sizes - n_right, 1)
        better = (purity > best) & (np.minimum(n_right, sizes - n_right) >= leaf)
        best[better], best_column[better], best_threshold[better] = purity[better], column[better], threshold[better]
    return best > unsplit, best_column, best_threshold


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
