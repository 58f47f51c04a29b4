"""Read a graph from ordinary tables, with the user's own ids and class names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyrec.base.ids import Id
from pyrec.graph.arrays import Integers
from pyrec.graph.io.categories import NO_LABEL, class_key, read_categories
from pyrec.graph.io.lists import first_rows, is_typed, read_list, read_wide
from pyrec.tables.schemas.repeats import without_repeats
from pyrec.tables.table import Table, is_missing, shown
from pyrec.tables.values.ids import id_column

NODE_NAMES = ("node_id", "node", "node_index", "id", "item_id", "article_id", "user_id", "paper_id", "vertex", "name")
LABEL_NAMES = ("label", "class", "category", "class_name", "target", "y", "group", "community", "type", "topic")
WEIGHT_NAMES = ("weight", "edge_weight", "weights", "w", "value", "count", "strength")
_ENDS = (
    *(("source", "target"), ("src", "dst"), ("from", "to"), ("source", "destination"), ("src", "dest"), ("u", "v")),
    *(("node1", "node2"), ("node_a", "node_b"), ("id1", "id2"), ("head", "tail"), ("citing", "cited")),
)
END_NAMES = [(one + end, other + end) for one, other in _ENDS for end in ("", "_id", "_idx", "_node", "_node_id")]


@dataclass(frozen=True)
class GraphSource:
    """Where a graph is, and the names of columns that are not the usual ones."""

    edges: Path
    labels: Path
    features: Path | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    edge_columns: Sequence[str] | None = None  # these three are of files with no header
    label_columns: Sequence[str] | None = None
    feature_columns: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class UserGraph:
    ids: list[Id]
    classes: list[str]
    data: dict[str, Any]  # for `train_predict`, with nodes numbered as in `ids`
    notes: list[str]


class _Nodes:
    """Numbers nodes as they are met. A file of text cannot tell 7 from "7", so they are one node."""

    def __init__(self) -> None:
        self.ids: list[Id] = []
        self.places: dict[str, int] = {}

    def number(self, table: Table, column: str) -> Integers:
        cells = id_column(table, column)
        found: dict[Id, int] = dict.fromkeys(cells, 0)
        for node in found:
            found[node] = self.places.setdefault(str(node), len(self.ids))
            if found[node] == len(self.ids):
                self.ids.append(node)
        return np.fromiter(map(found.__getitem__, cells), np.intp, len(cells))


def read_graph(source: GraphSource) -> UserGraph:
    nodes, notes = _Nodes(), list[str]()
    labelled, labels, classes, label_column = _read_labels(source, nodes, notes)
    edges = _read_edges(source, nodes, notes)
    featured, features = _read_features(source, label_column, nodes, notes)

    n_nodes = len(nodes.ids)
    is_linked = np.bincount(edges[["src_idx", "dst_idx"]].to_numpy().ravel(), minlength=n_nodes) > 0
    if not is_linked[labelled].any():
        raise ValueError(
            f"no labelled node of {source.labels}, such as {shown.repr(nodes.ids[labelled[0]])}, is in {source.edges}, "
            f"whose nodes are like {shown.repr(nodes.ids[is_linked.argmax()])}; the files must use the same ids"
        )
    if source.features and not np.isin(labelled, featured).any():
        raise ValueError(f"no labelled node of {source.labels} is in {source.features}; they must use the same ids")
    notes.append(
        f"Nodes: {n_nodes:,}, of which {len(labelled):,} are labelled and {(~is_linked).sum():,} have no edge."
    )
    if source.features and len(featured) < n_nodes:
        notes.append(f"Nodes with no row of features: {n_nodes - len(featured):,}.")
    table = features.set_axis(featured).reindex(range(n_nodes)).copy()
    data = {
        "fea_table": table.assign(node_index=np.arange(n_nodes)),
        "edge_file": edges,
        "train_label": pd.DataFrame({"node_index": labelled, "label": labels}),
        "train_indices": labelled,
        "test_indices": np.setdiff1d(np.arange(n_nodes), labelled),
    }
    has_text = any(isinstance(node, str) for node in nodes.ids)
    return UserGraph([str(node) if has_text else node for node in nodes.ids], classes, data, notes)


def _read_labels(source: GraphSource, nodes: _Nodes, notes: list[str]) -> tuple[Integers, Integers, list[str], str]:
    """The labelled nodes, their classes, the classes' names and their column."""
    id_names, label_names = _names(source.id_column, NODE_NAMES), _names(source.label_column, LABEL_NAMES)
    table = read_list(
        source.labels,
        [*id_names, *label_names],
        source.label_columns,
        ("node", "label"),
        "--label-columns",
        _some_nodes(source.edges),
    )
    column = table.find(*label_names)
    if column is None and source.label_column is None and len(table.names) == 2:
        column = next(name for name in reversed(table.names) if name != table.find(*id_names))
    column = column or _column(table, label_names, "--label-column")
    ids = _node_column(table, source.id_column, besides=column)
    places = nodes.number(table, ids)
    labels, classes = read_categories(table, column)
    if len(classes) < 2:
        raise ValueError(f"{table.path}: {column} has {len(classes)} class(es); label nodes of two or more")
    rows_of: dict[int, int] = {}
    for row in np.flatnonzero(labels >= 0).tolist():
        first = rows_of.setdefault(places[row], row)
        if labels[first] != labels[row]:
            node = shown.repr(nodes.ids[places[row]])
            raise table.error(row, f"node {node} has another label on {table.place(first)}")
    notes += [*table.notes, f"Labels: nodes: {ids}; classes: {column} ({len(classes):,})."]
    rows = list(rows_of.values())
    return places[rows], labels[rows], classes, column


