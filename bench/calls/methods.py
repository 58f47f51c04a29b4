"""Every public method of `Recommender`, timed on a model whose users have read for a while."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.helpers.measure import WrongResult, time_once
from bench.helpers.workload import Vectors, Workload, draw_histories
from pyrec import Recommender

USERS, STEPS, BATCH, SPARE_ITEMS = 400, 20, 200, 1000
_MOST_CALLS = USERS // 2
_ADD_MANY = f"add_items of {SPARE_ITEMS:,}, each item"
_TIMED_ONCE = (_ADD_MANY, "refit")  # a second call would find its work done

Call = Callable[[Recommender, int], object]  # the number counts the calls, and is also a user's id


def _calls(vectors: Vectors, n_items: int, path: Path) -> dict[str, tuple[Call, int]]:
    """Each with the number of items or rows that its time is divided by."""
    rng = np.random.default_rng(0)
    picks = [rng.choice(n_items, 100, replace=False).tolist() for _ in range(_MOST_CALLS)]
    users, slates = np.arange(BATCH), np.array(picks)[:, :5]
    spare, gone = vectors[n_items:], rng.permutation(n_items).tolist()

    def step(rec: Recommender, user: int, **options: object) -> None:
        slate = rec.recommend(user, **options)  # type: ignore[arg-type]
        rec.update(user, slate, slate[0] if user % 2 else None)

    def batch_step(rec: Recommender, _: int) -> None:
        table = rec.recommend_many(users, threads=1)
        rec.update_many(users, table, np.where(users % 2, table[:, 0], -1), threads=1)

    def arrive(rec: Recommender, user: int, history: list[int]) -> None:
        rec.add_user(USERS + user, history)
        rec.recommend(USERS + user)

    single: dict[str, Call] = {
        "recommend and update": step,
        "recommend and update, k=100": lambda rec, i: step(rec, i, k=100),
        "recommend, first with a tag": lambda rec, i: rec.recommend(i, tags="3"),
        "recommend, diversity": lambda rec, i: rec.recommend(i, diversity=0.3),
        "recommend, exact": lambda rec, i: rec.recommend(i, exact=True),
        "sample": lambda rec, i: rec.sample(i),
        "rank, 100 items": lambda rec, i: rec.rank(i, picks[i]),
        "score, 100 items": lambda rec, i: rec.score(i, picks[i]),
        "explain": lambda rec, i: rec.explain(i, picks[i][0]),
        "similar": lambda rec, i: rec.similar(picks[i][0]),
        "search": lambda rec, i: rec.search(spare[i]),
        "trending": lambda rec, i: rec.trending(),
        "because": lambda rec, i: rec.because(i, picks[i][0]),
        f"audience, of {USERS} users": lambda rec, i: rec.audience(picks[i][0]),
        "click": lambda rec, i: rec.click(i, picks[i][0]),
        "dislike": lambda rec, i: rec.dislike(i, picks[i][0]),
        "block": lambda rec, i: rec.block(i, picks[i][:1]),
        "unblock": lambda rec, i: rec.unblock(i, picks[i][:1]),
        "add_user of 3 items, and a slate": lambda rec, i: arrive(rec, i, picks[i][:3]),
        "add_user of 30 items, and a slate": lambda rec, i: arrive(rec, i, picks[i][:30]),
        "add_history, 3 items": lambda rec, i: rec.add_history(i, picks[i][:3]),
        "merge_users": lambda rec, i: rec.merge_users(USERS - 1 - i, i),
        "start_session": lambda rec, i: rec.start_session(i),
        "user_vector": lambda rec, i: rec.user_vector(i),
        "export_user": lambda rec, i: rec.export_user(i),
        "remove_user": lambda rec, i: rec.remove_user(i),
        "remove_idle_users, of none": lambda rec, i: rec.remove_idle_users(0),
        "has_user, has_item": lambda rec, i: (rec.has_user(i), rec.has_item(i)),
        "get_item": lambda rec, i: rec.get_item(picks[i][0]),
        "add_items, one": lambda rec, i: rec.add_items([n_items + i], spare[i : i + 1]),
        "update_items, one": lambda rec, i: rec.update_items(picks[i][:1], tags=["new"], times=[n_items]),
        "remove_items, one": lambda rec, i: rec.remove_items([gone[i]]),
        "remove_older_than, one": lambda rec, i: rec.remove_older_than(i + 0.5),
        "copy": lambda rec, i: rec.copy(),
        "save": lambda rec, i: rec.save(path),
        "load": lambda rec, i: Recommender.load(path),
    }
    return {name: (call, 1) for name, call in single.items()} | {
        "recommend_many and update_many, each row": (batch_step, BATCH),
        "check_updates, each row": (lambda rec, i: rec.check_updates(users, slates, slates[:, 0]), BATCH),
        "click_many, each row": (lambda rec, i: rec.click_many(users, slates[:, i % 5]), BATCH),
        _ADD_MANY: (lambda rec, i: rec.add_items(range(n_items, len(vectors)), spare), SPARE_ITEMS),
        "refit": (lambda rec, i: rec.refit(), 1),
    }


def _microseconds(rec: Recommender, call: Call, seconds: float) -> float:
    spent: list[float] = []
    while len(spent) < _MOST_CALLS and sum(spent) <= seconds:
        start = time.perf_counter()
        call(rec, len(spent))
        spent.append(time.perf_counter() - start)
    return 1e6 * float(np.mean(spent))


def time_methods(vectors: Vectors, folder: Path, seconds: float) -> dict[str, float]:
    """In microseconds. The last `SPARE_ITEMS` vectors are added later, and each method gets a copy of the model."""
    n_items, rng = len(vectors) - SPARE_ITEMS, np.random.default_rng(0)
    start = time.perf_counter()
    rec = Recommender(vectors[:n_items], tags=[str(item % 20) for item in range(n_items)], times=range(n_items))
    times = {"Recommender, each item": 1e6 * (time.perf_counter() - start) / n_items}
    time_once(rec, Workload.draw(draw_histories(vectors[:n_items], USERS, "near", rng), STEPS, rng))
    calls = _calls(vectors, n_items, folder / "model.pyrec")
    named = {word.rstrip(",") for name in calls for word in name.split()}
    public = {name for name in dir(Recommender) if name[0] != "_" and callable(getattr(Recommender, name))}
    if public - named:
        raise WrongResult(f"these methods have no row: {', '.join(sorted(public - named))}")
    for name, (call, n_parts) in calls.items():
        times[name] = _microseconds(rec.copy(), call, 0 if name in _TIMED_ONCE else seconds) / n_parts
    return times
