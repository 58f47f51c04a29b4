"""The peers' side: tune each, or recall how it was tuned, and time it."""

import hashlib
import inspect
import pickle
from dataclasses import asdict, replace
from functools import partial

from bench.helpers import measure, peers, workload
from bench.helpers.cache import code_of
from bench.helpers.command import progress
from bench.helpers.machine import in_fresh_process
from bench.helpers.measure import Record, Timing, time_once, time_workload
from bench.helpers.peers import Exact, Peer, Setting
from bench.helpers.workload import Mask, Workload
from bench.speed import footprint, tuning
from bench.speed.store import Store
from bench.speed.study import TARGETS, Study, phase_figures
from bench.speed.tuning import Tuner, peer_recall

_WHOLE_SECONDS = 10.0  # a tuned setting that would take longer is timed on a sample of the users
_SAMPLE_SECONDS = 2.0
_FEWEST_USERS = 2


class PeerRuns:
    def __init__(self, store: Store, study: Study, seconds_scale: float) -> None:
        self.store, self.study, self.seconds_scale = store, study, seconds_scale
        code = code_of(measure, workload, peers, tuning), inspect.getsource(Study), inspect.getsource(PeerRuns)
        asked = [(each.histories, each.users, each.positions) for each in (study.usual, study.long)]
        self._key = hashlib.sha256(pickle.dumps((code, asked, study.n_checks, TARGETS))).hexdigest()

    def rows(self, peer: type[Peer]) -> list[Record]:
        plan = self.plan(peer)
        progress(f"timing {peer.name}")
        rows = [self._row(peer, point) for point in plan]
        self.store.unload()
        return sorted(rows, key=lambda row: row["recall"])

    def footprints(self, peer: type[Peer]) -> list[Record]:
        if peer is Exact:
            return []
        rows = []
        for recipe in peer.recipes(*self.store.vectors.shape):
            path, build = self.store.built(peer, recipe)
            loaded = in_fresh_process(footprint.load, peer, path, *self.store.vectors.shape)
            rows.append({"system": peer.name, "setting": _words(recipe)} | build | loaded)
        return rows

    def plan(self, peer: type[Peer]) -> list[Record]:
        """The settings to time, with their recalls. Given the indexes, these do not change from run to run."""
        if peer is Exact:
            return self.store.remembered(peer, self._key, lambda: [self._untuned(peer, Setting({}, {}, 0), 20)])
        return self.store.remembered(peer, self._key, partial(self._tune, peer))

    def _tune(self, peer: type[Peer]) -> list[Record]:
        for recipe in peer.recipes(*self.store.vectors.shape):
            progress(f"building {peer.name}: {_words(recipe)}")
            self.store.built(peer, recipe)
        progress(f"tuning {peer.name}")
        tuner = Tuner(self.store, peer, self.study.usual, self.study.n_checks)
        tuned = {target: setting for target in TARGETS if (setting := tuner.cheapest(target))}
        chosen = list(tuned.values()) or tuner.choices[:1]
        # One point to either side shows the rest of the curve.
        narrow = replace(chosen[0], breadth=max(1, chosen[0].breadth // 2))
        wide = replace(chosen[-1], breadth=max(3 * chosen[-1].breadth, peer.usual_breadth))
        points = []
        for setting in {repr(each): each for each in (*chosen, narrow, wide)}.values():
            targets = [target for target, each in tuned.items() if each == setting]
            points.append(asdict(setting) | {"targets": targets, "recall": tuner.recall(setting)})
        points[0]["phase_recalls"] = self._phase_recalls(peer, chosen[0], self.study.n_checks // 4)
        return points

    def _untuned(self, peer: type[Peer], setting: Setting, n_checks: int) -> Record:
        recall = self._recall(peer, setting, self.study.usual, self.study.usual.sample(n_checks))
        phases = self._phase_recalls(peer, setting, n_checks // 4)
        return asdict(setting) | {"targets": [], "recall": recall, "phase_recalls": phases}

    def _recall(self, peer: type[Peer], setting: Setting, steps: Workload, checked: Mask) -> float:
        return peer_recall(self.store.system(peer, setting), steps, checked)

    def _phase_recalls(self, peer: type[Peer], setting: Setting, n_checks: int) -> Record:
        return self.study.phase_recalls(partial(self._recall, peer, setting), n_checks)

    def _row(self, peer: type[Peer], point: Record) -> Record:
        setting = Setting(point["recipe"], point["options"], point["breadth"])
        timing = self._time(peer, setting, self.study.usual, _WHOLE_SECONDS if point["targets"] else _SAMPLE_SECONDS)
        words = "" if peer is Exact else _words(setting.recipe | {peer.breadth_name: setting.breadth} | setting.options)
        row = {"system": peer.name, "setting": words, "targets": point["targets"], "recall": point["recall"]}
        if "phase_recalls" in point:
            long = self._time(peer, setting, self.study.long, _SAMPLE_SECONDS)
            row["phases"] = phase_figures(timing, long, point["phase_recalls"])
        return row | timing.summary()

    def _time(self, peer: type[Peer], setting: Setting, steps: Workload, whole_seconds: float) -> Timing:
        """Fewer users keep more in the CPU's cache, so a sample can only flatter a peer."""
        make, n_users = partial(self.store.system, peer, setting), len(steps.histories)
        pilot = time_once(make(), steps.first_users(1 if peer is Exact else 20))
        seconds_a_user = pilot.step.sum() / 1e6 / len(pilot.add_user)
        if n_users * seconds_a_user <= whole_seconds * self.seconds_scale:
            return time_workload(make, steps)
        sample = max(_FEWEST_USERS, int(_SAMPLE_SECONDS * self.seconds_scale / seconds_a_user))
        return time_once(make(), steps.first_users(sample))


def _words(parameters: Record) -> str:
    return ", ".join(value if isinstance(value, str) else f"{name} {value}" for name, value in parameters.items())
