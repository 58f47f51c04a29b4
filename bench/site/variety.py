"""How many readers with three interests see all three in one slate."""

import numpy as np

from bench.helpers.command import table
from bench.helpers.measure import Record
from bench.helpers.workload import Vectors
from pyrec import Recommender

MIXES = ((4, 4, 4), (8, 3, 2), (12, 2, 1))  # clicks on each interest
_NEAR, _RELATED = 50, 500  # a reader's clicks come from the first, and an item of the second strictly shows it
_MOST_ALIKE = 0.2  # the cosine between two interests


def _interests(vectors: Vectors, rng: np.random.Generator) -> Vectors:
    """Three items that have little to do with each other, or the least alike of some tries."""
    tries = vectors[rng.integers(len(vectors), size=(20, 3))]
    likeness = np.triu(tries @ tries.transpose(0, 2, 1), 1).max(axis=(1, 2))
    return tries[np.maximum(likeness, _MOST_ALIKE).argmin()]


def measure_variety(rec: Recommender, vectors: Vectors, n_readers: int, seed: int) -> list[Record]:
    """An item shows the interest of the click that it is nearest to. Strictly, it must be near the interest's own
    centre, which the model is never told and which one or two clicks locate only roughly.
    """
    rng, rec = np.random.default_rng(seed), rec.copy()
    n_related = min(_RELATED, len(vectors) // 10)
    rows: list[Record] = [
        {"clicks": mix, "k": k, "diversity": diversity, "readers": n_readers, "saw_all": 0, "strictly": 0}
        for mix in MIXES
        for k in (5, 10)
        for diversity in (0, 0.5)
    ]
    for _ in range(n_readers):
        cosines = _interests(vectors, rng) @ vectors.T
        related = np.argpartition(-cosines, (_NEAR, n_related), axis=1)[:, :n_related]
        for row in rows:
            clicks = [
                rng.choice(near[:_NEAR], n, replace=False) for near, n in zip(related, row["clicks"], strict=True)
            ]
            history, interests = np.concatenate(clicks), np.repeat(range(3), row["clicks"])
            rec.add_user("reader", rng.permutation(history).tolist())
            slate = rec.recommend("reader", k=row["k"], diversity=row["diversity"])
            rec.remove_user("reader")
            row["saw_all"] += len(set(interests[(vectors[slate] @ vectors[history].T).argmax(axis=1)])) == 3
            nearest = cosines[:, slate].argmax(axis=0)
            row["strictly"] += len({own for item, own in zip(slate, nearest, strict=True) if item in related[own]}) == 3
    return rows


def _counts(row: Record) -> str:
    return f"{row['saw_all']} ({row['strictly']})"


def variety_table(rows: list[Record]) -> str:
    return table(
        f"Of {rows[0]['readers']} simulated readers with three interests, those who saw all three (strictly)",
        ["Clicks on each", "Slate", "diversity 0", "diversity 0.5"],
        [
            [", ".join(map(str, plain["clicks"])), str(plain["k"]), _counts(plain), _counts(varied)]
            for plain, varied in zip(rows[::2], rows[1::2], strict=True)
        ],
    )
