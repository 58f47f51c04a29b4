"""How well a model that has turned over still serves, with and without filters."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.helpers.measure import (
    Record,
    WrongResult,
    fifth_best,
    one_thread,
    pyrec_recall,
    share_found,
    slate_recall,
    spread,
)
from bench.helpers.workload import SLATE, STEPS, Workload
from bench.live.stream import TAG_PERIODS, Stream
from pyrec import Recommender


def measure_recalls(stream: Stream, live: Recommender, first: int, n_checks: int) -> Record:
    if sorted(live.item_ids) != list(range(first, first + stream.window)):
        raise WrongResult(f"the catalogue is not the {stream.window:,} items from {first:,} on")
    rng = np.random.default_rng(stream.seed)
    workload = Workload.draw(stream.histories(first, n_checks // 2, rng), STEPS, rng)
    checked = workload.sample(n_checks)
    recalls = {
        "recall_fresh": pyrec_recall(stream.build(first), workload, checked),
        "recall_live": pyrec_recall(live, workload, checked),
    }
    slates = {user: live.recommend(user) for user in map(int, live.user_ids)}
    return recalls | {"recall_standing": float(np.mean([slate_recall(live, *served) for served in slates.items()]))}


def measure_filters(stream: Stream, live: Recommender, n_checks: int) -> Iterator[Record]:
    ids = np.array(live.item_ids)
    now = int(ids.max())
    cases: list[tuple[str, dict[str, Any], np.ndarray]] = [("none", {}, np.ones(len(ids), bool))]
    for tag, period in TAG_PERIODS.items():
        age = max(stream.window // period, 4 * SLATE) - 0.5
        cases.append((f"a tag on {tag}", {"tags": tag}, ids % period == 0))
        cases.append((f"the newest {tag}", {"max_age": age, "now": now}, now - ids <= age))
    users = np.random.default_rng(stream.seed).permutation(live.user_ids).tolist()
    for name, wishes, passes in cases:
        rec, slates, times = live.copy(), [], []
        with one_thread():
            for user in users:
                start = time.perf_counter_ns()
                slate = rec.recommend(user, **wishes)
                times.append(time.perf_counter_ns() - start)
                slates.append(slate)
        recalls, passing = [], ids[passes]
        for user, slate in list(zip(users, slates, strict=True))[:n_checks]:
            scores = rec.score(user, passing)
            if len(slate) < min(SLATE, np.isfinite(scores).sum()) or not np.isin(slate, passing).all():
                raise WrongResult(f"with the filter '{name}', the slate {slate} is short or holds an item that fails")
            recalls.append(share_found(rec.score(user, slate), fifth_best(scores)))
        times_us = np.array(times) / 1e3
        yield {"filter": name, "passing": len(passing), "slate": spread(times_us), "recall": float(np.mean(recalls))}
