from unittest.mock import patch

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from pyrec.gym import Agent, NewsSiteEnv, compare, run_episode
from pyrec.gym.agents import SiteAgent
from pyrec.sim import NewsWorld, generate_catalogue
from pyrec.sim.news_policies import PyrecPolicy

WORLD = NewsWorld(hours=1, visits_per_hour=200)


class Newest(Agent):
    """Checks what it is told against its own books."""

    def __init__(self, vectors):
        self.vectors, self.clicks, self.announced = vectors, {}, []

    def start(self, user_id):
        self.read = self.clicks.setdefault(user_id, [])

    def see(self, info):
        self.announced += info["new_articles"].ids
        assert self.announced == list(range(info["published"]))
        assert self.read is self.clicks[info["user_id"]]

    def act(self, observation):
        np.testing.assert_allclose(observation, self.vectors[self.read].mean(axis=0) if self.read else 0, atol=1e-6)
        return self.announced[-5:]

    def learn(self, slate, reward, info):
        assert [*slate, -1][info["clicked_item_idx"]] == info["clicked_item_id"]
        self.read += [info["clicked_item_id"]] * info["is_click"]


def test_it_passes_gymnasiums_checks():
    check_env(gymnasium.make("pyrec.gym:NewsSite-v0", world=WORLD).unwrapped)


def test_an_episode_is_the_sites_run_and_earns_its_clicks():
    env = gymnasium.make("NewsSite-v0", world=WORLD)
    agent = Newest(env.unwrapped.vectors)
    assert run_episode(env, agent, seed=0) == sum(map(len, agent.clicks.values())) > 0
    with pytest.raises(ResetNeeded):
        env.step(range(5))


def test_an_unpublished_article_is_never_clicked():
    env = NewsSiteEnv(world=NewsWorld(hours=1, bar=0))
    env.reset(seed=0)
    future = list(range(len(env.vectors)))[-4:]
    assert np.isneginf(env.oracle_scores()[future]).all()
    places = {env.step([*future, article])[4]["clicked_item_idx"] for article in range(40)}
    assert places == {4, 5}


def test_the_articles_may_be_ones_own():
    vectors = generate_catalogue(300, 16)
    drawn = NewsSiteEnv(vectors, world=WORLD).vectors
    np.testing.assert_allclose((drawn @ vectors.T).max(axis=1), 1, atol=1e-5)
    assert len(np.unique(drawn, axis=0)) == 195
    with pytest.raises(ValueError, match="195 articles, and there are 50 vectors"):
        NewsSiteEnv(vectors[:50], world=WORLD)


def test_agents_are_compared_on_the_site():
    rewards = compare(Newest, generate_catalogue(300, 16), world=WORLD, seeds=2).rewards
    assert list(rewards) == ["random", "most read", "pyrec", "greedy (oracle)", "Newest"]
    assert rewards["random"].mean() < rewards["pyrec"].mean() < rewards["greedy (oracle)"].mean()


def test_a_readers_region_is_their_context():
    env = NewsSiteEnv(world=NewsWorld(hours=1, visits_per_hour=200, regions=2))
    assert env.reset(seed=0)[1]["context"]["region"] in ("0", "1")
    policy = PyrecPolicy(env.slate_size)
    with patch.object(policy, "update", wraps=policy.update) as update:
        run_episode(env, SiteAgent(env.action_space, policy), seed=0)
    assert {call.kwargs["context"]["region"] for call in update.call_args_list} == {"0", "1"}
