"""python worker.py JOB: one revision's side. It answers each line on standard input with a line of JSON.

It imports nothing from the checkout, and calls only what the first release has.
"""

import json
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyrec import Recommender

USERS, ITEMS, SPARE_ITEMS, REFITS = 300, 6000, 2000, 3
OPTIONS: list[dict[str, Any]] = [
    {"k": 1},
    {"k": 30},
    {"k": 300},
    {"exact": True},
    {"exclude": range(0, ITEMS, 40)},
    {"tags": ["0", "1", "2"]},
    {"max_age": 500, "now": ITEMS},
    {"max_per_tag": 1},
]


def mixed_calls(vectors: NDArray[np.float32], repeat: Literal["never", "learn"], n_calls: int) -> Iterator[Any]:
    """What each of a seeded run of calls returns."""
    rng, n_items = np.random.default_rng(0), min(ITEMS, len(vectors) * 3 // 4)
    spare = list(range(n_items, min(n_items + SPARE_ITEMS, len(vectors))))
    rec = Recommender(vectors[:n_items], repeat=repeat, tags=[str(i % 9) for i in range(n_items)], times=range(n_items))
    for call in range(1, n_calls + 1):
        user, kind = int(rng.integers(USERS)), rng.integers(100)
        slate = rec.recommend(user, **(OPTIONS[kind] if kind < len(OPTIONS) else {}))
        yield slate
        if kind < 85:
            rec.update(user, slate[:8], slate[0] if slate and kind % 2 else None)
        elif kind < 88:
            rec.update(user, slate[-1:], slate[-1])
        elif kind < 91:
            rec.start_session(user)
        elif kind < 93:
            yield rec.score(user, slate).tolist()
        elif kind == 93:
            slates = rec.recommend_many(users := rng.integers(USERS, size=8))
            rec.update_many(users, slates, slates[:, 2])
            yield slates.tolist()
        elif kind == 94 and spare:
            rec.remove_items(slate[-1:])
            rec.add_items([item := spare.pop()], vectors[item : item + 1], tags=["0"], times=[item])
        elif kind == 95 and user < USERS // 3:
            if rec.has_user(user):
                rec.remove_user(user)
            rec.add_user(user, rng.choice(rec.item_ids, rng.integers(40), replace=False))
        if call % (n_calls // (REFITS + 1) + 1) == 0:
            rec.refit()
            rec.exploration = float(rng.choice([0, 0.1, 1]))
            with tempfile.TemporaryDirectory() as folder:
                rec.save(path := Path(folder, "model"))
                rec = Recommender.load(path).copy()


def time_steps(rec: Recommender, histories: list[list[int]], users: list[int], positions: list[int]) -> float:
    """The microseconds of a slate and its update."""
    for user, history in enumerate(histories):
        rec.add_user(user, history)
    recommend, update, start = rec.recommend, rec.update, time.perf_counter()
    for user, position in zip(users, positions, strict=True):
        slate = recommend(user)
        update(user, slate, slate[position] if position >= 0 else None)
    return (time.perf_counter() - start) * 1e6 / len(users)


def main() -> None:
    job = dict(np.load(sys.argv[1]))
    rec = Recommender(job["vectors"])
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        if command == "time":
            answer: object = time_steps(
                rec.copy(), *(job[name].tolist() for name in ("histories", "users", "positions"))
            )
        else:
            width, repeat, n_calls = arguments
            results = mixed_calls(job["vectors"][: ITEMS + SPARE_ITEMS, :width], repeat, n_calls)
            answer = [zlib.crc32(repr(result).encode()) for result in results]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
