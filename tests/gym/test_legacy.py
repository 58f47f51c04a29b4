import copy

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pyrec.gym
from pyrec.gym import legacy


@pytest.mark.parametrize("prefix", ["", "gym_recsys:", "pyrec.gym:"])
def test_the_old_api_plays_the_same_episodes(arguments, make, prefix):
    old, new = legacy.make(f"{prefix}RecSys-t5-v0", **arguments), make(5)
    assert old.seed(7) == [7]
    for seed, user in (7, None), (None, "bob"), (None, None):
        assert np.array_equal(old.reset(user_id=user), new.reset(seed=seed, options={"user_id": user})[0])
        for step in range(1, 6):
            slate = old.action_space.sample()
            observation, reward, done, info = old.step(slate)
            expected = new.step(slate)
            assert (observation.tolist(), reward, done, info) == (
                list(expected[0]),
                expected[1],
                step == 5,
                expected[4],
            )


def test_wrappers_pass_everything_else_on(arguments):
    class Doubled(legacy.Wrapper):
        def step(self, action):
            observation, reward, done, info = super().step(action)
            return observation, 2 * reward, done, info

    arguments["reward_model_callback"] = lambda *_: [90, 0, 0]
    with legacy.SkipPenaltyReward(Doubled(legacy.make("RecSys-t5-v0", **arguments))) as env:
        env.seed(np.int64(0))
        env.reset("cy")
        assert env.step([3, 1])[1] == 180
        assert (env.user_id, env.hist_seq, env.spec.max_episode_steps) == ("cy", [-1, -1, 3], 5)
        picture = env.render(mode="rgb_array")
        assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
        assert copy.deepcopy(env).hist_seq == [-1, -1, 3]
        with pytest.raises(ValueError, match="'ansi'"):
            env.render(mode="ansi")


def test_a_wrapper_of_the_other_api_says_where_the_right_one_is(make):
    with pytest.raises(TypeError, match=r"pyrec\.gym\.legacy's"):
        pyrec.gym.CTRReward(legacy.LegacyEnv(make()))
    with pytest.raises(TypeError, match=r"pyrec\.gym's"):
        legacy.CTRReward(make())


def test_a_wrapper_can_call_the_old_methods_through_super(arguments):
    class Cropped(legacy.Wrapper):
        def seed(self, seed):
            return super().seed(seed + 1)

        def render(self, mode):
            return super().render(mode=mode)[:9, :9]

        def close(self):
            super().close()

    with Cropped(legacy.make("RecSys-t5-v0", **arguments)) as env:
        assert env.seed(1) == [2]
        env.reset()
        assert env.render("rgb_array").shape == (9, 9, 3)


def test_run_episode_says_which_api_it_needs(make):
    env = legacy.LegacyEnv(make())
    with pytest.raises(TypeError, match=r"gymnasium\.Env"):
        pyrec.gym.run_episode(env, pyrec.gym.RandomAgent(env.action_space))


@pytest.mark.parametrize("nvec", [(5, 5), [5, 5], np.array([5, 5])])
def test_a_space_is_made_from_the_items_of_each_position(nvec):
    assert legacy.SlateSpace(nvec) == legacy.SlateSpace(nvec=nvec) == legacy.SlateSpace(5, 2)
    slates = legacy.SlateSpace(nvec, seed=1).sample_batch(batch_size=7)
    assert np.array_equal(slates, legacy.SlateSpace(5, 2, seed=1).sample_batch(7))


@pytest.mark.parametrize(("nvec", "cause"), [((5, 2), "repeat"), ((2, 2, 2), "slate_size"), ((), "nvec"), (5, "slate")])
def test_a_space_that_holds_no_slates_is_refused(nvec, cause):
    with pytest.raises(ValueError, match=cause):
        legacy.SlateSpace(nvec)


@pytest.mark.parametrize("categories", [[7, 1, 7, 2, 7], np.array([7, 1, 7, 2, 7]), [7.5, 1, 7.5, "a", 7.5]])
def test_categories_may_be_numbers(arguments, categories):
    pictures = []
    for each in categories, list(map(str, categories)):
        env = legacy.make("RecSys-t5-v0", **arguments | {"item_category": each})
        env.seed(0)
        env.reset()
        env.step([0, 1])
        pictures.append(env.render("rgb_array"))
    assert np.array_equal(*pictures)


def test_the_window_follows_the_episode_and_leaves_a_scripts_plots_alone(arguments):
    figures = plt.get_fignums()
    with legacy.make("RecSys-t5-v0", **arguments) as env:
        env.reset()
        env.render("human")
        env.step([0, 1])
        assert env.unwrapped.render(mode="human") is None
        assert np.array_equal(env._window.figure.axes[0].images[0].get_array(), env.render("rgb_array"))
        assert plt.get_fignums() == figures
        assert copy.deepcopy(env).unwrapped.timestep == 1


def test_the_unwrapped_environment_has_the_old_api_and_no_horizon(arguments):
    env = legacy.CTRReward(legacy.make("RecSys-t2-v0", **arguments))
    bare = env.unwrapped
    bare.reward_model_callback = lambda *_: [90, 0, 0]
    assert bare.seed(3) == [3]
    for _ in range(2):
        assert bare.reset(user_id="cy").tolist() == [2, -1, -1, -1]
        assert env.timestep == 0
        assert [env.step([0, 1])[1:3] for _ in range(2)] == [(1, False), (1, True)]
        assert bare.step([0, 1])[1:3] == (90, False)
        assert (env.timestep, bare.timestep, bare.unwrapped.user_id) == (3, 3, "cy")
    assert len(bare.step([0, 1])) == 4
    assert bare.reset(seed=0, options={"user_id": "ann"})[1] == {"user_id": "ann"}
    assert len(bare.step([0, 1])) == 5
