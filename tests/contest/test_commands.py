"""`pyrec train` and `pyrec test`, as a user runs them."""

import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pyrec
from pyrec import Recommender
from pyrec.contest import training
from pyrec.run import main
from pyrec.sim import generate_catalogue, population

MODEL, OUTPUT = Path("model.pyrec"), Path("output/output.csv")
ENVIRONMENT, USERS = Path("evaluation/environment.py"), Path("dataset/user_data.json")


@pytest.fixture
def run(folder, capsys, monkeypatch):
    """Run a command line, check its exit status, and return what it printed. Refits have tests of their own."""
    monkeypatch.setattr(Recommender, "refit", lambda self: None)

    def run(line, status=0):
        actual = main([*line.split(), "--no-progress"])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return " ".join((printed.err if status else printed.out).split())

    return run


def steps_saved():
    return int(Recommender.load(MODEL).metadata["contest.steps"])


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def on_step(number, statement):
    """Make the training environment run a statement during that step."""
    with ENVIRONMENT.open("a") as module:
        module.write(f"""
    calls = 0

    def get_response(self, slate):
        import signal
        self.calls += 1
        if self.calls == {number}:
            {statement}
        return super().get_response(slate)
""")


def test_test_trains_first_and_writes_the_contest_s_file(run):
    before = files()
    printed = run("test --steps 50")
    assert OUTPUT.read_text() == "user_id,avg_score\n0,0.001\n1,0.0015\n2,0.002\n3,0.0025\n4,0.003\n5,0.0035\n"
    assert files().keys() - before.keys() == {MODEL, OUTPUT}
    for expected in ("Score 0.002250", "known users 4.50 steps (2 users)", "new users 4.50 steps (4 users)", "55.6%"):
        assert expected in printed
    assert f"SIMD level {pyrec.simd_level()}" in printed
    assert "simulated" not in printed.lower()


def test_test_never_changes_the_model(run):
    run("train --steps 20")
    trained = MODEL.read_bytes()
    run("test --steps 99")
    assert "overwrite model.pyrec" in run("test --output ./model.pyrec", 1)
    assert MODEL.read_bytes() == trained


@pytest.mark.parametrize("command", ["test --output", "train --fresh --model"])
def test_no_output_replaces_the_data(run, command):
    before = files()
    assert "would overwrite" in run(f"{command} {USERS} --steps 20", 1)
    assert files() == before


def test_train_continues_unless_told_to_start_afresh(run):
    run("train --steps 20")
    assert "Continuing from model.pyrec, trained for 20 steps" in run("train --steps 10")
    assert steps_saved() == 30
    run("train --steps 7 --fresh")
    assert steps_saved() == 7


def test_vectors_follow_the_rows_of_the_articles(run):
    USERS.write_text('{"user_id": 0, "history": [17]}\n')
    run("train --steps 0 --model new/folder/m.pyrec")
    ids = [json.loads(line)["item_id"] for line in Path("dataset/item_data.json").read_text().splitlines()]
    vectors = np.load("dataset/item_vectors.npy")
    cosines = vectors @ Recommender.load("new/folder/m.pyrec").user_vector(0) / np.linalg.norm(vectors, axis=1)
    assert ids[cosines.argmax()] == 17


@pytest.mark.parametrize("command", ["train", "test"])
def test_a_model_of_another_catalogue_is_refused(run, command):
    run("train --steps 5")
    np.save("dataset/item_vectors.npy", -np.load("dataset/item_vectors.npy"))
    before = files()
    assert "another catalogue" in run(command, 1)
    assert files() == before


def test_a_model_of_other_readers_is_refused(run):
    run("train --steps 5 --env pyrec.sim")
    assert "trained on the simulator's world plain, not on an external environment" in run("test", 1)
    assert "not on the simulator's world loyal" in run("train --env pyrec.sim --world loyal", 1)


