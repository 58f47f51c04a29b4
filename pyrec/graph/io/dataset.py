"""Read a data set folder of the AutoGraph challenge."""

import csv
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from pyrec.graph.arrays import Integers
from pyrec.graph.clock import Deadline
from pyrec.graph.model import check_budget
from pyrec.graph.problem import PARTS, check_n_class, checked_labels
from pyrec.tables.table import column_key

FILES = ("feature.tsv", "edge.tsv", "train_label.tsv", "train_node_id.txt", "test_node_id.txt")
_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Dataset:
    folder: Path  # train.data
    answers_file: Path
    n_class: int
    schema: dict[str, str] | None
    time_budget: float | None

    @classmethod
    def open(cls, path: Path) -> "Dataset":
        """`path` is train.data or the folder that holds it."""
        folder = path / "train.data" if (path / "train.data").is_dir() else path
        answers_file = (folder.resolve().parent if folder == path else path) / "test_label.tsv"
        file = folder / "config.yml"
        with _naming(file):
            config = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            if not isinstance(config, dict):
                raise ValueError("expected the settings n_class, schema and time_budget")
            check_n_class(config.get("n_class"))
            if config.get("time_budget") is not None:
                check_budget(config["time_budget"])
            if not isinstance(config.get("schema"), dict | None):
                raise ValueError("schema must map columns to types, or be null")
        return cls(folder, answers_file, config["n_class"], config.get("schema"), config.get("time_budget"))

    @property
    def names(self) -> dict[str, str]:
        return {part: str(self.folder / file) for part, file in zip(PARTS, FILES, strict=True)}

    def read(self, features_by: Deadline) -> tuple[dict[str, Any], bool]:
        """The data for `train_predict`, and whether its features were read before the deadline."""
        features, edges, labels, train, test = (self.folder / file for file in FILES)
        data = {
            "train_indices": _read_ids(train),
            "test_indices": _read_ids(test),
            "train_label": _read_table(labels),
            "edge_file": _read_table(edges),
        }
        table = _read_features(features, features_by)
        return data | {"fea_table": _read_node_column(features) if table is None else table}, table is not None

    def answers(self, test_indices: list[Any]) -> Integers:
        """The true classes, which serve only to score predictions."""
        nodes, labels = checked_labels(_read_table(self.answers_file), str(self.answers_file), self.n_class)
        known = dict(zip(nodes.tolist(), labels.tolist(), strict=True))
        wanted = [int(node) for node in pd.to_numeric(pd.Series(test_indices))]
        if missing := [node for node in wanted if node not in known]:
            raise ValueError(f"{self.answers_file}: test node {missing[0]} has no label")
        return np.array([known[node] for node in wanted], np.intp)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Name the file in errors of parsing."""
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            yield
    except UnicodeError:
        raise ValueError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except (ValueError, csv.Error, yaml.YAMLError, pd.errors.ParserWarning) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None


def _header(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        return next(filter(str.strip, file), "")


def _options(path: Path) -> dict[str, Any]:
    separator = max("\t,;", key=_header(path).count)
    return {"sep": separator, "index_col": False, "skipinitialspace": True, "low_memory": False}


def _read_table(path: Path) -> pd.DataFrame:
    with _naming(path):
        if not _header(path):
            return pd.DataFrame()
        return pd.concat(_chunks(path), ignore_index=True)


def _chunks(path: Path) -> Iterator[pd.DataFrame]:
    options = _options(path)
    rows = max(1, _CHUNK_CELLS // (1 + _header(path).count(options["sep"])))
    with pd.read_csv(path, chunksize=rows, **options) as reader:
        for chunk in reader:
            chunk = chunk.drop(columns="Unnamed: 0", errors="ignore")  # the row numbers that pandas and R save
            yield chunk.dropna(how="all") if chunk.iloc[:, 0].hasnans else chunk


def _read_features(path: Path, deadline: Deadline) -> pd.DataFrame | None:
    chunks: list[pd.DataFrame] = []
    with _naming(path):
        for chunk in _chunks(path):
            if chunks and deadline.left() <= 0 and chunk.shape[1] > 1:
                return None
            chunks.append(chunk)
        return pd.concat(chunks, ignore_index=True)


def _read_node_column(path: Path) -> pd.DataFrame:
    """Several times quicker than pandas on a wide file, since it splits off only the start of each line."""
    with _naming(path), path.open(encoding="utf-8-sig") as file:
        separator = _options(path)["sep"]
        keys = [column_key(name.strip('"\n')) for name in _header(path).split(separator)]
        if "nodeindex" not in keys:
            raise ValueError("no column named node_index")
        place = keys.index("nodeindex")
        rows = (line.split(separator, place + 1) for line in islice(filter(str.strip, file), 1, None))
        return pd.DataFrame({"node_index": [row[place].strip('"\n') if row[place:] else None for row in rows]})


def _read_ids(path: Path) -> list[Any]:
    with _naming(path):
        cells = [line.strip().strip('"') for line in path.read_text(encoding="utf-8-sig").splitlines()]
    cells = [cell for cell in cells if cell]
    cells = cells[1:] if cells and column_key(cells[0]) == "nodeindex" else cells
    return [int(cell) if cell.isdecimal() else cell for cell in cells]
