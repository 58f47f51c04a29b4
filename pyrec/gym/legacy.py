"""The old Gym API, for scripts written for gym-recsys: `from pyrec.gym import legacy as gym`."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from numpy.typing import NDArray

from pyrec.gym import wrappers
from pyrec.gym.env import Info, Observation
from pyrec.gym.spaces import SlateSpace

__all__ = [
    "CTRReward",
    "LegacyEnv",
    "PreferenceRewardDeterministic",
    "PreferenceRewardStochastic",
    "SkipPenaltyReward",
    "SlateSpace",
    "Wrapper",
    "make",
    "spaces",
]


def make(id: str, **arguments: Any) -> "LegacyEnv":
    """As `gymnasium.make`. The id may start with `gym_recsys:`."""
    return LegacyEnv(gymnasium.make(id.removeprefix("gym_recsys:"), **arguments))


class Wrapper:
    """Passes on to `env` whatever a subclass does not define, as the old Gym's wrappers did."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def step(self, action: Any) -> tuple[Observation, float, bool, Info]:
        return self.env.step(action)

    def reset(self, *arguments: Any, **named: Any) -> Observation:
        return self.env.reset(*arguments, **named)

    # Spelled out, since super() does not look in __getattr__.
    def seed(self, seed: int | None = None) -> list[int]:
        return self.env.seed(seed)

    def render(self, *arguments: Any, **named: Any) -> NDArray[np.uint8]:
        return self.env.render(*arguments, **named)

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner(name), name)

    def _inner(self, name: str) -> Any:
        if name.startswith("_") or name == "env":  # copy and pickle ask before there is an env
            raise AttributeError(name)
        return self.env


class LegacyEnv(Wrapper):
    """One of pyrec's Gymnasium environments, wrapped or not, behind the old API."""

    def seed(self, seed: int | None = None) -> list[int]:
        self.env.np_random, used = seeding.np_random(int(seed) if isinstance(seed, np.integer) else seed)
        return [used]

    def reset(self, user_id: Hashable | None = None) -> Observation:
        return self.env.reset(options={"user_id": user_id})[0]

    def step(self, action: Any) -> tuple[Observation, float, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward), terminated or truncated, info

    def render(self, mode: str = "rgb_array") -> NDArray[np.uint8]:
        if mode != "rgb_array":
            raise ValueError(f"the only mode is 'rgb_array', not {mode!r}")
        return self.env.get_wrapper_attr("picture")()

    def __getattr__(self, name: str) -> Any:
        return self._inner(name).get_wrapper_attr(name)


class _LegacyReward(Wrapper):
    _wrapper: ClassVar[type[wrappers.SlateReward]]

    def __init__(self, env: Any) -> None:
        if isinstance(env, gymnasium.Env):
            raise TypeError(f"this {type(self).__name__} wraps the old API; for a gymnasium.Env use pyrec.gym's")
        super().__init__(env)

    def step(self, action: Any) -> tuple[Observation, float, bool, Info]:
        observation, reward, done, info = self.env.step(action)
        return observation, self._wrapper.reward(reward, info), done, info


class CTRReward(_LegacyReward):
    _wrapper = wrappers.CTRReward


class SkipPenaltyReward(_LegacyReward):
    _wrapper = wrappers.SkipPenaltyReward


class PreferenceRewardStochastic(_LegacyReward):
    _wrapper = wrappers.PreferenceRewardStochastic


class PreferenceRewardDeterministic(_LegacyReward):
    _wrapper = wrappers.PreferenceRewardDeterministic
