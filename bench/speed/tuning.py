"""A peer's recall, and the search for its cheapest setting that reaches a given recall."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bench.helpers.measure import fifth_best, one_thread, replay, share_found
from bench.helpers.peers import PLAIN, Exact, Peer, Rules, Setting
from bench.helpers.workload import Mask, Vectors, Workload, score_blocks
from bench.speed.store import Store
from pyrec.base.vectors import unit_rows

BREADTHS = sorted({round(1.05**power) for power in range(143)})  # every whole number to 20, then 5% apart to 1,020
_HOPELESS = 1.3  # a setting this much slower than the best so far is dropped
_FINALISTS, _FINAL_ROUNDS = 4, 3


@dataclass(frozen=True)
class Probe:
    """A user as they stood at one checked step."""

    query: Vectors
    seen: set[int]
    found: list[int]
    bar: float  # the exact score of the fifth best item not yet clicked

    def recall(self, vectors: Vectors, found: list[int]) -> float:
        return share_found(vectors[found] @ self.query[0], self.bar)


def take_probes(peer: Peer, workload: Workload, checked: Mask) -> list[Probe]:
    needed = workload.leading_to(checked)  # a peer's user is searched for apart from all others
    with one_thread():
        states = [
            (peer.users[user].query.copy(), set(peer.users[user].seen), peer.recommend(user))
            for user, _ in replay(peer, workload.only(needed), checked[needed])
        ]
    queries = np.concatenate([unit_rows(query) for query, _, _ in states])
    rows = (scores for block in score_blocks(queries, peer.vectors) for scores in block @ peer.vectors.T)
    probes = []
    for (_, seen, found), query, scores in zip(states, queries, rows, strict=True):
        scores[list(seen)] = -np.inf
        if peer.rules.allowed is not None:
            scores[~peer.rules.allowed] = -np.inf
        probes.append(Probe(query[None], seen, found, fifth_best(scores)))
    return probes


def peer_recall(peer: Peer, workload: Workload, checked: Mask) -> float:
    return float(np.mean([probe.recall(peer.vectors, probe.found) for probe in take_probes(peer, workload, checked)]))


def lowest_passing(passes: Callable[[int], bool], start: int) -> int | None:
    """The lowest of `BREADTHS` that passes, by widening steps from `start` and then by halving."""
    low, high, stride = -1, len(BREADTHS), 1  # `low` fails and `high` passes
    at = min(range(high), key=lambda i: abs(BREADTHS[i] - start))
    while high - low > 1:
        if passes(BREADTHS[at]):
            high = at
        else:
            low = at
        if low < 0:
            at = max(high - stride, 0)
        elif high == len(BREADTHS):
            at = min(low + stride, high - 1)
        else:
            at = (low + high) // 2
        stride *= 2
    return BREADTHS[high] if high < len(BREADTHS) else None


class Tuner:
    """Compares every index and option on recorded users, then settles the winner's breadth on the workload itself."""

    def __init__(
        self,
        store: Store,
        peer: type[Peer],
        workload: Workload,
        n_checks: int,
        rules: Rules = PLAIN,
        among: Mask | None = None,
    ) -> None:
        self.rules = rules
        self.store, self.peer, self.workload, self.checked = store, peer, workload, workload.sample(n_checks, among)
        recipes = peer.recipes(*store.vectors.shape)
        self.choices = [Setting(recipe, each, peer.usual_breadth) for recipe in recipes for each in peer.options()]
        # Under a filter, a narrow search would leave slates short, and the users would go another way.
        guide, setting = (peer, self.choices[0]) if rules.allowed is None else (Exact, Setting({}, {}, 0))
        self.probes = take_probes(store.system(guide, setting, rules), workload, workload.sample(n_checks // 2, among))
        self._trials: dict[str, tuple[float, float]] = {}
        self._recalls: dict[str, float] = {}

    def recall(self, setting: Setting) -> float:
        if (key := repr(setting)) not in self._recalls:
            self._recalls[key] = peer_recall(
                self.store.system(self.peer, setting, self.rules), self.workload, self.checked
            )
        return self._recalls[key]

    def cheapest(self, target: float) -> Setting | None:
        for choice in self.ranked(target)[:2]:  # the best may level off just short of the target
            breadth = self._settle(choice, target)
            if breadth is not None:
                return replace(choice, breadth=breadth)
        return None

    def _settle(self, choice: Setting, target: float) -> int | None:
        limit = 3 * choice.breadth + 8
        breadth = lowest_passing(
            lambda each: each > limit or self.recall(replace(choice, breadth=each)) >= target, choice.breadth
        )
        return breadth if breadth is not None and breadth <= limit else None

    def ranked(self, target: float) -> list[Setting]:
        """Each choice at its lowest breadth for the target on the probes, the quickest first."""
        reached: list[tuple[float, Setting]] = []
        for choice in self.choices:
            seconds, best = min(reached, key=lambda pair: pair[0], default=(math.inf, choice))
            setting = self._lowest_on_probes(replace(choice, breadth=best.breadth), target, _HOPELESS * seconds)
            if setting is not None:
                reached.append((self._trial(setting)[1], setting))
        finalists = [setting for _, setting in sorted(reached, key=lambda pair: pair[0])[:_FINALISTS]]
        rounds = [[self._run_probes(setting)[1] for setting in finalists] for _ in range(_FINAL_ROUNDS)]
        return [finalists[i] for i in np.argsort(np.min(rounds, axis=0))]

    def _lowest_on_probes(self, choice: Setting, target: float, most_seconds: float) -> Setting | None:
        def reached_or_hopeless(breadth: int) -> bool:
            recall, seconds = self._trial(replace(choice, breadth=breadth))
            return recall >= target or seconds > most_seconds

        breadth = lowest_passing(reached_or_hopeless, choice.breadth)
        if breadth is None or self._trial(setting := replace(choice, breadth=breadth))[0] < target:
            return None
        return setting

    def _trial(self, setting: Setting) -> tuple[float, float]:
        if (key := repr(setting)) not in self._trials:
            self._trials[key] = self._run_probes(setting)
        return self._trials[key]

    def _run_probes(self, setting: Setting) -> tuple[float, float]:
        """Recall and seconds."""
        system = self.store.system(self.peer, setting, self.rules)
        for user, probe in enumerate(self.probes):
            system.restore_user(user, probe.query, probe.seen)
        with one_thread():
            start = time.thread_time()
            slates = [system.recommend(user) for user in range(len(self.probes))]
            seconds = time.thread_time() - start
        recalls = [probe.recall(system.vectors, slate) for probe, slate in zip(self.probes, slates, strict=True)]
        return float(np.mean(recalls)), seconds
