import copy
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageSequence

from pyrec.gym import Agent, RandomAgent, record_episode
from pyrec.gym.picture import Picture
from pyrec.gym.trace import Trace


def draw(categories, popularity, trace):
    """The panels by title."""
    picture = Picture(categories, np.array(popularity, float), len(trace.slates[0]))
    picture.draw(trace)
    return {axes.get_title(): axes for axes in picture._canvas.figure.axes}


def widths(axes):
    return [bar.get_width() for bars in axes.containers for bar in bars]


def test_the_six_panels_show_the_episode(arguments):
    trace = Trace("ann", [], [[0, 1], [0, 2], [2, 0], [3, 0]], [1, -1, 2, 0], [0.2, 0.7, 0.1])
    panels = draw(arguments["item_category"], arguments["item_popularity"], trace)
    chosen, recommended, timeline, chances, entropy, epc = panels.values()
    assert chosen.figure.get_suptitle() == "User ann, step 4"
    assert [label.get_text() for label in chosen.get_yticklabels()] == ["sci-fi", "romance", "action", "(skip)"]
    catalogue = [0.6, 0.2, 0.2, 0]
    assert widths(chosen) == [0.5, 0.25, 0, 0.25, *catalogue]
    assert widths(recommended) == [0.75, 0.125, 0.125, 0, *catalogue]
    assert [line.get_xydata().tolist() for line in timeline.lines] == [[[1, 1], [3, 0], [4, 0]], [[2, 3]]]
    assert [bar.get_height() for bar in chances.patches] == [0.2, 0.7, 0.1]
    assert entropy.lines[0].get_ydata() == pytest.approx([0.631, 0, 0, 0.631], abs=1e-3)
    assert epc.lines[0].get_ydata() == pytest.approx([0.155, 0.309, 0.491, 0.368], abs=1e-3)


@pytest.mark.parametrize(("n_categories", "last"), [(49, "48"), (500, "(441 others)")])
def test_labels_are_plain_text_and_do_not_collide(n_categories, last):
    names = [r"$\frac{ and $5", "long " * 100, *map(str, range(2, n_categories))]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        panels = draw(names, [1] * n_categories, Trace(r"$\bad{$", [], [[0, 1]], [0], [1, 0, 0]))
    labels = panels["Chosen categories"].get_yticklabels()
    assert (labels[0].get_text(), labels[-2].get_text()) == (names[0], last)
    boxes = [label.get_window_extent() for label in labels]
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0


def test_a_picture_keeps_nothing_of_earlier_ones(make):
    env = make(render_mode="rgb_array")
    env.reset(seed=0, options={"user_id": "ann"})
    blank = env.render()
    for _ in range(12):
        env.step([0, 1])
    later = env.render()
    assert (later.dtype, later.shape) == (np.uint8, blank.shape)
    assert not np.array_equal(later, blank)
    assert np.array_equal(copy.deepcopy(env).render(), later)
    env.reset(options={"user_id": "ann"})
    assert np.array_equal(env.render(), blank)


def test_a_gif_has_each_steps_picture(make, tmp_path):
    env = make(3)
    total = record_episode(env, RandomAgent(env.action_space), tmp_path / "episode.gif", seed=0, fps=10)
    agent, rewards = RandomAgent(env.action_space), []
    env.reset(seed=0)
    with Image.open(tmp_path / "episode.gif") as gif:
        assert (gif.n_frames, gif.info["loop"], gif.info["duration"]) == (3, 0, 100)
        for frame in ImageSequence.Iterator(gif):
            rewards.append(env.step(agent.act(None))[1])
            error = np.abs(np.array(frame.convert("RGB"), int) - env.unwrapped.picture())
            assert error.mean() < 2
            assert (error > 64).mean() < 1e-4
    assert total == sum(rewards)


def test_a_failed_recording_keeps_the_old_file(make, tmp_path):
    class Repeats(Agent):
        def act(self, observation):
            return [1, 1]

    (path := tmp_path / "episode.gif").write_text("old")
    with pytest.raises(ValueError, match="duplicate"):
        record_episode(make(), Repeats(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_half_a_surrogate_pair_is_drawn_as_a_question_mark(make):
    envs = [make(item_category=[name] * 5, user_ids=[name]) for name in ("cut \ud83d", "cut ?")]
    for env in envs:
        env.reset()
    assert np.array_equal(*(env.unwrapped.picture() for env in envs))