def test_changed_users_are_mentioned(run):
    run("train --steps 5")
    USERS.write_text(USERS.read_text().replace("[0, 10, 20]", "[0, 10, 21]"))
    assert "histories have changed" in run("test")


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
@pytest.mark.parametrize("command", ["train", "test"])
def test_an_interrupt_keeps_what_was_learned(run, command, name, status):
    handler = signal.getsignal(signal.Signals[name])
    on_step(12, f"signal.raise_signal(signal.{name})")
    assert "interrupted" in run(command, status)
    assert steps_saved() == 12
    assert not OUTPUT.exists()
    assert signal.getsignal(signal.Signals[name]) == handler


def test_a_failing_environment_is_named_and_leaves_the_last_checkpoint(run, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    on_step(4, "raise KeyError('gone')")
    printed = run("train --steps 10", 1)
    assert "TrainingEnvironment.get_response([" in printed
    assert "KeyError: 'gone'" in printed
    assert "environment.py, line" in printed
    assert steps_saved() == 3


def test_simulates_over_the_articles_when_there_is_no_evaluation_folder(run):
    shutil.rmtree("evaluation")
    USERS.write_text('{"user_id": "ann", "history": [1]}\n{"user_id": "=1+1", "history": []}\n')
    printed = run("test --steps 50 --world crowd")
    assert "SIMULATED readers (world crowd), 60 articles and 2 users in dataset" in printed
    assert "Test on SIMULATED readers" in printed
    assert [line.split(",")[0] for line in OUTPUT.read_text().splitlines()] == ["user_id", "'=1+1", "ann"]


def test_generates_a_catalogue_when_there_is_nothing(run, monkeypatch):
    monkeypatch.setattr(population, "generate_catalogue", partial(generate_catalogue, 300, 16))
    shutil.rmtree("evaluation")
    shutil.rmtree("dataset")
    run("train --steps 100")
    printed = run("test --episodes 1")
    assert "generated catalogue" in printed
    assert "Test on SIMULATED readers" in printed
    assert len(OUTPUT.read_text().splitlines()) == 2001


@pytest.mark.parametrize(
    ("damage", "line", "message"),
    [
        (None, "test --data missing --env pyrec.sim", "no folder missing"),
        (None, "test --env missing.module", "cannot import missing.module"),
        (None, "test --env evaluation/environment.py", "not a module's name"),
        (None, "test --env json", "json has no TrainingEnvironment"),
        (None, "test --world loyal", "--world is for simulated runs"),
        (None, "test --output dataset", "it is a folder"),
        (None, "train --model dataset/user_data.json/m", "cannot write"),
        (None, "train --model dataset/user_data.json", "user_data.json"),
        (lambda: shutil.rmtree("dataset"), "test", "no folder dataset"),
        (lambda: USERS.unlink(), "test", "user_data.json"),
        (lambda: USERS.write_text('{"user_id": 0, "history": [1]}\n{"user_id": \n'), "test", "line 2"),
        (lambda: USERS.write_text('{"user_id": 0, "history": [777]}\n'), "test", "777"),
        (lambda: ENVIRONMENT.unlink(), "test", "cannot import evaluation.environment"),
        (lambda: ENVIRONMENT.write_text("import absent_library"), "test", "absent_library"),
        (lambda: ENVIRONMENT.write_text("\ndef ("), "train", "line 2"),
        (lambda: Recommender(np.eye(6)).save(MODEL), "test", "not made by `pyrec train`"),
    ],
)
def test_what_is_missing_or_broken_is_an_error_that_changes_nothing(run, damage, line, message):
    if damage:
        damage()
    before = files()
    assert message in run(line, 1)
    assert files() == before


def test_the_console_script_finds_the_environment_in_the_current_folder(folder):
    # Like a console script, -P keeps the current folder off the path.
    root = str(Path(pyrec.__file__).parents[1])
    script = f"import sys; sys.path.append({root!r}); from pyrec.run import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-P", "-c", script, "test", "--steps", "0"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Using evaluation.environment" in done.stdout
    assert "Test 5/5" in done.stderr


def test_the_saved_model_keeps_none_of_the_settings_of_training(run):
    for _ in range(2):
        run("train --steps 50")
        saved = Recommender.load(MODEL)
        assert (saved.effort, saved.exploration) == (1, 0)
