"""The two sides of an episode."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

SLATE_SIZE = 5
NO_CLICK = -1


class Policy(Protocol):
    """What an episode asks of a recommender. `pyrec.Recommender` is one."""

    def recommend(self, user: Any, /) -> list[Any]: ...

    def update(self, user: Any, slate: list[Any], clicked: Any, /) -> object:
        """Learn from a slate. `clicked` is an item of it, or -1."""

    def start_session(self, user: Any, /) -> object: ...

    def copy(self) -> Self: ...


class Environment(Protocol):
    """The contest's five public methods: all that a policy may learn through."""

    def reset(self) -> object: ...

    def has_next_state(self) -> bool: ...

    def get_state(self) -> Any: ...

    def get_response(self, slate: list[Any], /) -> tuple[Any, bool]: ...

    def get_score(self) -> Sequence[float]: ...
