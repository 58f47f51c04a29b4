"""The kinds of session."""

from dataclasses import dataclass, field

import numpy as np

from bench.helpers.measure import Record, Timing
from bench.helpers.workload import SLATE, STEPS, Mask, Vectors, Workload, draw_histories

LONG_STEPS, LONG_FROM = 150, 50
MIXED_HISTORY = 30
FRESH_SHARE, RARE_SHARE, COMMON_SHARE = 0.02, 0.01, 0.3
PAGE_DEPTHS = (25, 50, 100, 200)  # items excluded
TITLES = {
    "easy": "Easy: three articles on one subject",
    "long": f"Long: steps {LONG_FROM + 1} to {LONG_STEPS}",
    "mixed": f"Mixed: {MIXED_HISTORY} unrelated articles",
    "fresh": f"Fresh: max_age passes {FRESH_SHARE:.0%}",
    "rare": f"A tag on {RARE_SHARE:.0%}",
    "common": f"A tag on {COMMON_SHARE:.0%}",
    "paged": f"Paged: up to {PAGE_DEPTHS[-1]} excluded",
    "refitted": "Easy, after a refit",
}


@dataclass(frozen=True)
class Case:
    name: str
    workload: Workload
    first_turn: int = 0  # earlier steps are played, and do not count
    options: Record = field(default_factory=dict)  # of `recommend`
    allowed: Mask | None = None  # the same filter, for the peers
    paged: bool = False  # each slate is excluded from the next, and there is no feedback

    def counted(self, workload: Workload) -> Mask:
        return workload.turns >= self.first_turn

    def times(self, timing: Timing) -> Record:
        """Of the steps that count. `add_user` is spread over all."""
        steps = timing.step[self.counted(timing.workload)]
        return {
            "step": float(steps.mean()),
            "p99": float(np.percentile(steps, 99)),
            "with_add_user": float(steps.mean() + timing.add_user.sum() / len(timing.step)),
        }


def item_tags(n_items: int) -> list[str | None]:
    places = np.random.default_rng(0).permutation(n_items) / n_items
    return ["rare" if place < RARE_SHARE else "common" if place >= 1 - COMMON_SHARE else None for place in places]


def draw_cases(vectors: Vectors, n_users: int, seed: int) -> dict[str, Case]:
    """An item's time is its row, and its tag is from `item_tags`."""
    rng, n = np.random.default_rng(seed), len(vectors)
    near = draw_histories(vectors, n_users, "near", rng)
    unrelated = np.array([rng.choice(n, MIXED_HISTORY, replace=False) for _ in range(n_users)])
    easy, tags, max_age = Workload.draw(near, STEPS, rng), np.array(item_tags(n), object), round(FRESH_SHARE * n)
    cases = [
        Case("easy", easy),
        Case("long", Workload.draw(near[: max(n_users // 3, 1)], LONG_STEPS, rng), LONG_FROM),
        Case("mixed", Workload.draw(unrelated, STEPS, rng)),
        Case("fresh", easy, options={"max_age": max_age, "now": n}, allowed=np.arange(n) >= n - max_age),
        *(Case(tag, easy, options={"tags": tag}, allowed=tags == tag) for tag in ("rare", "common")),
        Case("paged", Workload.draw(near[: max(n_users // 2, 1)], PAGE_DEPTHS[-1] // SLATE + 1, rng), paged=True),
        Case("refitted", easy),
    ]
    return {case.name: case for case in cases}
