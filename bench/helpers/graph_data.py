"""Generated and stored graphs, in the form of the AutoGraph challenge."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Graph:
    features: pd.DataFrame
    edges: pd.DataFrame
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray


def generated(n_nodes: int, n_edges: int, n_classes: int = 10, n_features: int = 32) -> Graph:
    """Directed and weighted, with skewed degrees and classes. An edge in seven is drawn within its class."""
    random = np.random.default_rng(0)
    labels = np.sort((n_classes * random.random(n_nodes) ** 1.5).astype(int))
    sizes = np.bincount(labels)
    order = random.permutation(n_nodes)
    sources = order[(n_nodes * random.random(n_edges) ** 2).astype(int)]
    alike = (np.cumsum(sizes) - sizes)[labels[sources]] + random.integers(sizes[labels[sources]])
    targets = np.where(random.random(n_edges) < 1 / 7, alike, random.integers(n_nodes, size=n_edges))
    features = 0.2 * random.normal(size=(n_classes, n_features))[labels] + random.normal(size=(n_nodes, n_features))
    # Renumbered, so that neither a node's number nor its place in memory follows its class.
    old_of_new = random.permutation(n_nodes)
    new_of_old = np.argsort(old_of_new)
    edges = _edges(new_of_old[sources], new_of_old[targets], random.integers(1, 6, n_edges))
    train, test = np.split(np.arange(n_nodes), [int(0.4 * n_nodes)])
    return Graph(pd.DataFrame(features[old_of_new].round(3)), edges, labels[old_of_new], train, test)


def stored(path: Path) -> Graph:
    """From arrays n_nodes, src, dst, weight, labels, train_idx and test_idx, and CSR features if there are any."""
    with np.load(path) as arrays:
        features = np.zeros((int(arrays["n_nodes"]), 0))
        if "feat_shape" in arrays:
            parts = tuple(arrays[f"feat_{part}"] for part in ("data", "indices", "indptr"))
            features = sparse.csr_array(parts, shape=tuple(arrays["feat_shape"]), dtype=np.float32).toarray()
        edges = _edges(arrays["src"], arrays["dst"], arrays["weight"])
        return Graph(pd.DataFrame(features), edges, arrays["labels"], arrays["train_idx"], arrays["test_idx"])


def _edges(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"src_idx": sources, "dst_idx": targets, "edge_weight": weights})


def write_folder(graph: Graph, path: Path) -> None:
    inner = path / "train.data"
    inner.mkdir(parents=True)
    names = [f"f{column}" for column in graph.features.columns]
    cells = np.column_stack([np.arange(len(graph.labels)), graph.features])
    header = "\t".join(["node_index", *names])
    np.savetxt(inner / "feature.tsv", cells, ["%d"] + ["%g"] * len(names), "\t", header=header, comments="")
    graph.edges.to_csv(inner / "edge.tsv", sep="\t", index=False)
    for part, nodes, place in ("train", graph.train, inner), ("test", graph.test, path):
        (inner / f"{part}_node_id.txt").write_text("".join(f"{node}\n" for node in nodes))
        labels = pd.Series(graph.labels[nodes], pd.Index(nodes, name="node_index"), name="label")
        labels.to_csv(place / f"{part}_label.tsv", sep="\t")
    schema = ", ".join(f"{name}: num" for name in names)
    (inner / "config.yml").write_text(f"n_class: {graph.labels.max() + 1}\nschema: {{{schema}}}\ntime_budget: 100\n")
