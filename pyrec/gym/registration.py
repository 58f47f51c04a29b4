"""The ids that `gymnasium.make` knows."""

from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

MAX_HORIZON = 1000
_NEWS_HORIZON = 50


class KeepStepCount(gymnasium.Wrapper, RecordConstructorArgs):
    """Gymnasium's TimeLimit forgets its count before a reset; if that reset is refused, this puts the count back."""

    def __init__(self, env: gymnasium.Env) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # There is no count in an environment made with max_episode_steps=-1.
        steps = self.get_wrapper_attr("_elapsed_steps") if self.has_wrapper_attr("_elapsed_steps") else None
        try:
            return self.env.reset(seed=seed, options=options)
        except BaseException:
            self.set_wrapper_attr("_elapsed_steps", steps, force=False)
            raise


def register_environments() -> None:
    for horizon in range(1, MAX_HORIZON + 1):
        _register(f"RecSys-t{horizon}-v0", "pyrec.gym:RecSysEnv", horizon)
    _register("News-v0", "pyrec.gym:NewsEnv", _NEWS_HORIZON)
    gymnasium.register("NewsSite-v0", "pyrec.gym:NewsSiteEnv", disable_env_checker=True)


def _register(name: str, entry_point: str, horizon: int) -> None:
    gymnasium.register(
        name,
        entry_point,
        max_episode_steps=horizon,
        # The environment checks every call itself, and the passive checker breaks once a first reset is refused.
        disable_env_checker=True,
        additional_wrappers=(KeepStepCount.wrapper_spec(),),
    )
