import base64
import hashlib
import os
import re
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import pyrec
from pyrec.report import write_report
from pyrec.report.display import verbatim
from pyrec.run import main


def outputs(notebook, form):
    results = [output for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    return [output.data[form] for output in results if form in output.data]


def test_the_notebook_holds_a_real_run_and_runs_again(folder, monkeypatch):
    (folder / "output").mkdir()
    theirs = [folder / "model.pyrec", folder / "output" / "output.csv"]
    for path in theirs:
        path.write_text("mine")
    log, said = folder / "steps.log", []
    before = set(folder.rglob("*"))

    path = write_report("7", steps=200, horizon=20, progress=False, say=lambda text: said.append((text, log.exists())))

    assert path == Path("DL_comp4_7_report.ipynb")
    assert set(folder.rglob("*")) - before == {folder / path, log}
    steps = log.read_text().split()
    cost, too_late = said[-1]
    assert f"Training takes {steps.count('TrainingEnvironment'):,} environment steps" in cost
    assert not too_late
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    texts = outputs(notebook, "text/markdown")
    assert f"The study took {len(steps):,} environment steps" in texts[-1]
    assert "SIMULATED" not in path.read_text(encoding="utf-8")
    assert [base64.b64decode(image)[:4] for image in outputs(notebook, "image/png")] == [b"\x89PNG"] * 3

    log.unlink()
    monkeypatch.setenv("PYTHONPATH", str(Path(pyrec.__file__).parents[1]), prepend=os.pathsep)
    NotebookClient(notebook, timeout=600).execute()
    assert log.read_text().split() == steps
    assert outputs(notebook, "text/markdown") == texts
    assert len(outputs(notebook, "image/png")) == 3
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


def test_the_model_handed_in_is_the_one_tested(folder, capsys):
    assert main(["train", "--steps", "100", "--no-progress"]) == 0
    model, log = folder / "model.pyrec", folder / "steps.log"
    # No training would do this, so only this very file can score so low: six users get nothing that they like.
    recommender = pyrec.Recommender.load(model)
    for user in range(6):
        recommender.block(user, items=list(range(user % 3, 300, 3)))
    recommender.save(model)
    saved = model.read_bytes()
    assert main(["test", "--episodes", "1", "--no-progress"]) == 0
    scores = np.loadtxt("output/output.csv", delimiter=",", skiprows=1)[:, 1]
    log.unlink()

    assert main(["report", "--model", "model.pyrec", "--no-progress"]) == 0

    assert model.read_bytes() == saved
    notebook, steps = nbformat.read("report.ipynb", 4), log.read_text().split()
    opening = notebook.cells[0].source
    lengths = dict(re.findall(r"(pyrec|handed in) (\d+\.\d)", opening))
    assert float(lengths["handed in"]) < 23 < float(lengths["pyrec"])
    assert f"trained for 100 steps, scored **{scores.mean():.4f}**" in opening
    assert hashlib.sha256(saved).hexdigest() in opening
    assert f"Training takes {steps.count('TrainingEnvironment'):,} environment steps" in capsys.readouterr().out
    assert f"The study took {len(steps):,} environment steps" in outputs(notebook, "text/markdown")[-1]


def test_a_model_of_other_readers_is_refused_before_any_step(folder):
    assert main(["train", "--steps", "0", "--env", "pyrec.sim", "--no-progress"]) == 0
    with pytest.raises(ValueError, match="was trained on the simulator"):
        write_report(model="model.pyrec")
    assert not (folder / "steps.log").exists()


def test_a_simulated_report_says_so_even_with_no_training(folder):
    team = "<b>$x$ `隊` {0}"
    path = write_report(team, "new/r.ipynb", steps=0, env="pyrec.sim", world="loyal", progress=False)
    notebook = nbformat.read(path, 4)
    assert path == Path("new/r.ipynb")
    assert f"`` {team} ``" in notebook.cells[0].source
    assert "world loyal" in notebook.cells[0].source
    assert all("SIMULATED" in text for text in [notebook.cells[0].source, *outputs(notebook, "text/plain")])
    assert not (folder / "steps.log").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"team": "../up"}, "cannot hold '/'"),
        ({"team": "a\\b"}, "cannot hold"),
        ({"team": "a\nb"}, "cannot hold"),
        ({"team": " "}, "empty"),
        ({"team": "隊" * 70}, "210 bytes"),
        ({"output": "model.pyrec"}, "not an .ipynb"),
        ({"output": "dataset/user_data.json/r.ipynb"}, "no folder"),
        ({"model": "absent.pyrec"}, "no model file absent.pyrec"),
        ({"steps": -1}, "steps must be at least 0"),
        ({"steps": 1e3}, "steps must be an integer"),
        ({"episodes": 0}, "episodes must be at least 1"),
        ({"data": "nowhere"}, "no folder nowhere"),
        ({"world": "plain"}, "for simulated runs"),
    ],
)
def test_bad_input_is_refused_before_any_step(folder, arguments, message):
    before = set(folder.rglob("*"))
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        write_report(**arguments)
    assert set(folder.rglob("*")) == before


def test_a_failed_run_keeps_the_old_report(folder):
    (folder / "report.ipynb").write_text("old")
    (folder / "steps.log").mkdir()
    with pytest.raises(RuntimeError, match="get_response"):
        write_report(steps=10, progress=False)
    assert (folder / "report.ipynb").read_text() == "old"


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "nbformat", None)
    with pytest.raises(ImportError, match=r"\.\[report\]"):
        write_report()


def test_text_cannot_close_its_code_span():
    assert verbatim("a``b\n\n# c") == "``` a``b  # c ```"
