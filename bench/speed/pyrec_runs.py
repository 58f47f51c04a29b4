"""pyrec's side: efforts, SIMD levels and batch calls."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from bench.helpers.command import progress
from bench.helpers.machine import in_fresh_process, simd_levels
from bench.helpers.measure import Record, pyrec_recall, replay, slate_recall, time_workload, variant
from bench.helpers.workload import STEPS, Integers, Workload, draw_positions
from bench.speed.study import Study, phase_figures
from pyrec import Recommender, simd_level

_BATCH_REPEATS = 5
_USERS_COMPARED = 200


def efforts(rec: Recommender, study: Study, values: Sequence[float]) -> Iterator[Record]:
    """Times are of the slates as served, with exploration; recall is of greedy slates."""
    checked = study.usual.sample(study.n_checks)
    for effort in sorted({*values, rec.effort}):
        progress(f"pyrec at effort {effort:g}")
        default = effort == rec.effort
        timing = time_workload(partial(variant, rec, effort=effort), study.usual)
        row = {"system": "pyrec", "setting": f"effort {effort:g}", "effort": effort, "default": default}
        row |= timing.summary() | {"recall": pyrec_recall(rec, study.usual, checked, effort=effort)}
        if default:
            recalls = study.phase_recalls(partial(pyrec_recall, rec), study.n_checks // 4)
            row["phases"] = phase_figures(timing, time_workload(rec.copy, study.long), recalls)
            row["greedy"] = time_workload(partial(variant, rec, exploration=0.0), study.usual).summary()
        yield row


def exact_recall(rec: Recommender, workload: Workload) -> float:
    """The recall of `exact=True`, which is 1 if the engine and the measure of recall agree."""
    greedy = variant(rec, exploration=0.0)
    steps = replay(greedy, workload, workload.sample(50))
    return float(np.mean([slate_recall(greedy, user, greedy.recommend(user, exact=True)) for user, _ in steps]))


def levels(model_file: Path, workload: Workload) -> list[Record]:
    rows = [in_fresh_process(_at_this_level, model_file, workload, PYREC_SIMD=level) for level in simd_levels()]
    digests = [row.pop("digest") for row in rows]
    return [row | {"same_slates": digest == digests[0]} for row, digest in zip(rows, digests, strict=True)]


def _at_this_level(model_file: Path, workload: Workload) -> Record:
    rec = Recommender.load(model_file)
    few = workload.first_users(_USERS_COMPARED)
    slates = list(replay(rec.copy(), few, np.ones(len(few.users), bool)))
    digest = hashlib.sha256(repr(slates).encode()).hexdigest()
    return {"level": simd_level(), "digest": digest} | time_workload(rec.copy, workload).summary()


def batches(rec: Recommender, histories: Integers) -> list[Record]:
    """Rounds in which every user, in random order, gets a slate and then answers it."""
    rng = np.random.default_rng(0)
    rounds = [(rng.permutation(len(histories)), draw_positions(len(histories), rng)) for _ in range(STEPS)]
    start = rec.copy()
    for user, history in enumerate(histories.tolist()):
        start.add_user(user, history)
    expected = _single_calls(start.copy(), rounds)
    runs: dict[int, list[tuple[float, float, bool]]] = {1: [], 2: []}
    for _ in range(_BATCH_REPEATS):
        for threads, results in runs.items():
            slates, recommending, updating = _batch_calls(start.copy(), rounds, threads)
            results.append((recommending, updating, slates == expected))
    rows = []
    for threads, results in runs.items():
        slate, update = np.median([result[:2] for result in results], axis=0) * 1e6 / (STEPS * len(histories))
        times = {"slate": float(slate), "update": float(update), "step": float(slate + update)}
        rows.append({"threads": threads, "same_slates": all(same for _, _, same in results)} | times)
    return rows


def _single_calls(rec: Recommender, rounds: list[tuple[Integers, Integers]]) -> list[list[int]]:
    served = []
    for users, positions in rounds:
        slates = [rec.recommend(user) for user in users.tolist()]
        for user, slate, position in zip(users.tolist(), slates, positions.tolist(), strict=True):
            rec.update(user, slate, slate[position] if position >= 0 else None)
        served += slates
    return served


def _batch_calls(
    rec: Recommender, rounds: list[tuple[Integers, Integers]], threads: int
) -> tuple[list[list[int]], float, float]:
    served, recommending, updating = [], 0.0, 0.0
    for users, positions in rounds:
        start = time.perf_counter()
        slates = rec.recommend_many(users, threads=threads)
        recommending += time.perf_counter() - start
        clicked = np.where(positions >= 0, slates[np.arange(len(users)), positions], -1)
        start = time.perf_counter()
        rec.update_many(users, slates, clicked, threads=threads)
        updating += time.perf_counter() - start
        served.append(slates)
    return np.concatenate(served).tolist(), recommending, updating
