"""The time of a step under each of the editors' controls, against a plain one."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.helpers.command import number, table
from bench.helpers.measure import Record, WrongResult, one_thread
from bench.helpers.workload import SLATE, Vectors, Workload
from pyrec import Recommender

_SECTIONS, _BEATS, _AUTHORS = 20, 300, 500
_SHARES = {"en": 0.8, "free": 0.5, "ad": 0.1, "local": 0.02, "rare": 0.002}
_FEWEST_TAGGED = 100  # so that no reader uses a tag up
_BLOCKED = 50
_ROUNDS = 3


def draw_tags(vectors: Vectors, rng: np.random.Generator) -> list[list[str]]:
    """An item's section and beat, which come first, follow its subject. The other tags fall at random."""
    n = len(vectors)
    sections, beats = ((vectors @ rng.choice(vectors, size).T).argmax(axis=1) for size in (_SECTIONS, _BEATS))
    tags = [
        [f"section:{section}", f"beat:{beat}", f"author:{author}"]
        for section, beat, author in zip(sections, beats, rng.integers(_AUTHORS, size=n), strict=True)
    ]
    for tag, share in _SHARES.items():
        for item in rng.choice(n, max(int(share * n), _FEWEST_TAGGED), replace=False):
            tags[item].append(tag)
    return tags


@dataclass(frozen=True)
class Case:
    """Both functions take the tags of the reader's first article."""

    options: Callable[[list[str]], Record] = lambda _: {}
    blocks: Callable[[list[str]], Record] | None = None
    hides_copies: bool = False


def _always(**options: Any) -> Case:
    return Case(lambda _: options)


CASES = {
    "plain": Case(),
    "two pins": _always(pins={0: 1, 3: 2}),
    "boost 2 on a tag of 50%": _always(boost={"free": 2.0}),
    "boost 2 on a tag of 2%": _always(boost={"local": 2.0}),
    "boost 100 on a rare tag": _always(boost={"rare": 100.0}),
    "boost 3 on one section": _always(boost={"section:0": 3.0}),
    "boost 0.1 on their section": Case(lambda own: {"boost": {own[0]: 0.1}}),
    "exclude a tag of 10%": _always(exclude_tags=["ad"]),
    "exclude their section": Case(lambda own: {"exclude_tags": own[:1]}),
    "all of two common tags": _always(all_tags=["en", "free"]),
    "all of a common and a 2% tag": _always(all_tags=["en", "local"]),
    "all of a common and a rare tag": _always(all_tags=["en", "rare"]),
    "one for an author": _always(max_per_tag={"author:": 1}),
    "one for a beat": _always(max_per_tag={"beat:": 1}),
    "two for a section": _always(max_per_tag={"section:": 2}),
    f"{_BLOCKED} items blocked": Case(blocks=lambda _: {"items": range(_BLOCKED)}),
    "their section blocked": Case(blocks=lambda own: {"tags": own[:1]}),
    "hide_copies": Case(hides_copies=True),
    "diversity 0.5": _always(diversity=0.5),
    "pin, boost, exclude and author": _always(
        pins={0: 1}, boost={"local": 2.0}, exclude_tags=["ad"], max_per_tag={"author:": 1}
    ),
}


def time_case(rec: Recommender, case: Case, tags: list[list[str]], workload: Workload) -> Record:
    """The mean CPU time of a step, on a copy of the model, where every other user has the control.

    A control changes what is clicked, and so which terms the model turns on for all. Hence the plain users beside.
    """
    rec, options = rec.copy(), []
    for user, history in enumerate(workload.histories.tolist()):
        rec.add_user(user, history)
        options.append(case.options(tags[history[0]]) if user % 2 else {})
        if case.blocks and user % 2:
            rec.block(user, **case.blocks(tags[history[0]]))
    spent = [0, 0]
    for user, position in zip(workload.users.tolist(), workload.positions.tolist(), strict=True):
        start = time.thread_time_ns()
        slate = rec.recommend(user, **options[user])
        if len(slate) < SLATE:
            raise WrongResult(f"user {user} got the short slate {slate} for {options[user]}")
        rec.update(user, slate, slate[position] if position >= 0 else None)
        spent[user % 2] += time.thread_time_ns() - start
    plain, controlled = np.array(spent) / np.bincount(workload.users % 2) / 1e3
    return {"time": float(controlled), "beside": float(plain)}


def measure_controls(plain: Recommender, hiding: Recommender, tags: list[list[str]], workload: Workload) -> Record:
    with one_thread():
        rounds = [
            {
                name: time_case(hiding if case.hides_copies else plain, case, tags, workload)
                for name, case in CASES.items()
            }
            for _ in range(_ROUNDS)
        ]
    return {name: {kind: min(times[name][kind] for times in rounds) for kind in ("time", "beside")} for name in CASES}


def controls_table(times: Record) -> str:
    plain = times["plain"]["time"]
    return table(
        "A step under each control",
        ["Control", "µs", "Times a plain step beside it", "Times one with no control in use"],
        [
            [name, number(row["time"]), f"{row['time'] / row['beside']:.1f}", f"{row['time'] / plain:.1f}"]
            for name, row in times.items()
        ],
        "Every slate was full.",
    )
