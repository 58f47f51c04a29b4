"""Every command, run as a user runs it, on generated files whose sizes follow the catalogue's."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.helpers import graph_data
from bench.helpers.command import progress
from bench.helpers.measure import WrongResult
from bench.helpers.workload import SLATE, Vectors, draw_histories
from bench.serve.load import serving

_WORDS = "market storm election league vaccine court budget rocket harvest museum strike reactor border film".split()  # noqa: SIM905
_START = 1.7e9


def _write_inputs(vectors: Vectors, folder: Path) -> None:
    n, rng = len(vectors), np.random.default_rng(0)
    np.save(folder / "vectors.npy", vectors)
    titles = [" ".join(words) for words in rng.choice(_WORDS, (n, 10))]
    sections = np.array(_WORDS)[(vectors @ vectors[:6].T).argmax(axis=1)]
    articles = pd.DataFrame({"item_id": range(n), "title": titles, "category": sections, "time": _START + np.arange(n)})
    articles.to_csv(folder / "articles.csv", index=False)
    articles[: n // 10].to_csv(folder / "tenth.csv", index=False)
    articles.assign(category=np.where(rng.random(n) < 0.3, sections, "")).to_csv(folder / "unlabelled.csv", index=False)

    slates = np.array([rng.choice(min(n, 200), SLATE, replace=False) for _ in range(n)])
    log = pd.DataFrame({"user_id": rng.integers(n // 10, size=n), "time": _START + n + 10 * np.arange(n)})
    log = log.assign(slate=slates.tolist(), clicked=pd.Series([row[: row[1] % 2] for row in slates.tolist()]))
    log.assign(chances=[(1 / (min(n, 200) - np.arange(SLATE))).tolist()] * n).to_json(
        folder / "log.jsonl", orient="records", lines=True
    )

    (dataset := folder / "dataset").mkdir()
    np.save(dataset / "item_vectors.npy", vectors)
    articles.assign(headline=titles, short_description="")[["item_id", "headline", "short_description"]].to_json(
        dataset / "item_data.json", orient="records", lines=True
    )
    histories = draw_histories(vectors, max(n // 250, 20), "near", rng).tolist()
    users = (json.dumps({"user_id": user, "history": history}) + "\n" for user, history in enumerate(histories))
    (dataset / "user_data.json").write_text("".join(users))
    graph_data.write_folder(graph_data.generated(n, 10 * n), folder / "graph")


def time_commands(vectors: Vectors, folder: Path) -> dict[str, float]:
    """In seconds, with the start of Python. `export` is left out: it needs PyTorch, and does not depend on an input."""
    _write_inputs(vectors, folder)
    n, times = len(vectors), {}

    def run(name: str, arguments: str) -> None:
        progress(f"{n:,} items: {name}")
        line = [sys.executable, "-m", "pyrec.run", name.split(",")[0], *arguments.split(), "--no-progress"]
        start = time.perf_counter()
        if (done := subprocess.run(line, cwd=folder, capture_output=True, text=True)).returncode:
            raise WrongResult(f"pyrec {name} failed: {done.stderr}")
        times[name] = time.perf_counter() - start

    catalogue = "articles.csv --vectors vectors.npy"
    run("embed, a tenth of the items", "tenth.csv --output tenth.npy")
    run("build", f"{catalogue} --model built.pyrec")
    start = time.perf_counter()
    with serving(folder / "built.pyrec", 0) as server:
        times["serve, until it answers"] = time.perf_counter() - start
        run("sync, with nothing changed", f"{catalogue} --url http://127.0.0.1:{server.port}")
        run("import, a slate for each item", f"log.jsonl --url http://127.0.0.1:{server.port}")
        run("backup", f"--model {server.model.relative_to(folder)} backup")
    run("replay, a slate for each item", f"log.jsonl --items {catalogue}")
    run("evaluate, the same log", f"log.jsonl --items {catalogue}")
    run(
        "label, with a budget of 20 s",
        "unlabelled.csv --vectors vectors.npy --category-column category --time-budget 20",
    )
    run("graph, the same, a node for each item", "graph --output classes.csv --time-budget 20")
    run("train, a step for each item", f"--steps {n}")
    run("test, one episode of a user for 250 items", "--episodes 1")
    run("report, a step for 10 items", f"--team bench --steps {n // 10} --episodes 1")
    run("gym, one world", "--vectors vectors.npy --episodes 20 --seeds 1 --no-gifs")
    return times
