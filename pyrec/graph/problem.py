"""Check the challenge's tables, and renumber their nodes and classes from zero."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrec.graph.arrays import Integers
from pyrec.tables.table import column_key, shown

MAX_CLASSES = 1000
MAX_NODES_TIMES_CLASSES = 100_000_000
PARTS = ("fea_table", "edge_file", "train_label", "train_indices", "test_indices")
_SAMPLE_CELLS = 1000
_LIKE_A_NUMBER = re.compile(r"\W*+\d[\d.,'\s]*+([eE][-+]?\d+)?\W*")  # also 1,5 and (3) and $1 000


@dataclass(frozen=True, eq=False)
class Problem:
    features: pd.DataFrame  # a row a node
    categorical: frozenset[str]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float64]
    train: Integers
    labels: Integers  # of `train`, as places in `classes`
    classes: Integers  # those that have an example
    test: Integers

    @property
    def n_nodes(self) -> int:
        return len(self.features)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def label_of_each_node(self) -> Integers:
        """-1 where it is not known."""
        known = np.full(self.n_nodes, -1)
        known[self.train] = self.labels
        return known


def checked_problem(
    data: Mapping[str, Any], n_class: int, schema: Mapping[str, str] | None, names: Mapping[str, str]
) -> Problem:
    """`names` says what errors call each part of `data`."""
    _check_arguments(data, n_class, schema)
    table_name, edge_name, label_name, train_name, test_name = (names.get(part, part) for part in PARTS)
    table, edges = data["fea_table"], data["edge_file"]
    id_column = _column(table, table_name, "node_index")
    nodes = pd.Index(_integers(table[id_column], table_name, "node_index"))
    if nodes.has_duplicates:
        raise ValueError(f"{table_name}: node {nodes[nodes.duplicated()][0]} has more than one row")
    check_size(len(nodes), int(n_class))

    def places(values: Any, name: str, what: str) -> Integers:
        cells = np.asarray(values if hasattr(values, "shape") else list(values))
        if cells.dtype == bool:
            raise ValueError(f"{name}: {what} must be nodes' numbers, not a mask of True and False")
        ids = _integers(cells, name, what)
        found = nodes.get_indexer(pd.Index(ids))
        if (found < 0).any():
            row = found.argmin()
            raise ValueError(f"{name}, row {row + 1}: {what} {ids[row]} is an unknown node; it is not in {table_name}")
        return found

    sources, targets = (
        places(edges[_column(edges, edge_name, end)] if len(edges) else [], edge_name, end).astype(np.int32)
        for end in ("src_idx", "dst_idx")
    )
    labelled, labels = checked_labels(data["train_label"], label_name, n_class)
    train, first = np.unique(places(labelled, label_name, "node_index"), return_index=True)
    places(data["train_indices"], train_name, "node_index")
    classes, labels = np.unique(labels[first], return_inverse=True)
    return Problem(
        *_features(table.drop(columns=id_column), schema or {}, table_name),
        sources,
        targets,
        _weights(edges, edge_name),
        train,
        labels,
        classes,
        places(data["test_indices"], test_name, "node_index"),
    )


def checked_labels(table: pd.DataFrame, name: str, n_class: int) -> tuple[Integers, Integers]:
    """The nodes and their labels. A node may repeat, with the same label."""
    if table.empty:
        raise ValueError(f"{name}: there are no labels")
    nodes = _integers(table[_column(table, name, "node_index")], name, "node_index")
    labels = _integers(table[_column(table, name, "label", "class")], name, "label")
    if (outside := (labels < 0) | (labels >= n_class)).any():
        row = outside.argmax()
        raise ValueError(f"{name}, row {row + 1}: label {labels[row]} is out of range; n_class is {n_class}")
    _, first, node_of_row = np.unique(nodes, return_index=True, return_inverse=True)
    if (differs := labels != labels[first][node_of_row]).any():
        raise ValueError(f"{name}, row {differs.argmax() + 1}: node {nodes[differs.argmax()]} has two different labels")
    return nodes, labels


def _check_arguments(data: Mapping[str, Any], n_class: int, schema: Mapping[str, str] | None) -> None:
    if not isinstance(data, Mapping):
        raise TypeError(f"data must be a dictionary of {', '.join(PARTS)}")
    if missing := [part for part in PARTS if part not in data]:
        raise ValueError(f"data has no {', '.join(missing)}")
    for part in PARTS[:3]:
        if not isinstance(data[part], pd.DataFrame):
            raise TypeError(f"{part} must be a data frame, not {type(data[part]).__name__}")
    for part in PARTS[3:]:
        if not isinstance(data[part], Iterable) or isinstance(data[part], str | bytes):
            raise TypeError(f"{part} must be a list of nodes, not {shown.repr(data[part])}")
    check_n_class(n_class)
    if schema is not None and not isinstance(schema, Mapping):
        raise TypeError(f"schema must map columns to types, or be None; got {shown.repr(schema)}")


def check_n_class(n_class: Any) -> None:
    if isinstance(n_class, bool) or not isinstance(n_class, Integral) or not 1 <= int(n_class) <= MAX_CLASSES:
        raise ValueError(f"n_class must be a whole number from 1 to {MAX_CLASSES:,}, got {shown.repr(n_class)}")


def check_size(n_nodes: int, n_class: int) -> None:
    if n_nodes * n_class > MAX_NODES_TIMES_CLASSES:
        raise ValueError(f"{n_nodes:,} nodes times {n_class:,} classes is more than {MAX_NODES_TIMES_CLASSES:,}")


def _column(table: pd.DataFrame, name: str, *wanted: str) -> Any:
    keys = set(map(column_key, wanted))
    for column in table.columns:
        if column_key(str(column)) in keys:
            return column
    present = ", ".join(shown.repr(column) for column in table.columns[:8])
    raise ValueError(f"{name}: no column named {' or '.join(wanted)}; the columns are {present}")


def _numbers(values: Any, name: str, what: str) -> NDArray[Any]:
    cells = np.asarray(values)
    if cells.ndim != 1:
        raise ValueError(f"{name}: {what} must be one column, not of shape {cells.shape}")
    if cells.dtype.kind in "iu":
        return cells
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(np.float64)
    if not (finite := np.isfinite(numbers)).all():
        row = finite.argmin()
        fault = "is missing" if pd.isna(cells[row]) else f"{shown.repr(str(cells[row]))} is not a finite number"
        raise ValueError(f"{name}, row {row + 1}: {what} {fault}")
    return numbers


def _integers(values: Any, name: str, what: str) -> Integers:
    numbers = _numbers(values, name, what)
    if numbers.dtype.kind == "f" and (bad := (numbers % 1 != 0) | (np.abs(numbers) > 2**53)).any():
        raise ValueError(f"{name}, row {bad.argmax() + 1}: {what} {numbers[bad.argmax()]} is not a whole number")
    return numbers.astype(np.intp, copy=False)


def _weights(edges: pd.DataFrame, name: str) -> NDArray[np.float64]:
    if edges.empty or edges.shape[1] == 2:
        return np.ones(len(edges))
    column = _column(edges, name, "edge_weight", "weight")
    return _numbers(edges[column], name, "edge_weight").astype(np.float64, copy=False)


def _features(table: pd.DataFrame, schema: Mapping[str, str], name: str) -> tuple[pd.DataFrame, frozenset[str]]:
    """The table with its numeric columns as numbers, and the names of the other columns."""
    if table.columns.has_duplicates:
        raise ValueError(f"{name}: two columns are named {table.columns[table.columns.duplicated()][0]!r}")
    kinds = {column_key(str(column)): str(kind).lower() for column, kind in schema.items()}
    categorical = set()
    for column, dtype in table.dtypes.items():
        kind, is_numeric = kinds.get(column_key(str(column)), ""), pd.api.types.is_numeric_dtype(dtype)
        if not is_numeric and (kind.startswith("num") or (not kind and _holds_measurements(table[column]))):
            known = table[column].notna()
            try:
                numbers = _numbers(table[column].astype(object).where(known, 0), name, str(column))
            except ValueError as error:
                raise ValueError(f"{error}; write it plainly, leave it empty, or call it cat in the schema") from None
            table[column] = np.where(known, numbers, np.nan)
        elif "cat" in kind or not is_numeric:
            categorical.add(str(column))
    return table, frozenset(categorical)


def _holds_measurements(column: "pd.Series[Any]") -> bool:
    """Whether nearly all its values look like numbers. As categories they would be lost, since few of them repeat."""
    values = column.dropna().head(_SAMPLE_CELLS).tolist()
    if column.dtype == "category" or all(isinstance(value, str) and value.isdecimal() for value in values):
        return False  # codes, kept as text on purpose
    distinct = set(map(str, values))
    numbers = sum(bool(_LIKE_A_NUMBER.fullmatch(value)) for value in distinct)
    return numbers > 4 * (len(distinct) - numbers + 1)
