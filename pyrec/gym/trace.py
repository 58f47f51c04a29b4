"""What has happened in an episode."""

from collections.abc import Hashable
from dataclasses import dataclass, field

SKIP = -1


@dataclass
class Trace:
    user_id: Hashable
    hist_seq: list[int]
    slates: list[list[int]] = field(default_factory=list)
    chosen_items: list[int] = field(default_factory=list)  # SKIP where there was no click
    last_chances: list[float] = field(default_factory=list)
