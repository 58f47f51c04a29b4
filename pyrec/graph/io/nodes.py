"""Classify the unlabelled nodes of a graph given as tables, and write the predictions by id."""

import time
from pathlib import Path

from pyrec.base.files import check_outputs
from pyrec.graph.io.rows import write_rows
from pyrec.graph.io.user_tables import GraphSource, read_graph
from pyrec.graph.model import Model, check_budget

DEFAULT_BUDGET = 60
_LEAST_SHARE = 0.25  # of the budget, kept for learning however long the reading took


def classify_tables(
    source: GraphSource,
    output: Path,
    *,
    time_budget: float | None,
    probabilities: Path | None,
    seed: int,
    started: float,
) -> str:
    """Return the report. The budget runs from `started`, on the monotonic clock."""
    importing = time.monotonic() - started
    budget = DEFAULT_BUDGET if time_budget is None else time_budget
    check_budget(budget)
    check_outputs([output, probabilities], [source.edges, source.labels, source.features])
    graph = read_graph(source)
    ids = [graph.ids[node] for node in graph.data["test_indices"]]
    if not ids:
        raise ValueError(f"every node has a label in {source.labels}, so there is nothing to predict")

    reserve = 0.2 + 0.8 * importing + 2e-6 * len(ids) * (3 + len(graph.classes) * bool(probabilities))
    left = budget - (time.monotonic() - started) - reserve
    model = Model(seed)
    predicted = model.train_predict(graph.data, max(left, _LEAST_SHARE * budget), len(graph.classes))
    chances = model.probabilities.astype(float)
    rows = zip(ids, (graph.classes[label] for label in predicted), chances.max(axis=1).round(4).tolist(), strict=True)
    lines = [*graph.notes, str(model.report), *write_rows(output, ("node_id", "label", "confidence"), (), rows)]
    if probabilities:
        names = [f"class_{name}" for name in graph.classes]
        by_node = ([node, *row.round(6).tolist()] for node, row in zip(ids, chances, strict=True))
        write_rows(probabilities, ["node_id"], names, by_node)
    if left < _LEAST_SHARE * budget:
        lines.append("Starting and reading took most of the budget; raise --time-budget.")
    return "\n".join([*lines, f"Wrote {len(ids):,} predictions to {output}."])
