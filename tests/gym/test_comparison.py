import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from pyrec.gym import comparison
from pyrec.run import main
from pyrec.sim import generate_catalogue


def test_pyrec_beats_random_and_improves(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(comparison, "record_episode", lambda *arguments, **named: None)  # slow, and tested below
    assert main(["gym", "--no-progress", "--output", str(tmp_path)]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if "±" in line}
    # For all episodes, the first and the last: the interval's low end and its high end.
    random, pyrec, greedy = (
        np.array(re.findall(r"(\S+) ± (\S+)", lines[name]), float) @ [[1, 1], [-1, 1]]
        for name in ("random", "pyrec", "greedy")
    )
    assert random[0, 1] < pyrec[0, 0] < pyrec[0, 1] < greedy[0, 0]
    assert pyrec[1, 1] < pyrec[2, 0]


def test_the_command_takes_a_catalogue_and_writes_a_gif_for_each_agent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", generate_catalogue(60, 8))
    Path("categories.txt").write_text("US$\nCafé\n" * 30, encoding="utf-8")
    options = ["--vectors", "vectors.npy", "--categories", "categories.txt", "--episodes", "1", "--horizon", "2"]
    assert main(["gym", *options]) == 0
    assert "60 items" in capsys.readouterr().out
    for name in "random", "pyrec", "greedy":
        with Image.open(f"output/gym/{name}.gif") as gif:
            assert gif.n_frames == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--horizon", "1001"], "1,000"),
        (["--vectors", "no.npy"], "no.npy"),
        (["--categories", __file__], "entries"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, capsys, options, cause):
    assert main(["gym", *options, "--output", str(tmp_path / "gifs")]) == 1
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_the_interval_is_students():
    values = np.array([10.0, 40, 20, 90])
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert comparison.mean_with_interval(values) == f"40.0 ± {interval.high - 40:.1f}"


def test_stray_spaces_and_blank_lines_make_no_new_category(tmp_path):
    (tmp_path / "categories.txt").write_text("a b \na b\n\nc\n \n\n", encoding="utf-8-sig", newline="\r\n")
    assert comparison._read_lines(tmp_path / "categories.txt") == ["a b", "a b", "", "c"]


def test_a_gif_never_overwrites_an_input(tmp_path, capsys):
    with (tmp_path / "pyrec.gif").open("wb") as file:
        np.save(file, generate_catalogue(60, 8))
    assert main(["gym", "--vectors", file.name, "--output", str(tmp_path)]) == 1
    assert "would overwrite" in capsys.readouterr().err
