"""The old Gym API, for scripts written for gym-recsys: `from pyrec.gym import legacy as gym`."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from pyrec.gym import wrappers
from pyrec.gym.env import Info, Observation
from pyrec.gym.spaces import SlateSpace

if TYPE_CHECKING:
    from pyrec.gym.window import Window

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

_MODES = ("human", "rgb_array")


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

    def render(self, *arguments: Any, **named: Any) -> Any:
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

    _window: "Window | None" = None

    @cached_property
    def unwrapped(self) -> "_Unwrapped":
        return _Unwrapped(self)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self.env.metadata | {"render.modes": list(_MODES)}

    def seed(self, seed: int | None = None) -> list[int]:
        self.env.np_random, used = seeding.np_random(int(seed) if isinstance(seed, np.integer) else seed)
        return [used]

    def reset(self, user_id: Hashable | None = None) -> Observation:
        return self.env.reset(options={"user_id": user_id})[0]

    def step(self, action: Any) -> tuple[Observation, float, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward), terminated or truncated, info

    def render(self, mode: str = "rgb_array") -> Any:
        """The picture; for "human", a window shows it instead."""
        if mode not in _MODES:
            raise ValueError(f"mode must be 'human' or 'rgb_array', not {mode!r}")
        picture = self.env.get_wrapper_attr("picture")()
        if mode == "rgb_array":
            return picture
        from pyrec.gym.window import Window

        self._window = self._window or Window(picture)
        self._window.show(picture)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
        super().close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}

    def __getattr__(self, name: str) -> Any:
        return self._inner(name).get_wrapper_attr(name)


class _Unwrapped(Wrapper):
    """The bare environment behind the old API: no horizon, and no wrapper's rewards. Its attributes can be set."""

    def __init__(self, outer: LegacyEnv) -> None:
        vars(self).update(env=outer.env.unwrapped, _outer=outer, _as_gymnasium=False)

    @property
    def unwrapped(self) -> Self:
        return self

    def seed(self, seed: int | None = None) -> list[int]:
        return self._outer.seed(seed)

    def reset(self, user_id: Hashable | None = None, **named: Any) -> Any:
        """Given Gymnasium's `seed` or `options`, this and the episode's steps answer as Gymnasium does."""
        if named and user_id is not None:
            raise TypeError(f"reset takes user_id alone, not with {', '.join(named)}")
        result = self.env.reset(**named or {"options": {"user_id": user_id}})
        vars(self)["_as_gymnasium"] = bool(named)
        # The outer environment may play this episode, with all of its steps.
        for name, value in ("_has_reset", True), ("_elapsed_steps", 0):
            self._outer.env.set_wrapper_attr(name, value, force=False)
        return result if named else result[0]

    def step(self, action: Any) -> Any:
        return (self.env if self._as_gymnasium else LegacyEnv(self.env)).step(action)

    def render(self, mode: str = "rgb_array") -> Any:
        return self._outer.render(mode)

    def close(self) -> None:
        self._outer.close()

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.env, name, value)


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
