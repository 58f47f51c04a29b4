import copy
import math
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.special import softmax
from scipy.stats import chisquare

from pyrec.gym import RecSysEnv


def finish(env):
    """Everything that the rest of the episode and the next reset give."""
    steps = [env.step([0, 1])]
    while not steps[-1][3]:
        steps.append(env.step([0, 1]))
    return [(observation.tolist(), *rest) for observation, *rest in steps], env.reset()[1]


@pytest.mark.filterwarnings("ignore:.*(infinity|unwrapped version)")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("horizon", [1, 50])
def test_gymnasiums_checker_passes(make, horizon):
    check_env(make(horizon).unwrapped, skip_render_check=horizon == 1)
    if horizon > 1:  # the checker takes a cut after one step for a fault
        check_env(make(horizon), skip_render_check=True)


def test_every_horizon_is_registered():
    assert all(gymnasium.spec(f"RecSys-t{steps}-v0").max_episode_steps == steps for steps in range(1, 1001))
    assert not {"RecSys-t0-v0", "RecSys-t1001-v0"} & gymnasium.registry.keys()


@pytest.mark.parametrize("horizon", [1, 7, 1000])
def test_an_episode_is_cut_at_its_horizon_and_never_ends(make, horizon):
    env = make(horizon)
    for _ in range(2):
        env.reset()
        ends = [env.step([0, 1])[2:4] for _ in range(horizon)]
        assert ends == [(False, False)] * (horizon - 1) + [(False, True)]


def test_arguments_keep_their_order(arguments):
    env = RecSysEnv(*arguments.values())
    assert env.observation_space == gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float32)
    assert env.reset()[0].dtype == env.step([0, 1])[0].dtype == np.float32


def test_history_and_info_follow_the_choice(make):
    calls = []

    def likes_even_items(user_id, hist_seq, action):
        calls.append((user_id, list(hist_seq), list(action)))
        result = [-500 if item == -1 else 7 if item % 2 == 0 else -2000 for item in action]
        hist_seq.clear(), action.clear()  # the episode must not depend on a callback's manners
        return result

    env = make(reward_model_callback=likes_even_items)
    assert env.reset(options={"user_id": "cy"})[0].tolist() == [2, -1, -1, -1]
    histories, infos, rewards = [], [], []
    for slate in [1, 2], [0, 3], [1, 3], [4, 1], [3, 0]:
        observation, reward, _, _, info = env.step(np.array(slate))
        histories.append(observation[1:].tolist()), infos.append(info), rewards.append(reward)
    assert histories == [[-1, -1, 2], [-1, 2, 0], [-1, 2, 0], [2, 0, 4], [0, 4, 0]]
    assert rewards == [7, 7, -500, 7, 7]
    assert calls[2] == ("cy", [-1, 2, 0], [1, 3, -1])
    assert infos[2] == {
        "is_click": False,
        "clicked_item_idx": 2,
        "clicked_item_id": -1,
        "action_item_reward": [-2000, -2000, -500],
        "choice_dist": [0, 0, 1],
    }
    assert [infos[0][key] for key in ("is_click", "clicked_item_idx", "clicked_item_id")] == [True, 1, 2]
    assert env.reset()[0][1:].tolist() == [-1, -1, -1]


def test_a_history_may_have_no_length(make):
    env = make(hist_seq_len=0, scores=[50, 0, 0])
    env.reset()
    assert env.step([0, 1])[0].shape == (1,)


@pytest.mark.parametrize("offset", [0, 1e6, -1e6])
def test_choices_follow_the_softmax(make, offset):
    scores = np.array([1.0, -1.5, 0.25, 0.5])
    env = make(slate_size=3, scores=scores + offset).unwrapped
    env.reset(seed=1)
    infos = [env.step([4, 0, 2])[4] for _ in range(5000)]
    assert infos[0]["choice_dist"] == pytest.approx(softmax(scores))
    counts = np.bincount([info["clicked_item_idx"] for info in infos])
    assert chisquare(counts, 5000 * softmax(scores)).pvalue > 0.001


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scores", "chances"),
    [([1e308, -1e308, 0], [1, 0, 0]), ([1e308, 1e308, 0], [0.5, 0.5, 0]), ([-math.inf, 3, 3], [0, 0.5, 0.5])],
)
def test_extreme_scores_do_not_overflow(make, scores, chances):
    env = make(scores=scores)
    env.reset(seed=0)
    for _ in range(20):
        info = env.step([0, 1])[4]
        assert info["choice_dist"] == chances
        assert chances[info["clicked_item_idx"]] > 0


def test_users_are_drawn_uniformly(make):
    env = make()
    env.reset(seed=0)
    _, counts = np.unique([env.reset()[1]["user_id"] for _ in range(900)], return_counts=True)
    assert len(counts) == 3
    assert chisquare(counts).pvalue > 0.001


