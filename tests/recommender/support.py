"""Small catalogues, simulated readers and brute-force oracles."""

import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TOPICS = 10


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def clustered(n, d=48, seed=0):
    """Unit vectors; row i belongs to topic i % TOPICS."""
    rng = np.random.default_rng(seed)
    topics = rng.standard_normal((TOPICS, d))
    return unit(topics[np.arange(n) % TOPICS] + rng.standard_normal((n, d))).astype(np.float32)


def play(rec, users, steps, seed=0, **options):
    """Serve each user `steps` slates, half of them clicked at random, and return the slates."""
    rng = np.random.default_rng(seed)
    slates = []
    for _ in range(steps):
        for user in users:
            slates.append(slate := rec.recommend(user, **options))
            choice = rng.integers(2 * len(slate) + 1)
            rec.update(user, slate, slate[choice] if choice < len(slate) else None)
    return slates


def share_of_best(rec, user, slate):
    """The share of the best items by `score` that the slate holds. Ties count as found."""
    return np.mean(rec.score(user, slate) >= np.sort(rec.score(user))[-len(slate)])


def recall(rec, users, steps=10):
    """The mean share of the best that greedy slates hold, while the users go on clicking."""
    rec.exploration = 0
    rng = np.random.default_rng(1)
    shares = []
    for _ in range(steps):
        for user in users:
            slate = rec.recommend(user)
            shares.append(share_of_best(rec, user, slate))
            rec.update(user, slate, slate[rng.integers(len(slate))] if rng.random() < 0.5 else None)
    return np.mean(shares)


def findable(rec, items, vectors):
    """The share of the items that are served to a user who has clicked their twin."""
    rec.exploration = 0
    found = []
    for item in items:
        rec.add_items(["twin"], vectors[item : item + 1])
        rec.add_user("seeker", ["twin"])
        found.append(item in rec.recommend("seeker"))
        rec.remove_user("seeker")
        rec.remove_items(["twin"])
    return np.mean(found)


def add_readers(rec, count, seed=0):
    """Add users with three items of one topic each, and return their ids. Item ids must be row numbers."""
    rng = np.random.default_rng(seed)
    items = np.array(rec.item_ids)
    users = [f"reader {seed}.{i}" for i in range(count)]
    for i, user in enumerate(users):
        rec.add_user(user, rng.choice(items[items % TOPICS == i % TOPICS], 3, replace=False))
    return users


def check_items(rec, items):
    """The catalogue is exactly `items`, each a dict of an id, its tags and its time."""
    times = {item["id"]: item["time"] for item in items if item["time"] is not None}
    now = max(times.values()) + 1

    def passing(**filters):
        return set(rec.recommend("stranger", rec.n_items, now=now, **filters))

    assert set(rec.item_ids) == {item["id"] for item in items}
    for tag in {tag for item in items for tag in item["tags"]}:
        assert passing(tags=tag) == {item["id"] for item in items if tag in item["tags"]}
    for oldest in (time + offset for time in times.values() for offset in (-0.25, 0.25)):
        assert passing(max_age=now - oldest) == {item for item, time in times.items() if time >= oldest}


def state(rec):
    """The bytes of the whole model."""
    with tempfile.TemporaryDirectory() as folder:
        rec.save(path := Path(folder, "model"))
        return path.read_bytes()


def python(code, *arguments, **environment):
    """Run code in a fresh interpreter."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def output_of(code, *arguments, **environment):
    result = python(code, *arguments, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout
