import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from bench.learning.oracle import Oracle
from pyrec.sim import Population, TestingEnvironment, generate_catalogue


def bench(*arguments):
    command = [sys.executable, "-m", "bench.learning", "--quick", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def test_writes_tables_json_and_a_plot(tmp_path):
    np.save(tmp_path / "v.npy", generate_catalogue(500, 16))
    options = ["--vectors", tmp_path / "v.npy", "--steps", 300, "--output", tmp_path / "out"]
    done = bench("--worlds", "crowd", "--ablations", "refit", *options)
    assert done.returncode == 0, done.stderr
    assert "SIMULATED" in done.stdout
    run = json.loads((tmp_path / "out.json").read_text())["world crowd"]
    last = {policy: curve[-1] for policy, curve in run["policies"].items()}
    assert (len(last), last["pyrec"]["training_steps"], list(run["ablations"])) == (6, 300, ["refit"])
    assert last["ORACLE (sees hidden state)"]["new"]["mean"] > last["Random slates"]["new"]["mean"] >= 5
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_without_an_environment_is_not_simulated(tmp_path):
    done = bench("--folder", tmp_path)
    assert done.returncode == 1
    assert "has no evaluation/" in done.stderr


def test_the_oracle_offers_nearly_the_best_five():
    environment = TestingEnvironment(population=Population(generate_catalogue(2000, 32), n_users=20))
    oracle, hits = Oracle(environment), []
    while environment.has_next_state():
        best = np.argsort(-environment.oracle_reader().all_utilities())[:5]
        slate = oracle.recommend(environment.get_state())
        hits.append(np.isin(best, slate).mean())
        environment.get_response(slate)
    assert np.mean(hits) > 0.98
