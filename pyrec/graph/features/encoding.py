"""Turn a table of numeric and categorical features into a matrix, with rows about 1 long."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pyrec.graph.arrays import Floats, Matrix, dense, sparse_unit_rows
from pyrec.graph.clock import Deadline

NARROW = 64  # up to this many columns are measurements, even if most of their values are zero
WORD_DENSITY = 0.25
_CHUNK_CELLS = 2_000_000


def encoded(table: pd.DataFrame, categorical: frozenset[str], deadline: Deadline) -> list[Matrix]:
    """No matrix if no column varies. Counts of words give two: weighed by TF-IDF, and plain."""
    is_category = np.array([str(column) in categorical for column in table.columns], bool)
    numeric = np.flatnonzero(~is_category)
    words, measures = [], []
    step = max(1, _CHUNK_CELLS // len(table))
    for start in range(0, len(numeric), step):
        deadline.check()
        columns = table.iloc[:, numeric[start : start + step]].to_numpy(np.float64, na_value=np.nan).T
        known = np.isfinite(columns)
        columns = np.where(known, columns, 0)
        counts = np.count_nonzero(columns, axis=1)
        is_word = (counts < WORD_DENSITY * len(table)) | (counts == np.count_nonzero(columns == 1, axis=1))
        is_word &= (columns.min(axis=1) >= 0) & (len(numeric) > NARROW)
        words.append(sparse.csr_array(columns[is_word]).log1p().astype(np.float32))
        for values, present in zip(columns[~is_word], known[~is_word], strict=True):
            measures += _measure(values, present)

    indicators = []
    for column in np.flatnonzero(is_category).tolist():
        deadline.check()
        indicators.append(_indicators(table.iloc[:, column]))

    blocks = []
    if measures:
        # A few measurements should not outweigh all the words beside them.
        blocks.append(np.ascontiguousarray(np.array(measures).T) / math.sqrt(max(len(measures), 8)))
    if any(part.nnz for part in indicators):
        blocks.append(sparse_unit_rows(sparse.hstack(indicators, format="csr")))
    if not any(part.nnz for part in words):
        return [_joined(blocks, len(measures))] if blocks else []
    word_by_node = sparse.vstack(words, format="csr")
    counts = word_by_node.T.tocsr()
    return [_joined([*blocks, block], len(measures)) for block in (_tf_idf(word_by_node), counts)]


def _joined(blocks: list[Matrix], n_measures: int) -> Matrix:
    blocks = [_unit_mean(block) if sparse.issparse(block) else block for block in blocks]
    if sum(block.shape[1] for block in blocks) <= n_measures + NARROW:
        return _unit_mean(np.hstack([dense(block) for block in blocks]))
    return _unit_mean(sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr"))


def _unit_mean(matrix: Matrix) -> Matrix:
    return matrix * np.float32(math.sqrt(matrix.shape[0] / max((matrix * matrix).sum(dtype=np.float64), 1e-30)))


def _measure(values: NDArray[np.float64], known: NDArray[np.bool_]) -> list[Floats]:
    """The standardised column with its tails drawn in, and a mark for missing values if it has any."""
    if not known.any():
        return []
    values = values / max(np.abs(values).max(), 1e-300)
    present = values[known]
    sample = present[:: 1 + len(present) // 4096]
    centre = np.median(sample)
    spread = np.median(np.abs(sample - centre)) or np.abs(present - centre).mean() or 1
    tamed = np.where(known, np.arcsinh((values - centre) / (4 * max(spread, 1e-100))), 0)
    return [((part - part.mean()) / part.std()).astype(np.float32) for part in (tamed, known * 1.0) if np.ptp(part)]


def _tf_idf(word_by_node: Matrix) -> Matrix:
    rarity = 1 + np.log((1 + word_by_node.shape[1]) / (1 + np.diff(word_by_node.indptr)))
    matrix = word_by_node.T.tocsr()
    matrix.data *= rarity.astype(np.float32)[matrix.indices]
    return sparse_unit_rows(matrix)


def _indicators(column: "pd.Series[str]") -> Matrix:
    """A column for each value, a missing one included, that more than one node has and not all do."""
    # As text, because a long file is read in chunks, of which some may parse as integers and some as floats.
    codes, names = pd.factorize(column.astype(str), use_na_sentinel=False)
    codes = pd.factorize(names.str.strip().str.removesuffix(".0"), use_na_sentinel=False)[0][codes]
    counts = np.bincount(codes)
    matrix = sparse.csr_array((np.ones(len(codes), np.float32), (np.arange(len(codes)), codes)))
    return matrix[:, np.flatnonzero((counts > 1) & (counts < len(codes)))]