def _read_edges(source: GraphSource, nodes: _Nodes, notes: list[str]) -> pd.DataFrame:
    named = [name for name in (source.source_column, source.target_column, source.weight_column) if name]
    expected = [*named, *(name for pair in END_NAMES for name in pair), "weight"]
    table = read_list(
        source.edges, expected, source.edge_columns, ("source", "target", "weight"), "--edge-columns", nodes.places
    )
    usual = next((pair for pair in END_NAMES if all(map(table.find, pair))), None)
    weight = table.column(source.weight_column) if source.weight_column else table.find(*WEIGHT_NAMES)
    if usual is None and len(rest := [name for name in table.names if name != weight]) == 2:
        usual = rest[0], rest[1]
    usual = usual or END_NAMES[0]
    start = _column(table, [source.source_column or usual[0]], "--source-column")
    end = _column(table, [source.target_column or usual[1]], "--target-column")
    if start == end:
        raise ValueError(
            f"{table.path}: {start} cannot be both ends of an edge; give --source-column and --target-column"
        )
    edges = pd.DataFrame({"src_idx": nodes.number(table, start), "dst_idx": nodes.number(table, end)})
    if weight:
        weights = pd.to_numeric(table.cells(weight), errors="coerce").astype(np.float64)
        if not (finite := np.isfinite(weights)).all():
            cell = table.cells(weight)[row := int(finite.argmin())]
            fault = "is missing" if is_missing(cell) else f"{shown.repr(cell)} is not a finite number"
            raise table.error(row, f"{weight} {fault}")
        edges["edge_weight"] = weights
    notes += [*table.notes, f"Edges: {len(edges):,}, from {start} to {end}; weights: {weight or 'none'}."]
    return edges


def _read_features(source: GraphSource, label: str, nodes: _Nodes, notes: list[str]) -> tuple[Integers, pd.DataFrame]:
    if source.features is None:
        return np.empty(0, np.intp), pd.DataFrame()
    table = read_wide(source.features, _names(source.id_column, NODE_NAMES), source.feature_columns, nodes.places)
    ids = _node_column(table, source.id_column)
    table = without_repeats(table, ids)
    places = nodes.number(table, ids)
    if (repeated := pd.Index(places).duplicated()).any():
        row = int(repeated.argmax())
        raise table.error(row, f"node {shown.repr(nodes.ids[places[row]])} has more than one row")
    # The labels themselves would pass validation and say nothing of the other nodes.
    unused = [ids, table.find(label), "unnamed_0", "unnamed:_0"]
    columns: dict[str, Any] = {}
    for name in (name for name in table.names if name not in unused):
        columns |= _feature(table, name)
    taken = ", ".join(list(columns)[:8]) + f" and {len(columns) - 8:,} more" * (len(columns) > 8)
    notes += [*table.notes, f"Features: nodes: {ids}; values: {taken or 'none'}."]
    return places, pd.DataFrame(
        {f"feature_{place}": cells for place, cells in enumerate(columns.values())}, range(len(places))
    )


def _feature(table: Table, name: str) -> dict[str, Any]:
    """Numbers or categories, by name. A column of lists of numbers, such as embeddings, gives several."""
    cells = table.cells(name)
    if lists := [cell for cell in cells if isinstance(cell, list)]:
        gap = [np.nan] * len(lists[0])
        try:
            block = np.array([gap if is_missing(cell) else cell for cell in cells], float).reshape(len(cells), len(gap))
        except (ValueError, TypeError):
            raise ValueError(f"{table.path}: the lists of {name} must hold numbers, and be of one length") from None
        return {f"{name}[{place}]": column for place, column in enumerate(block.T)}
    with suppress(ValueError, TypeError, OverflowError):
        return {name: cells.astype(float)}
    texts = pd.Series([None if cell is None else str(cell).strip() for cell in cells], dtype=object)
    values = [text for text in texts.dropna().unique() if class_key(text) not in NO_LABEL]
    texts = texts.where(texts.isin(values))
    numbers = pd.to_numeric(texts, errors="coerce")
    if not (is_word := numbers.isna() & texts.notna()).any():
        return {name: numbers.to_numpy(float)}
    # As categories, measurements would be lost, since few of them repeat.
    alike = sum(bool(re.fullmatch(r"\W*+\d[\d.,'\s]*+([eE][-+]?\d+)?\W*", value)) for value in values)
    if alike > 4 * (len(values) - alike + 1):
        row = int(is_word.argmax())
        raise table.error(row, f"{name} {shown.repr(texts[row])} is not a number; write it plainly, or leave it empty")
    return {name: texts.astype("category")}


def _some_nodes(edges: Path) -> set[str]:
    """By which a first row of labels is told from a header."""
    return set() if is_typed(edges) else {cell for row in first_rows(edges)[1:] for cell in row[:2]}


def _names(named: str | None, usual: Sequence[str]) -> Sequence[str]:
    return [named] if named else usual


def _node_column(table: Table, named: str | None, besides: str | None = None) -> str:
    """The named one, a usual one or the first."""
    if named:
        return _column(table, [named], "--id-column")
    names = [name for name in table.names if name != besides]
    usual = table.find(*(name for name in NODE_NAMES if name != besides))
    return usual or next((name for name in names if name.endswith("_id")), None) or (names or table.names)[0]


def _column(table: Table, names: Sequence[str], flag: str) -> str:
    if found := table.find(*names):
        return found
    present = ", ".join(map(shown.repr, table.names[:20]))
    raise ValueError(f"{table.path}: no column named {names[0]}; the columns are {present}. Name it with {flag}")
