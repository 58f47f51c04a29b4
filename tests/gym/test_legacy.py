import copy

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
        with pytest.raises(ValueError, match="'human'"):
            env.render(mode="human")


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
