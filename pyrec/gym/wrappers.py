"""Other rewards than the drawn score. Each reads the step's info and changes nothing else."""

import math
import statistics
from abc import ABC, abstractmethod
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from pyrec.gym.env import Info

__all__ = ["CTRReward", "PreferenceRewardDeterministic", "PreferenceRewardStochastic", "SkipPenaltyReward"]


class SlateReward(gymnasium.Wrapper, RecordConstructorArgs, ABC):
    def __init__(self, env: gymnasium.Env) -> None:
        if not isinstance(env, gymnasium.Env):
            raise TypeError(f"{type(self).__name__} wraps a gymnasium.Env; for the old API use pyrec.gym.legacy's")
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, self.reward(reward, info), terminated, truncated, info

    @staticmethod
    @abstractmethod
    def reward(reward: SupportsFloat, info: Info) -> float: ...


class CTRReward(SlateReward):
    """1 for a click, and 0 for a skip."""

    @staticmethod
    def reward(reward: SupportsFloat, info: Info) -> float:
        return float(info["is_click"])


class SkipPenaltyReward(SlateReward):
    """A skip earns the lowest of the scores less their population standard deviation. A click keeps its reward."""

    @staticmethod
    def reward(reward: SupportsFloat, info: Info) -> float:
        if info["is_click"]:
            return float(reward)
        scores = [score for score in info["action_item_reward"] if score > -math.inf]  # barred items do not count
        return min(scores) - statistics.pstdev(scores)


class PreferenceRewardStochastic(SlateReward):
    """The drawn score less the skip's score, and at least 0."""

    @staticmethod
    def reward(reward: SupportsFloat, info: Info) -> float:
        scores = info["action_item_reward"]
        return max(scores[info["clicked_item_idx"]] - scores[-1], 0.0)


class PreferenceRewardDeterministic(SlateReward):
    """The best score less the skip's score, whichever was drawn."""

    @staticmethod
    def reward(reward: SupportsFloat, info: Info) -> float:
        scores = info["action_item_reward"]
        return max(scores) - scores[-1]
