"""A model that a refit has changed, and the memory that the refit took."""

import time
from pathlib import Path

import numpy as np

from bench.helpers.machine import peak_resident_bytes, resident_bytes
from bench.helpers.measure import Record, WrongResult
from bench.helpers.workload import Integers, Vectors
from pyrec import Recommender
from pyrec.base.vectors import unit_rows
from pyrec.fit import refit

_SHARPNESS = 12  # logits for a cosine of 1
_HEEDED_SHARE = 4  # the readers heed one dimension in so many, which gives a metric something to learn


def teach(rec: Recommender, vectors: Vectors, histories: Integers, steps: int) -> None:
    """Simulated readers, each with a hidden taste for the first item of their history."""
    rng, users = np.random.default_rng(0), np.arange(len(histories))
    heeded = (vectors - vectors.mean(axis=0))[:, ::_HEEDED_SHARE]
    heeded = unit_rows(heeded)
    tastes = heeded[histories[:, 0]]
    for user, history in enumerate(histories.tolist()):
        rec.add_user(user, history)
    for _ in range(steps):
        slates = rec.recommend_many(users)
        logits = _SHARPNESS * np.einsum("ud,ukd->uk", tastes, heeded[slates])
        choices = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        rec.update_many(users, slates, np.where(rng.random(len(users)) < 0.5, slates[users, choices], -1))


def refit_file(path: Path) -> Record:
    """Refits the model in place and drops its users. It needs a process of its own."""
    import numba

    numba.njit(lambda: 0)()  # the compiler is loaded once in a process, whatever the model's size
    start_bytes = resident_bytes()
    rec = Recommender.load(path)
    model_bytes, start = resident_bytes() - start_bytes, time.perf_counter()
    if not refit(rec):
        raise WrongResult("the refit changed nothing, though the readers heed only some dimensions")
    figures = {"seconds": time.perf_counter() - start, "model_bytes": model_bytes, "process_bytes": start_bytes}
    figures["peak_bytes"] = peak_resident_bytes() - start_bytes
    for user in rec.user_ids:
        rec.remove_user(user)
    rec.save(path)
    return figures
