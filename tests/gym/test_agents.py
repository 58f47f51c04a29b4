import numpy as np
import pytest

from pyrec import Recommender
from pyrec.gym import GreedyAgent, RandomAgent, RecommenderAgent, SlateSpace, run_episode

WORTH = np.array([1.0, 4, 2, 5, 3])
VISITS = ["cy", "bob", "cy", "cy", "cy", "cy", "bob", "cy", "cy", "bob", "cy", "ann", "bob", "cy", "ann"]


def test_greedy_ranks_by_the_true_scores_despite_position_bias(make):
    env = make(reward_model_callback=lambda user, hist_seq, action: WORTH[action] - [0, 10, 20])
    observation, _ = env.reset()
    assert GreedyAgent(env).act(observation).tolist() == [3, 1]
    assert GreedyAgent(env, lambda user, hist_seq: -WORTH).act(observation).tolist() == [0, 2]
    with pytest.raises(ValueError, match="5 numbers"):
        GreedyAgent(env, lambda user, hist_seq: WORTH[:3]).act(observation)


def test_an_episodes_reward_is_the_sum_of_its_steps(make):
    env = make(7, scores=[2, 2, 2])
    assert run_episode(env, RandomAgent(env.action_space), user_id="bob") == 14
    assert env.unwrapped.user_id == "bob"
    with pytest.raises(ValueError, match="horizon"):
        run_episode(env.unwrapped, RandomAgent(env.action_space))


def test_pyrec_learns_each_users_taste_from_a_callbacks_clicks(make):
    vectors = np.random.default_rng(0).standard_normal((200, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tastes = {"ann": vectors[0], "bob": -vectors[0], "cy": vectors[1]}
    env = make(
        item_category=["news"] * 200,
        item_popularity=np.ones(200),
        slate_size=3,
        reward_model_callback=lambda user, hist_seq, action: [*(10 * vectors[action[:-1]] @ tastes[user] - 7), 0],
    )
    random = [run_episode(env, RandomAgent(env.action_space, seed), seed=seed) for seed in range(15)]
    agents = [RecommenderAgent(env.action_space, vectors, seed) for seed in range(15)]
    runs = [
        [run_episode(env, agent, seed=100 * run + n, user_id=user) for n, user in enumerate(VISITS)]
        for run, agent in enumerate(agents)
    ]
    # One of the last eight is Ann's first, and one newcomer in ten does not come upon their taste in so few slates.
    assert np.median(runs, axis=0)[-8:].min() > max(*random, 30)


def test_a_given_recommender_keeps_its_ids_and_fills_slates_once_it_runs_out(make):
    recommender = Recommender(np.eye(5), item_ids=list("edcba"), repeat="never")
    env = make(20, scores=[50, 0, 0])
    agent = RecommenderAgent(env.action_space, recommender)
    assert run_episode(env, agent, user_id="ann") == 20 * 50
    assert recommender.recommend("ann") == []


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="4 items, and the environment 5"):
        RecommenderAgent(SlateSpace(5, 2), np.eye(4))
    with pytest.raises(RuntimeError, match="start"):
        RecommenderAgent(SlateSpace(5, 2), np.eye(5)).act(None)
    with pytest.raises(TypeError, match="action_space"):
        RandomAgent(5)


@pytest.mark.parametrize(("given", "favourites"), [(False, 1), (True, 3)])
def test_favourites_are_spread_out_unless_the_recommender_is_given(given, favourites):
    vectors = np.random.default_rng(0).standard_normal((200, 8))
    agent = RecommenderAgent(SlateSpace(200, 5), Recommender(vectors, repeat="learn") if given else vectors)
    for visit, item in enumerate([0, 1, 2] * 10):
        agent.start("ann")
        agent.learn(list(range(10 + 5 * visit, 15 + 5 * visit)), 0, {"is_click": False, "clicked_item_id": None})
        agent.learn([item, 3, 4, 5, 6], 1, {"is_click": True, "clicked_item_id": item})
    agent.start("ann")
    slate = agent.act(None)
    assert len(set(slate)) == 5
    assert len({0, 1, 2} & set(slate)) == favourites
