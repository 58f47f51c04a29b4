"""The peers' side: each one's best way of searching for a case, at breadths around pyrec's recall."""

from dataclasses import replace

from bench.helpers.measure import Record, time_once
from bench.helpers.peers import Exact, Peer, Rules, Setting
from bench.sessions.cases import Case
from bench.speed.store import Store
from bench.speed.tuning import BREADTHS, Tuner, peer_recall

_STRIDE = 1.6  # between breadths
_MOST_POINTS = 4
_FEWEST_USERS = 3


class Rival:
    def __init__(self, store: Store, peer: type[Peer], case: Case, query: str, n_checks: int, seconds: float) -> None:
        self.store, self.peer, self.case, self.n_checks, self.seconds = store, peer, case, n_checks, seconds
        self.rules = Rules(query, case.allowed, case.paged)

    def curve(self, recall: float) -> list[Record]:
        """Points on either side of `recall`, if the peer gets there."""
        if self.peer is Exact:
            return [self._point(Setting({}, {}, 0))]
        workload = self.case.workload.first_users(self.n_checks // 10)
        tuner = Tuner(self.store, self.peer, workload, self.n_checks, self.rules, self.case.counted(workload))
        setting = next(iter(tuner.ranked(recall)), None) or replace(tuner.choices[0], breadth=BREADTHS[-1])
        points = [self._point(setting)]
        while len(points) < _MOST_POINTS and len({point["recall"] >= recall for point in points}) < 2:
            is_short = points[-1]["recall"] < recall
            breadth = int(setting.breadth * _STRIDE + 1 if is_short else setting.breadth / _STRIDE)
            if not 1 <= breadth <= BREADTHS[-1]:
                break
            points.append(self._point(setting := replace(setting, breadth=breadth)))
        return points

    def _point(self, setting: Setting) -> Record:
        """On as many users as there is time for. Fewer keep more in the CPU's cache, which can only flatter a peer."""
        case = self.case
        pilot = time_once(self._system(setting), case.workload.first_users(1))
        workload = case.workload.first_users(max(_FEWEST_USERS, int(self.seconds * 1e6 / pilot.step.sum())))
        timing = time_once(self._system(setting), workload)
        checked = workload.sample(self.n_checks, case.counted(workload))
        return {
            "setting": setting.recipe | setting.options | {self.peer.breadth_name: setting.breadth},
            "recall": peer_recall(self._system(setting), workload, checked),
            "with_add_user": case.times(timing)["with_add_user"],
            "users": len(timing.add_user),
        }

    def _system(self, setting: Setting) -> Peer:
        return self.store.system(self.peer, setting, self.rules)
