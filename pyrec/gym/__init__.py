"""Gymnasium environments for slate policies, with gym-recsys's behaviour. See docs/gym.md."""

# ruff: noqa: E402  (a missing Gymnasium must be named before any module imports it)
from pyrec.base.extras import require

require("gymnasium", "gym")

from pyrec.gym import legacy
from pyrec.gym.agents import Agent, GreedyAgent, RandomAgent, RecommenderAgent
from pyrec.gym.env import RecSysEnv
from pyrec.gym.episodes import record_episode, run_episode
from pyrec.gym.metrics import category_entropy, expected_popularity_complement
from pyrec.gym.news import NewsEnv
from pyrec.gym.registration import register_environments
from pyrec.gym.site import NewsSiteEnv
from pyrec.gym.spaces import SlateSpace
from pyrec.gym.trials import compare
from pyrec.gym.wrappers import (
    CTRReward,
    PreferenceRewardDeterministic,
    PreferenceRewardStochastic,
    SkipPenaltyReward,
)

__all__ = [
    "Agent",
    "CTRReward",
    "GreedyAgent",
    "NewsEnv",
    "NewsSiteEnv",
    "PreferenceRewardDeterministic",
    "PreferenceRewardStochastic",
    "RandomAgent",
    "RecSysEnv",
    "RecommenderAgent",
    "SkipPenaltyReward",
    "SlateSpace",
    "category_entropy",
    "compare",
    "expected_popularity_complement",
    "legacy",
    "record_episode",
    "run_episode",
]

register_environments()
