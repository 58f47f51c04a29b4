"""What a refit did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RefitReport:
    """True if the model changed."""

    changed: tuple[str, ...] = ()
    """Of ``"settings"``, ``"metric"``, ``"corrections"``, ``"neighbours"``, ``"factors"`` and ``"ranker"``."""
    gain: float = 0.0
    """The log-likelihood that the new space and ranker add to a held-out click."""
    seconds: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.changed)
