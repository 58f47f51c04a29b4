"""A service's memory, disk writes and restart time over months of simulated visits, with its default settings.

It drives the service's own store, journal and schedule on a simulated clock, without HTTP. A snapshot stands for each
scheduled refit, as if every one changed the model.
"""

import argparse
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

from bench.helpers import command, machine
from bench.helpers.command import count_from, number, progress
from bench.helpers.measure import Record
from pyrec import Recommender
from pyrec.serve import messages
from pyrec.serve.cluster.jobs import idle_before
from pyrec.serve.settings import DAY, Retention, Schedule, Settings
from pyrec.serve.storage.layout import PartitionFiles, arrange, state_folder
from pyrec.serve.storage.snapshots import longest_journal
from pyrec.serve.storage.store import Store
from pyrec.sim import generate_catalogue

ARCHIVE, NEW_A_DAY, DIMENSION, SLATE = 5000, 48, 384, 10
VISITORS_SHARE, VIEWS_A_REGULAR = 0.5, 6  # of the views, which are by people who come once; in a day
VISITORS_CLICK, REGULARS_CLICK = 0.05, 0.25  # the share of slates
TURN = 300  # simulated seconds of views in one commit
START = 1.7e9


class Site:
    def __init__(self, model: Path, views: int, days: int) -> None:
        self._random, self._views, self._n_slates = np.random.default_rng(0), views, 0
        self._vectors = generate_catalogue(ARCHIVE + NEW_A_DAY * days, DIMENSION, 0)
        times = START - np.arange(ARCHIVE, 0, -1) * DAY / NEW_A_DAY
        Recommender(self._vectors[:ARCHIVE], slate_size=SLATE, times=times).save(model)
        state_folder(model).mkdir()
        [self.files] = arrange(model, 1)
        self.store = Store(self.files, Settings(session_gap=1800))
        self.written, self.n_snapshots, self._saved = 0, 0, START  # bytes

    def take_turn(self, now: float) -> None:
        writes: list[messages.Write] = [messages.Settle(now - TURN), messages.TakeEvents(self._events(now))]
        if (item := ARCHIVE + int((now - START) * NEW_A_DAY / DAY)) == self.store.state.recommender.n_items:
            writes.append(messages.AddItems([messages.Labels(item, time=now)], self._vectors[item].tobytes(), [0]))
        if (now - START) % (DAY / 4) == 0:
            before = idle_before(Retention(), now)
            writes.append(messages.ForgetUsers(self.store.state.recommender.hosting.idle_users(*before), *before))
        self.written -= self.store.journal.size
        self.store.commit(writes)
        self.written += self.store.journal.size
        size = self.files.snapshot.stat().st_size
        if now - self._saved >= Schedule().snapshot_period(size) or self.store.journal.size > longest_journal(size):
            self.store.save()
            self.written += self.files.snapshot.stat().st_size
            self.n_snapshots, self._saved = self.n_snapshots + 1, now

    def _events(self, now: float) -> list[messages.Event]:
        random, events = self._random, []
        n_regulars = max(round(self._views * (1 - VISITORS_SHARE) / VIEWS_A_REGULAR), 1)
        for kind, who, luck in random.random((random.poisson(self._views * TURN / DAY), 3)).tolist():
            is_visitor = kind < VISITORS_SHARE
            user = str(uuid.UUID(int=int(who * 2**100))) if is_visitor else int(who * n_regulars)
            self._n_slates += 1
            slate = messages.ServedSlate(self._n_slates, now, self.store.state.recommender.recommend(user, now=now))
            events.append(messages.Event("view", user, now, now, slate))
            if (share := luck / (VISITORS_CLICK if is_visitor else REGULARS_CLICK)) < 1:
                events.append(messages.Event("click", user, now, now, slate, slate.items[int(share**2 * SLATE)]))
        return events


def restart(files: PartitionFiles) -> Record:
    """It needs a process of its own."""
    before, start = machine.resident_bytes(), time.perf_counter()
    store = Store(files, Settings())
    seconds = time.perf_counter() - start
    return {"restart": seconds, "restored": machine.resident_bytes() - before, "users": store.state.recommender.n_users}


def simulate(views: int, days: list[int]) -> list[Record]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        site, start_bytes = Site(Path(folder, "model.pyrec"), views, max(days)), machine.resident_bytes()
        for first, last in zip([0, *days], days, strict=False):
            site.written = site.n_snapshots = 0
            for now in range(first * DAY, last * DAY, TURN):
                site.take_turn(START + now)
            row = {"views": views, "day": last, "memory": machine.resident_bytes() - start_bytes}
            row |= {"file": site.files.snapshot.stat().st_size, "journal": site.store.journal.size}
            rates = {"written": site.written / (last - first), "snapshots": site.n_snapshots / (last - first)}
            rows.append(row | rates | machine.in_fresh_process(restart, site.files))
            progress(f"{views:,} views a day, day {last}: {rows[-1]}")
    return rows


def _measure(arguments: argparse.Namespace) -> None:
    views = arguments.views or ([300] if arguments.quick else [30_000, 300_000])
    days = sorted(set(arguments.days or ([1] if arguments.quick else [10, 30, 60, 90])))
    rows = [row for own in views for row in machine.in_fresh_process(simulate, own, days)]
    columns = {
        "views": ("Views a day", 1),
        "day": ("Day", 1),
        "users": ("Users", 1),
        "memory": ("Memory, MB", 1e6),
        "file": ("Snapshot, MB", 1e6),
        "snapshots": ("Snapshots a day", 1),
        "written": ("Written a day, MB", 1e6),
        "journal": ("Journal, MB", 1e6),
        "restart": ("Restart, s", 1),
    }
    cells = [[number(row[key] / unit) for key, (_, unit) in columns.items()] for row in rows]
    note = "Simulated. Memory is the growth since the start, and the daily figures are means since the row before."
    table = command.table("A service over time", [title for title, _ in columns.values()], cells, note)
    command.publish(arguments.output, "months", {"machine": machine.describe(), "rows": rows}, [table])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.months", description=__doc__)
    parser.add_argument(
        "--views", nargs="+", type=count_from(1), metavar="N", help="a day (default: 30,000 and 300,000)"
    )
    parser.add_argument("--days", nargs="+", type=count_from(1), metavar="N", help="default: 10, 30, 60 and 90")
    command.add_output_options(parser)
    command.run(parser, _measure)
