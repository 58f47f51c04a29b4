import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pyrec.sim import generate_catalogue


def bench(name, *arguments, output):
    command = [sys.executable, "-m", f"bench.{name}", *map(str, arguments), "--quick", "--output", output]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def results(path, done):
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text())


def test_speed_runs_on_given_vectors_from_a_prepared_cache(tmp_path):
    np.save(tmp_path / "v.npy", 3 * generate_catalogue(600, 384).astype(np.float64))
    options = [tmp_path / "v.npy", "--peers", "hnswlib", "numpy", "--users", 10, "--cache", tmp_path / "cache"]
    prepared = bench("speed", *options, "--prepare", output=tmp_path)
    assert "tuning hnswlib" in prepared.stderr
    assert not (tmp_path / "speed.json").exists()
    done = bench("speed", *options, output=tmp_path)
    found = results(tmp_path / "speed.json", done)
    assert "tuning" not in done.stderr
    assert (found["workload"]["items"], found["workload"]["dimension"]) == (600, 384)
    assert {row["system"] for row in found["peers"]} == {"hnswlib", "exact NumPy"}
    assert found["machine"]["cpu"] in (tmp_path / "speed.md").read_text(encoding="utf-8")
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_a_cache_changes_no_recall_at_scale(tmp_path):
    def recalls(*options):
        done = bench("scale", "items", "--items", 5000, "--users", 10, *options, output=tmp_path)
        runs = results(tmp_path / "scale-items.json", done)["runs"]
        return {run["items"]: [point["recall"] for point in run["points"]] for run in runs}

    first = recalls("--cache", tmp_path / "cache")
    assert list(first) == [500, 5000]
    for path in [*tmp_path.glob("cache/*.pyrec"), *tmp_path.glob("cache/*.json")]:  # as if the engine had changed
        path.unlink()
    assert recalls("--cache", tmp_path / "cache") == first


def test_every_user_asked_for_is_served(tmp_path):
    found = results(tmp_path / "scale-users.json", bench("scale", "users", "--users", 200, output=tmp_path))
    assert [run["users"] for run in found["runs"]] == [20, 200]


def test_the_window_turns_over_five_times(tmp_path):
    found = results(tmp_path / "live.json", bench("live", output=tmp_path))
    assert [row["turnover"] for row in found["turnovers"]] == [0, 1, 2, 3, 4, 5]
    assert {row["filter"]: row["passing"] for row in found["filters"]}["a tag on 1%"] == found["window"] // 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["live", "missing.npy"], "missing.npy"),
        (["feed", "mars"], "mars"),
        (["scale", "items", "--prepare"], "needs --cache"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(tmp_path, arguments, cause):
    done = bench(*arguments, output=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_feed_plays_the_scenarios_and_seeds_asked_for(tmp_path):
    done = bench("feed", "box", "regions", "--seeds", 2, "--days", 0.1, output=tmp_path)
    found = results(tmp_path / "feed.json", done)["scenarios"]
    assert {name: len(each["shares"]["pyrec"]) for name, each in found.items()} == {"box": 2, "regions": 2}
    assert "Simulated" in done.stdout
