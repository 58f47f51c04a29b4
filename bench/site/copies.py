"""Which pairs of real articles `hide_copies` takes for one story, by the words that they share."""

import gzip
import json
import re
from pathlib import Path

import numpy as np

from bench.helpers.command import table
from bench.helpers.measure import Record
from bench.helpers.workload import Vectors, score_blocks
from pyrec import Recommender

# Labels by rule: the least share of their words that two texts have in common.
KINDS = {"word for word": 1.0, "lightly reworded": 0.6, "partly shared": 0.3, "written apart": 0.0}
_ONE_SUBJECT = 0.6  # a cosine


def read_words(path: Path) -> list[set[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        texts = [f"{row['headline']} {row['short_description']}" for row in map(json.loads, lines)]
    return [set(re.findall(r"\w+", text.lower())) for text in texts]


def is_hidden(rec: Recommender, read: int, other: int) -> bool:
    rec.add_user("reader", [read])
    hidden = rec.score("reader", [other])[0] == -np.inf
    rec.remove_user("reader")
    return bool(hidden)


def measure_copies(rec: Recommender, vectors: Vectors, words: list[set[str]]) -> Record:
    if len(words) < len(vectors):
        raise ValueError(f"there are {len(words):,} articles for {len(vectors):,} vectors")
    rows = {kind: {"pairs": 0, "hidden": 0} for kind in KINDS}
    cosines = (scores for block in score_blocks(vectors, vectors) for scores in block @ vectors.T)
    for item, scores in enumerate(cosines):
        for earlier in np.flatnonzero(scores[:item] >= _ONE_SUBJECT).tolist():
            shared = len(words[item] & words[earlier]) / max(len(words[item] | words[earlier]), 1)
            row = rows[next(kind for kind, least in KINDS.items() if shared >= least)]
            row["pairs"] += 1
            row["hidden"] += is_hidden(rec, earlier, item)
    return rows


def copies_table(rows: Record) -> str:
    return table(
        "Pairs of articles on one subject",
        ["Kind, by rule", "Words shared, from", "Pairs", "Hidden"],
        [[kind, f"{KINDS[kind]:.0%}", f"{row['pairs']:,}", f"{row['hidden']:,}"] for kind, row in rows.items()],
    )
