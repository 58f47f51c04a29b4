"""Every command loads a catalogue alike."""

from pathlib import Path

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.text import embedding
from tests.recommender.support import check_items

ARTICLES = """sku,blurb,desk,day,category
a,Late goal,sport|live,01/05/2024,x
b,Rates rise,money,03/05/2024,y
c,No date,,,
"""
ITEMS = [
    {"id": "a", "tags": ["sport", "live"], "time": 1714521600},
    {"id": "b", "tags": ["money"], "time": 1714694400},
    {"id": "c", "tags": [], "time": None},
]
COLUMNS = "--id-column sku --text-column blurb --tag-column desk --item-time-column day --item-time-format %d/%m/%Y"
COMMANDS = {
    "build": "build {} --model out.csv",
    "replay": "replay log.csv --items {} --model out.csv --time-column when --time-format %Y.%m",
    "label": "label {} --output out.csv",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(embedding, "cached_vectors", lambda texts, **_: np.eye(len(texts), dtype=np.float32))
    Path("articles.csv").write_text(ARTICLES)
    Path("log.csv").write_text("user,item,when\nann,a,2024.05\nann,b,2024.06\n")
    np.save("vectors.npy", np.eye(3))


def run(command, flags, articles="articles.csv"):
    return main(f"{COMMANDS[command].format(articles)} {flags} --no-progress".split())


@pytest.mark.parametrize("vectors", ["", "--vectors vectors.npy"])
@pytest.mark.parametrize("command", ["build", "replay"])
def test_a_saved_model_keeps_tags_and_times(command, vectors):
    assert run(command, f"{COLUMNS} {vectors}") == 0
    check_items(Recommender.load("out.csv"), ITEMS)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tag-column topic", "no column named topic"),
        ("--item-time-format %Y", "line 2: day '01/05/2024' does not match"),
        ("--id-column category", "line 4"),
        ("--vectors short.npy", "each of the 3 articles"),
    ],
)
@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_names_the_same_fault(command, flags, cause, capsys):
    np.save("short.npy", np.eye(2))
    assert run(command, f"{COLUMNS} {flags}") == 1
    assert cause in capsys.readouterr().err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_overwrites_its_vectors(command, capsys):
    before = Path("vectors.npy").rename("out.csv").read_bytes()
    assert run(command, f"{COLUMNS} --vectors out.csv") == 1
    assert "would overwrite" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == before


@pytest.mark.parametrize("flag", ["--vectors", "--tag-column", "--item-time-column"])
@pytest.mark.parametrize("command", ["build", "replay"])
def test_vectors_alone_have_no_columns(command, flag, capsys):
    assert run(command, f"{flag} other", articles="vectors.npy") == 1
    assert "name a table of articles" in capsys.readouterr().err


def test_vectors_alone_build_a_model():
    assert run("build", "", articles="vectors.npy") == 0
    assert Recommender.load("out.csv").item_ids == [0, 1, 2]