def test_the_user_zero_can_be_chosen(make):
    env = make(user_ids=np.arange(100), user_state_model_callback=lambda user, _: [user])
    assert env.reset(seed=0, options={"user_id": 0})[0] == [0]


def test_a_seed_repeats_and_so_does_a_copy(make):
    first, second, other = make(), make(), make()
    first.reset(seed=3), second.reset(seed=3), other.reset(seed=4)
    copied = copy.deepcopy(first)
    assert finish(first) == finish(second) == finish(copied) != finish(other)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_match_single_ones(arguments, make, mode):
    envs = gymnasium.make_vec("pyrec.gym:RecSys-t6-v0", 2, mode, **arguments)
    try:
        envs.action_space.seed(0)
        assert envs.reset(seed=10, options={"user_id": "bob"})[1]["user_id"].tolist() == ["bob", "bob"]
        actions = [envs.action_space.sample() for _ in range(20)]
        steps = [envs.step(action) for action in actions]
    finally:
        envs.close()
    assert [at for at, step in enumerate(steps) if step[3].all()] == [5, 12, 19]
    single = make(6)
    single.reset(seed=11, options={"user_id": "bob"})
    assert [single.step(action[1])[1] for action in actions[:6]] == [step[1][1] for step in steps[:6]]


@pytest.mark.parametrize(
    ("slate", "cause"),
    [
        ([0], "length 1"),
        ([0, 1, 2], "length 3"),
        ([], "length"),
        ([2, 2], "duplicate: item 2"),
        ([0, 5], "unknown item 5"),
        ([0, -1], "unknown item -1"),
        ([0, 10**30], "unknown item"),
        ([0, 1.5], "integers"),
        ([True, False], "integers"),
        (np.array([[0, 1]]), "1-dimensional"),
        ("01", "list"),
        (None, "list"),
    ],
)
def test_a_bad_slate_changes_nothing(make, slate, cause):
    env, twin = make(9), make(9)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        env.step(slate)
    assert finish(env) == finish(twin)


@pytest.mark.parametrize(
    ("callback", "result", "cause"),
    [
        ("reward", [1, 2], r"shape \(2,\), not \(3,\)"),
        ("reward", [[1, 2, 3]], r"shape \(1, 3\)"),
        ("reward", [1, math.nan, 2], "NaN"),
        ("reward", [1, math.inf, 2], r"\+inf"),
        ("reward", [-math.inf] * 3, "only -inf"),
        ("reward", None, "real numbers"),
        ("reward", ["1", "2", "3"], "real numbers"),
        ("user_state", [1, 2], r"shape \(2,\)"),
        ("user_state", [1, [2, 3], 4, 5], "one shape"),
        ("user_state", [1, 2, 3, math.nan], "NaN"),
        ("user_state", [1, 2, 3, 1e39], "too large"),
    ],
)
def test_a_bad_result_changes_nothing(make, arguments, callback, result, cause):
    name, faults = f"{callback}_model_callback", []
    env, twin = make(9, **{name: lambda *given: faults.pop() if faults else arguments[name](*given)}), make(9)
    for each in env, twin:
        each.reset(seed=0), each.step([2, 3])
    calls = [lambda: env.step([0, 1])] + [env.reset, lambda: env.reset(seed=5)] * (callback == "user_state")
    for call in calls:
        faults.append(result)
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            call()
    assert finish(env) == finish(twin)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"user_id": "dee"}, "unknown user 'dee'"), ({"user_id": []}, "unknown user"), ({"user": "ann"}, "only option")],
)
def test_a_refused_reset_changes_nothing(make, options, cause):
    env, twin = make(9), make(9)
    with pytest.raises(ValueError, match=cause):
        env.reset(options=options)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 1])
    for each in env, twin:
        each.reset(seed=0), each.step([2, 3])
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=8, options=options)
    assert env.np_random_seed == 0
    assert finish(env) == finish(twin)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("user_ids", []),
        ("user_ids", "ann"),
        ("user_ids", [["ann"]]),
        ("user_ids", range(10**9)),
        ("item_category", ["a", "b", None, "c", "d"]),
        ("item_popularity", [1, 2]),
        ("item_popularity", [1, 2, 3, 4, -1]),
        ("item_popularity", [1, 2, 3, 4, math.nan]),
        ("hist_seq_len", -1),
        ("hist_seq_len", 10**12),
        ("slate_size", 0),
        ("slate_size", 6),
        ("slate_size", 2.0),
        ("reward_model_callback", None),
        ("user_state_model_callback", lambda *_: []),
        ("render_mode", "ansi"),
    ],
)
def test_a_bad_argument_is_named(arguments, name, value):
    with pytest.raises(ValueError, match=name):
        RecSysEnv(**arguments | {name: value})


def test_gymnasium_is_optional():
    script = "import sys; sys.modules['gymnasium'] = None; from pyrec.run import main; sys.exit(main(['gym']))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.startswith("pyrec: error: cannot import gymnasium")
    assert 'pip install ".[gym]"' in done.stderr
