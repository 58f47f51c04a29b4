import copy
import random
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pyrec.gym import CTRReward, GreedyAgent, NewsEnv, RandomAgent, run_episode
from pyrec.sim import WORLDS, Logit, Population, generate_catalogue

VECTORS = generate_catalogue(300, 16)


def news(vectors=VECTORS, **arguments):
    return gymnasium.make("pyrec.gym:News-v0", vectors=vectors, **{"n_users": 3} | arguments)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_gymnasiums_checker_passes_with_drifting_readers():
    check_env(news(world="wandering").unwrapped, skip_render_check=True)


def test_scores_are_those_of_a_simulated_reader_who_remembers_the_visit():
    env = news(world="plain", random_click_rate=0.4, population_seed=4)
    world = replace(WORLDS["plain"], choice=Logit(), random_click_rate=0.4)
    reader = Population(VECTORS, world=world, n_users=3, seed=4).reader(1, random.Random())
    env.reset(seed=0, options={"user_id": 1})
    slate, clicks = GreedyAgent(env).act(None).tolist(), []
    for _ in range(10):
        expected = np.maximum(reader.utilities(slate), -30)
        assert env.unwrapped.oracle_scores()[slate] == pytest.approx(expected, abs=1e-4)
        observation, _, _, _, info = env.step(slate)
        assert info["action_item_reward"] == pytest.approx([*expected, 0], abs=1e-4)
        reader.experience(slate, info["clicked_item_idx"] if info["is_click"] else None)
        clicks += [info["clicked_item_id"]] * info["is_click"]
    assert len(clicks) == len(set(clicks)) > 0
    assert observation == pytest.approx(VECTORS[env.unwrapped.histories[1] + clicks].mean(axis=0), abs=1e-6)


def test_a_refused_call_and_a_copy_leave_the_reader_alone():
    env = news(world="wandering")
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match="unknown user"):
        env.reset(options={"user_id": 3})
    with pytest.raises(ValueError, match="duplicate"):
        env.step([0, 0, 1, 2, 3])
    assert [env.step(range(5))[4] for _ in range(5)] == [twin.step(range(5))[4] for _ in range(5)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("vectors", [np.eye(5), VECTORS[:97, :3] * 1e30, (VECTORS * 127).astype(np.int8).tolist()])
def test_any_vectors_will_do(vectors):
    env = news(vectors, slate_size=2)
    assert np.linalg.norm(env.unwrapped.vectors, axis=1) == pytest.approx(1)
    assert np.isfinite(run_episode(env, RandomAgent(env.action_space), seed=0))


@pytest.mark.parametrize("world", ["loyal", "crowd"])
def test_random_slates_are_clicked_at_about_the_stated_rate(world):
    env = CTRReward(news(generate_catalogue(2000, 16), world=world, random_click_rate=0.2))
    agent = RandomAgent(env.action_space)
    assert np.mean([run_episode(env, agent, seed=seed) for seed in range(40)]) / 50 == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"vectors": [[1, np.nan]] * 9}, "row 0"),
        ({"item_category": ["a"]}, "1 entries for 300"),
        ({"n_users": 10**9}, "n_users"),
        ({"world": "mars"}, "mars"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        NewsEnv(**{"vectors": VECTORS} | arguments)
