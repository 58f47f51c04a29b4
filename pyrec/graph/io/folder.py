"""Classify the test nodes of a data set folder, and write the predictions."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyrec.base.files import check_outputs, replacing
from pyrec.graph.clock import Deadline
from pyrec.graph.io.dataset import Dataset
from pyrec.graph.model import Model, check_budget
from pyrec.graph.report import Step

_READING_SHARE = 0.55  # of the budget, after which features are given up
_LEAST_BUDGET = 0.1


def classify_folder(
    path: Path,
    output: Path,
    *,
    time_budget: float | None,
    probabilities: Path | None,
    score: bool,
    seed: int,
    started: float,
) -> str:
    """Return the report. The budget runs from `started`, on the monotonic clock."""
    importing = time.monotonic() - started
    dataset = Dataset.open(path)
    budget = dataset.time_budget if time_budget is None else time_budget
    if budget is None:
        raise ValueError(f"{dataset.folder / 'config.yml'}: there is no time_budget; give --time-budget")
    check_budget(budget)
    inputs = [*map(Path, dataset.names.values()), dataset.folder / "config.yml", dataset.answers_file]
    check_outputs([output, probabilities], inputs)
    if score and not dataset.answers_file.is_file():
        raise FileNotFoundError(f"{dataset.answers_file}: there is no such file to score against")

    data, has_features = dataset.read(Deadline(started + _READING_SHARE * budget - time.monotonic()))
    spent = time.monotonic() - started
    # Python started before the clock did, and has to exit. Both slow down as imports do on a busy machine.
    reserve = 0.2 + 0.8 * importing + 2e-6 * len(data["test_indices"]) * (dataset.n_class if probabilities else 1)
    model = Model(seed, names=dataset.names)
    predicted = model.train_predict(data, max(budget - spent - reserve, _LEAST_BUDGET), dataset.n_class, dataset.schema)
    with replacing(output) as temporary:
        temporary.write_text("\n".join(["label", *map(str, predicted.tolist())]) + "\n")
    if probabilities:
        with replacing(probabilities) as temporary, temporary.open("w") as file:
            header = "\t".join(f"class_{index}" for index in range(dataset.n_class))
            np.savetxt(file, model.probabilities, "%.6f", "\t", header=header, comments="")

    assert model.report is not None
    steps = (Step("importing", importing), Step("reading the files", spent - importing), *model.report.steps)
    lines = [str(replace(model.report, steps=steps, seconds=time.monotonic() - started))]
    if not has_features:
        lines.append("There was no time to read the features, so they were not used; raise --time-budget.")
    lines.append(f"Wrote {len(predicted):,} predictions to {output}.")
    if score and len(predicted):
        lines.append(f"Test accuracy {np.mean(predicted == dataset.answers(data['test_indices'])):.2%}.")
    return "\n".join(lines)
