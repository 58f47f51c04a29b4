"""How well `audience` finds an article's readers on news logs, and how long it takes among many readers."""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from bench.helpers import command, machine
from bench.helpers.command import count_from, number, progress, table
from bench.helpers.measure import Record
from bench.news.logs import read_prepared, simulated_log
from pyrec import Recommender
from pyrec.base.ids import Id
from pyrec.replay.online import learn, opening_recommender, publish
from pyrec.replay.timeline import Timeline
from pyrec.sim import NewsWorld, generate_catalogue

ALERTS, FEWEST_READERS, DAY = 120, 3, 86400


def _alerts(log: Timeline, seed: int) -> dict[int, list[tuple[Id, set[Id]]]]:
    """By the event of their first click, articles of the second half, each with all who went on to read it."""
    first: dict[Id, int] = {}
    readers = defaultdict[Id, set[Id]](set)
    for at, event in enumerate(log.events):
        for item in event.clicks:
            if first.setdefault(item, at) < at:
                readers[item].add(event.user)
    late = [item for item, own in readers.items() if 2 * first[item] > len(log.events) and len(own) >= FEWEST_READERS]
    alerts = defaultdict(list)
    for pick in np.random.default_rng(seed).permutation(len(late)):
        alerts[first[late[pick]]].append((late[pick], readers[late[pick]]))
    return dict(list(alerts.items())[:ALERTS])


def _quality(log: Timeline, seed: int) -> Record:
    """The mean AUC over articles, among the readers who were known just after its first click."""
    assert log.event_times is not None
    rec, arriving, alerts = opening_recommender(log), log.arriving(), _alerts(log, seed)
    clicks, aucs = Counter({user: len(items) for user, items in log.histories.items()}), defaultdict(list)
    for at, (event, now) in enumerate(zip(log.events, log.event_times.tolist(), strict=True)):
        publish(rec, log, [*arriving.get(2 * at, ()), *arriving.get(2 * at + 1, ())])
        learn(rec, event, now)
        clicks[event.user] += len(event.clicks)
        for item, readers in alerts.get(at, ()):
            scores = dict(rec.audience(item, rec.n_users, now, with_scores=True))
            has_read = np.array([user in readers for user in scores])
            if not 0 < has_read.sum() < len(scores):
                continue
            for name, values in ("audience", list(scores.values())), ("most active", [clicks[user] for user in scores]):
                ahead = mannwhitneyu(np.array(values)[has_read], np.array(values)[~has_read], method="asymptotic")
                aucs[name].append(ahead.statistic / has_read.sum() / (~has_read).sum())
    return {"articles": len(aucs["audience"])} | {name: float(np.mean(values)) for name, values in aucs.items()}


def _seconds(n_users: int, seed: int) -> Record:
    """Each reader has clicked a few articles, at some time in a month."""
    rng, n_items = np.random.default_rng(seed), 2000
    rec = Recommender(generate_catalogue(n_items, 384, seed), tags=[str(item % 20) for item in range(n_items)])
    users = np.concatenate([np.arange(n_users), (n_users * rng.random(n_users) ** 3).astype(int)])
    times = np.sort(rng.uniform(0, 30 * DAY, len(users)))
    rec.click_many(rng.permutation(users), rng.integers(n_items, size=len(users)), now=times)
    seconds = {}
    for k in 100, n_users // 10, n_users:
        start = time.perf_counter()
        rec.audience(k % n_items, k)
        seconds[str(k)] = time.perf_counter() - start
    return seconds


def _measure(arguments: argparse.Namespace) -> None:
    command.fill_sizes(arguments, users=(1_000_000, 2000))
    results: Record = {"machine": machine.describe(), "logs": {}}
    for folder in arguments.logs or [None]:
        progress(name := folder.resolve().name if folder else "simulated")
        world = NewsWorld(hours=2) if arguments.quick else NewsWorld()
        log = read_prepared(folder) if folder else simulated_log(world, arguments.seed)
        results["logs"][name] = _quality(log, arguments.seed)
    results["seconds"] = _seconds(arguments.users, arguments.seed)
    rows = [
        [name, str(own["articles"]), f"{own['audience']:.3f}", f"{own['most active']:.3f}"]
        for name, own in results["logs"].items()
    ]
    times = [[f"{int(k):,}", number(seconds)] for k, seconds in results["seconds"].items()]
    sections = [
        table("AUC for the readers of a new article", ["Log", "Articles", "audience", "Most active"], rows),
        table(f"One call among {arguments.users:,} simulated readers", ["k", "Seconds"], times),
    ]
    command.publish(arguments.output, "audience", results, sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.audience", description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path, metavar="FOLDER", help="prepared logs (default: a simulated one)")
    parser.add_argument("--users", type=count_from(100), metavar="N", help="for the time (default: 1,000,000)")
    parser.add_argument("--seed", type=count_from(0), default=0, metavar="N")
    command.add_output_options(parser)
    command.run(parser, _measure)
