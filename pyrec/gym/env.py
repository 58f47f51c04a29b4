"""The environment: a user who picks from a slate, or skips it, by the softmax of the caller's scores."""

import math
import reprlib
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from pyrec.base.extras import require
from pyrec.gym import checks
from pyrec.gym.spaces import SlateSpace
from pyrec.gym.trace import SKIP, Trace

if TYPE_CHECKING:
    from pyrec.gym.picture import Picture

__all__ = ["RecSysEnv"]

Observation = NDArray[np.float32]
Info = dict[str, Any]

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class RecSysEnv(gymnasium.Env[Observation, Any]):
    """An episode is one user's visit. It never ends by itself: `gymnasium.make` adds the horizon.

    `user_state_model_callback(user_id, hist_seq)` gives the observation.
    `reward_model_callback(user_id, hist_seq, action)` scores the slate's items and a last entry, -1, for skipping.
    One entry is drawn from the softmax of the scores, and its score is the reward.
    A call that raises leaves the episode and the random numbers as they were.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012 (Gymnasium's convention)
    action_space: SlateSpace

    def __init__(
        self,
        user_ids: Sequence[Hashable],
        item_category: Sequence[checks.Category],
        item_popularity: ArrayLike,
        hist_seq_len: int,
        slate_size: int,
        user_state_model_callback: Callable[[Any, list[int]], ArrayLike],
        reward_model_callback: Callable[[Any, list[int], list[int]], ArrayLike],
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        for name, callback in ("user_state", user_state_model_callback), ("reward", reward_model_callback):
            if not callable(callback):
                raise ValueError(f"{name}_model_callback must be a function, not {reprlib.repr(callback)}")
        self.render_mode = render_mode
        self.user_ids = checks.as_list(user_ids, "user_ids", checks.MAX_USERS)
        try:
            self._listed_users = {user: user for user in self.user_ids}
        except TypeError as error:
            raise ValueError(f"user_ids must hold ids such as integers or strings: {error}") from None
        self.item_category = checks.as_categories(item_category)
        self.item_popularity = checks.as_popularity(item_popularity, len(self.item_category))
        self.hist_seq_len = checks.as_count(hist_seq_len, "hist_seq_len", 0, checks.MAX_HISTORY)
        self.action_space = SlateSpace(len(self.item_category), slate_size)
        self.slate_size = self.action_space.slate_size
        self.user_state_model_callback = user_state_model_callback
        self.reward_model_callback = reward_model_callback
        first = _as_observation(user_state_model_callback(self.user_ids[0], [SKIP] * self.hist_seq_len))
        self.observation_space = Box(-np.inf, np.inf, first.shape, np.float32)
        self._trace: Trace | None = None
        self._picture: Picture | None = None

    @property
    def user_id(self) -> Any:
        """This episode's user."""
        return self._started().user_id

    @property
    def hist_seq(self) -> list[int]:
        """The latest clicks, oldest first, padded on the left with -1."""
        return list(self._started().hist_seq)

    @property
    def timestep(self) -> int:
        """The steps taken in this episode."""
        return len(self._trace.slates) if self._trace else 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        """Start an episode for `options["user_id"]`, or else for a user drawn uniformly."""
        with self._randomness_kept_on_error():
            super().reset(seed=seed)
            trace = Trace(self._choose_user(options or {}), [SKIP] * self.hist_seq_len)
            observation = self._observe(trace.user_id, trace.hist_seq)
        self._trace = trace
        return observation, {"user_id": trace.user_id}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Show a slate of `slate_size` different items."""
        trace = self._started()
        slate = checks.as_slate(action, self.action_space.n_items, self.slate_size)
        with self._randomness_kept_on_error():
            scores = self._score(slate)
            chances = _softmax(scores)
            position = _draw(chances, self.np_random)
            item = [*slate, SKIP][position]
            hist_seq = trace.hist_seq if item == SKIP else [*trace.hist_seq, item][1:]
            observation = self._observe(trace.user_id, hist_seq)
        trace.hist_seq, trace.last_chances = hist_seq, list(chances)
        trace.slates.append(slate)
        trace.chosen_items.append(item)
        self._after_choice(slate, None if item == SKIP else position)
        info = {
            "is_click": item != SKIP,
            "clicked_item_idx": position,
            "clicked_item_id": item,
            "action_item_reward": scores,
            "choice_dist": chances,
        }
        return observation, scores[position], False, False, info

    def oracle_scores(self) -> NDArray[np.float64]:
        """Every item's true score now, at the head of a slate. For oracles: a policy must not look at it.

        It costs a call of the reward callback for each item.
        """
        n_items, slots = self.action_space.n_items, range(self.slate_size)
        return np.array([self._score([(item + slot) % n_items for slot in slots])[0] for item in range(n_items)])

    def picture(self) -> NDArray[np.uint8]:
        """The episode so far in six panels, of shape (height, width, 3), whatever the render mode."""
        trace = self._started()
        if self._picture is None:
            require("matplotlib", "gym")
            from pyrec.gym.picture import Picture

            self._picture = Picture(self.item_category, self.item_popularity, self.slate_size)
        return self._picture.draw(trace)

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('render() draws nothing unless the environment is made with render_mode="rgb_array"')
            return None
        return self.picture()

    def close(self) -> None:
        self._picture = None

    def __getstate__(self) -> dict[str, Any]:
        # A canvas cannot be copied or pickled, and is drawn again when needed.
        return vars(self) | {"_picture": None}

    def _after_choice(self, slate: list[int], clicked_position: int | None) -> None:
        """For a subclass whose user remembers more than clicks."""

    def _started(self) -> Trace:
        if self._trace is None:
            raise ResetNeeded("there is no episode yet: call reset() first")
        return self._trace

    @contextmanager
    def _randomness_kept_on_error(self) -> Iterator[None]:
        generator, seed, state = self.np_random, self._np_random_seed, self.np_random.bit_generator.state
        try:
            yield
        except BaseException:
            generator.bit_generator.state = state
            self._np_random, self._np_random_seed = generator, seed
            raise

    def _choose_user(self, options: dict[str, Any]) -> Hashable:
        if not isinstance(options, dict) or options.keys() - {"user_id"}:
            raise ValueError(f"the only option of reset is {{'user_id': ...}}, not {reprlib.repr(options)}")
        user = options.get("user_id")
        if user is None:
            return self.user_ids[self.np_random.integers(len(self.user_ids))]
        try:
            return self._listed_users[user]
        except (KeyError, TypeError):
            raise ValueError(f"unknown user {reprlib.repr(user)}: it is not in user_ids") from None

    def _observe(self, user: Hashable, hist_seq: list[int]) -> Observation:
        observation = _as_observation(self.user_state_model_callback(user, list(hist_seq)))
        if observation.shape != self.observation_space.shape:
            raise ValueError(
                f"user_state_model_callback returned the shape {observation.shape}, "
                f"and its first result had the shape {self.observation_space.shape}"
            )
        return observation

    def _score(self, slate: list[int]) -> list[float]:
        returned = self.reward_model_callback(self.user_id, self.hist_seq, [*slate, SKIP])
        array = checks.as_numbers(returned, "the result of reward_model_callback")
        if array.shape != (self.slate_size + 1,):
            raise ValueError(
                f"reward_model_callback returned the shape {array.shape}, not ({self.slate_size + 1},): "
                "a score for each item of the slate, then one for skipping"
            )
        scores: list[float] = array.tolist()
        if not all(score < math.inf for score in scores):
            raise ValueError(f"reward_model_callback returned NaN or +inf: {reprlib.repr(scores)}")
        return scores


def _as_observation(returned: ArrayLike) -> Observation:
    state = checks.as_numbers(returned, "the result of user_state_model_callback")
    if state.size == 0:
        raise ValueError(f"user_state_model_callback returned no numbers: its result has the shape {state.shape}")
    if not np.abs(state).max() <= _LARGEST_FLOAT32:
        raise ValueError("user_state_model_callback returned NaN, infinity or a number too large for float32")
    return state.astype(np.float32)


def _softmax(scores: list[float]) -> list[float]:
    best = max(scores)
    if best == -math.inf:
        raise ValueError("reward_model_callback returned only -inf, which leaves nothing to choose")
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


def _draw(chances: list[float], rng: np.random.Generator) -> int:
    edges = list(accumulate(chances))
    return bisect_right(edges, rng.random() * edges[-1])
