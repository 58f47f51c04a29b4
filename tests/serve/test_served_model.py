"""No command but the server writes over a model that has been served."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.base.files import check_outputs
from pyrec.contest.jobs import run_training
from pyrec.contest.setting import find_setting
from pyrec.replay import replay_files
from pyrec.run import main
from tests.recommender.support import ROOT

ITEMS = "articles.csv --vectors vectors.npy"
# Where a command wants a suffix, the served model has it.
COMMANDS = [
    (f"replay clicks.csv --items {ITEMS} --model", "m.pyrec"),
    (f"replay clicks.csv --items {ITEMS} --plot", "m.png"),
    (f"build {ITEMS} --model", "m.pyrec"),
    ("train --steps 1 --model", "m.pyrec"),
    ("train --steps 1 --fresh --model", "m.pyrec"),
    ("test --steps 1 --output", "m.pyrec"),
    ("report --steps 1 --output", "m.ipynb"),
    ("embed articles.csv --output", "m.npy"),
    ("evaluate clicks.csv --plot", "m.png"),
    (f"label {ITEMS} --clusters 2 --output", "m.csv"),
    ("graph --edges clicks.csv --labels articles.csv --output", "m.csv"),
    ("graph --edges clicks.csv --labels articles.csv --probabilities", "m.csv"),
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("articles.csv").write_text("id,headline\n0,a\n1,b\n2,c\n")
    Path("clicks.csv").write_text("user_id,item_id,time\n1,0,1\n1,1,2\n2,2,3\n")
    np.save("vectors.npy", np.eye(3))
    Path("dataset").mkdir()
    articles = (f'{{"item_id": {n}, "headline": "{n}", "short_description": ""}}\n' for n in range(40))
    Path("dataset/item_data.json").write_text("".join(articles))
    Path("dataset/user_data.json").write_text("".join(f'{{"user_id": {n}, "history": [{n}]}}\n' for n in range(4)))
    np.save("dataset/item_vectors.npy", np.random.default_rng(0).normal(size=(40, 8)))


def serve_as(name, version=2):
    source = ROOT / f"tests/fixtures/killed-service-v{version}"
    shutil.copy(source / "news.pyrec", name)
    shutil.copytree(source / "news.pyrec.serve", f"{name}.serve")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "output"), COMMANDS)
def test_a_command_refuses_and_changes_nothing(command, output, capsys):
    serve_as(output)
    before = contents()
    assert main([*command.split(), output, "--no-progress"]) == 1
    assert f"{output} has been served, and holds its users; name another file" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_served_model_is_known_by_its_record_or_by_its_folder(version):
    serve_as("moved", version)
    Path("moved").rename("alone")
    Path("link").symlink_to("alone")
    for output in "moved", "alone", "link", "moved.serve/parts.json", "moved.serve/gifs/pyrec.gif":
        with pytest.raises(ValueError, match="served"):
            check_outputs([output], [], new_folders=True)


def test_other_files_may_be_replaced():
    rec = Recommender(np.eye(3))
    rec.metadata["about"] = "pyrec.serve"
    rec.save("unserved")
    Path("cut").write_bytes(Path("unserved").read_bytes()[:25])
    Path("self.serve").mkdir()
    check_outputs(["unserved", "cut", "articles.csv", "self.serve/new"], [])


def test_a_backup_does_not_go_into_the_servers_folder(capsys):
    serve_as("m")
    assert main(["backup", "--model", "m", "m.serve/copy"]) == 1
    assert "folder of a served model" in capsys.readouterr().err


@pytest.mark.parametrize("job", ["replay", "train"])
def test_a_model_that_is_served_while_a_command_works_is_not_replaced(job):
    def meanwhile(_):
        if not Path("m").exists():
            serve_as("m")

    with pytest.raises(ValueError, match="has been served"):
        if job == "replay":
            replay_files("clicks.csv", "vectors.npy", model="m", announce=meanwhile)
        else:
            run_training(find_setting(None, None, None), Path("m"), steps=1, progress=False, say=meanwhile)
    assert Recommender.load("m").user_ids == ["leaver"]
