import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from pyrec.gym import Agent, compare, comparison, results
from pyrec.run import main
from pyrec.sim import generate_catalogue

AGENTS = """
import numpy as np
from pyrec.gym import Agent

class Nearest(Agent):
    def __init__(self, vectors):
        self.vectors = vectors

    def act(self, observation):
        return np.argsort(-self.vectors @ observation)[:5]

class Twice(Agent):
    def act(self, observation):
        return [1, 1, 2, 3, 4]

class Broken(Agent):
    def act(self, observation):
        return {}["lost"]

class Needy(Nearest):
    def __init__(self, rate): ...

class Stranger: ...
"""
SMALL = {"episodes": 6, "horizon": 5, "users": 2}


class First(Agent):
    """Shows the first five items, and keeps what it earns."""

    def __init__(self):
        self.episodes = []

    def start(self, user_id):
        self.episodes.append(0)

    def act(self, observation):
        return range(5)

    def learn(self, slate, reward, info):
        self.episodes[-1] += reward


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_agents", None)


def test_pyrec_beats_random_and_improves():
    rewards = compare(seeds=2, episodes=20, users=2).rewards
    assert (rewards["random"][:, 0] < rewards["pyrec"][:, 0]).all()
    assert (rewards["pyrec"][:, 0] < rewards["greedy (oracle)"][:, 0]).all()
    assert (rewards["pyrec"][:, 1] < rewards["pyrec"][:, 2]).all()


def test_each_seed_has_its_own_world_and_a_new_agent():
    made, given = [], First()
    vectors = generate_catalogue(60, 8)
    result = compare({"made": lambda: made.append(First()) or made[-1], "given": given}, vectors, seeds=3, **SMALL)
    earned = np.array([agent.episodes for agent in made])
    means = np.column_stack([part.mean(axis=1) for part in (earned, earned[:, :2], earned[:, -2:])])
    np.testing.assert_allclose(result.rewards["made"], means)
    np.testing.assert_allclose(result.rewards["given"], means)
    assert given.episodes == []
    alone = compare(First, vectors, seed=2, seeds=1, **SMALL)
    np.testing.assert_allclose(alone.rewards["First"][0], means[2])
    assert "±" not in str(alone)

    row = next(line for line in str(result).splitlines() if line.startswith("made"))
    printed = np.array(re.findall(r"(\S+) ± (\S+)", row), float)
    columns = [*means.T, means[:, 2] - means[:, 1], means[:, 0] - result.rewards["pyrec"][:, 0]]
    wanted = [(each.mean(), stats.sem(each) * stats.t.ppf(0.975, 2)) for each in columns]
    np.testing.assert_allclose(printed, wanted, atol=0.051)


def test_the_command_compares_agents_of_the_current_folder_on_an_archive(folder, capsys, monkeypatch):
    monkeypatch.setattr(comparison, "record_episode", lambda env, agent, path, **_: path.touch())  # slow; tested below
    np.savez("vectors.npz", ids=np.arange(60), vectors=generate_catalogue(60, 8))
    options = ["--vectors", "vectors.npz", "--episodes", "2", "--horizon", "2", "--seeds", "2"]
    assert main(["gym", "--agent", "my_agents:Nearest", "--agent", "pyrec.gym:RandomAgent", *options]) == 0
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if "±" in line}
    assert list(rows) == ["random", "pyrec", "greedy", "my_agents:Nearest", "pyrec.gym:RandomAgent"]
    assert rows["pyrec.gym:RandomAgent"] == rows["random"] != rows["my_agents:Nearest"]
    assert Path("output/gym/my_agents-Nearest.gif").exists()


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("my_agents", "module:name"),
        ("my_agents.py:Nearest", "no .py"),
        ("my_agents:Absent", "has no Absent"),
        ("my_agents:Twice", "'my_agents:Twice' failed.*duplicate"),
        ("my_agents:Broken", "KeyError.*my_agents.py, line 18"),
        ("my_agents:Needy", "needs the argument 'rate'"),
        ("my_agents:Stranger", "subclass of pyrec.gym.Agent"),
    ],
)
def test_a_faulty_agent_is_named_before_anything_is_written(folder, capsys, agent, cause):
    assert main(["gym", "--agent", agent]) == 1
    assert re.search(cause, capsys.readouterr().err)
    assert not Path("output").exists()


def test_an_unclear_or_damaged_archive_is_refused(tmp_path):
    np.savez(tmp_path / "two.npz", a=np.eye(9), b=np.eye(9))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "two.npz").read_bytes()[:99])
    for name, cause in ("two.npz", "none is named 'vectors'"), ("cut.npz", "not a complete NumPy array"):
        with pytest.raises(ValueError, match=cause):
            compare(vectors=tmp_path / name)


def test_no_agent_hides_another():
    with pytest.raises(ValueError, match="two agents are named 'pyrec'"):
        compare({"pyrec": First})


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
    assert results.mean_with_interval(values) == f"40.0 ± {interval.high - 40:.1f}"


def test_stray_spaces_and_blank_lines_make_no_new_category(tmp_path):
    (tmp_path / "categories.txt").write_text("a b \na b\n\nc\n \n\n", encoding="utf-8-sig", newline="\r\n")
    assert comparison._read_lines(tmp_path / "categories.txt") == ["a b", "a b", "", "c"]


def test_a_gif_never_overwrites_an_input(tmp_path, capsys):
    with (tmp_path / "pyrec.gif").open("wb") as file:
        np.save(file, generate_catalogue(60, 8))
    assert main(["gym", "--vectors", file.name, "--output", str(tmp_path)]) == 1
    assert "would overwrite" in capsys.readouterr().err
