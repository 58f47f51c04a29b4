"""The systems that the ratios compare, timed in turns so that a slow spell of the machine falls on all of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bench.helpers.measure import Record, System, Timing, time_once, variant
from bench.helpers.peers import Peer, Setting
from bench.helpers.workload import Workload
from bench.speed.peer_runs import PeerRuns
from bench.speed.study import TARGETS
from bench.speed.verdict import fastest
from pyrec import Recommender

ROUNDS = 3


@dataclass
class Entrant:
    row: Record
    make: Callable[[], System]
    passes: list[Timing] = field(default_factory=list)

    def summary(self) -> Record:
        """Every pass counts, since picking one would spare short passes the hiccups that long ones cannot avoid."""
        first = self.passes[0]
        times = (
            np.concatenate([getattr(run, name) for run in self.passes]) for name in ("add_user", "slate", "update")
        )
        return Timing(first.workload, *times).summary() | {
            "users_timed": len(first.add_user),
            "passes": len(self.passes),
        }


def own_entrants(rec: Recommender, rows: list[Record]) -> list[Entrant]:
    keen = fastest(rows, TARGETS[-1])
    return [Entrant(row, partial(variant, rec, effort=row["effort"])) for row in rows if row["default"] or row is keen]


def peer_entrants(runs: PeerRuns, peer: type[Peer], rows: list[Record]) -> Iterator[Entrant]:
    """The peer's tuned settings, but for those too slow to be timed on every user."""
    for row in rows:
        if row["system"] == peer.name and row["targets"] and row["users_timed"] == len(runs.study.usual.histories):
            point = next(point for point in runs.plan(peer) if point["targets"] == row["targets"])
            setting = Setting(point["recipe"], point["options"], point["breadth"])
            yield Entrant(row, partial(runs.store.system, peer, setting))


def retime(own: Sequence[Entrant], rivals: Sequence[Entrant], workload: Workload) -> None:
    """Replace the rows' times. pyrec's short passes go between the rivals' long ones."""
    for _ in range(ROUNDS):
        for rival in rivals:
            for entrant in (*own, rival):
                entrant.passes.append(time_once(entrant.make(), workload))
    for entrant in (*own, *rivals):
        if entrant.passes:
            entrant.row.update(entrant.summary())
