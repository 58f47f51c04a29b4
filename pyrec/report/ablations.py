"""The parts of pyrec that the report and the benchmark switch off, one at a time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pyrec.contest.model import TRAINING_EXPLORATION


@dataclass(frozen=True)
class Variant:
    """pyrec as `pyrec train` sets it up, but for the fields given."""

    without: str = ""
    settings: Mapping[str, float] = field(default_factory=dict)
    repeat: Literal["never", "learn"] = "learn"
    exploration: float = TRAINING_EXPLORATION
    refits: bool = True
    not_refitted: Collection[str] = ()


WHOLE = Variant()

ABLATIONS = {
    "tastes": Variant("several tastes", {"max_tastes": 1}),
    "gradient": Variant("the slate's gradient", {"push": 0}),
    "pull": Variant("the pull of a click", {"pull": 0}),
    "memory": Variant("the memory of items", {"item_trust": 1e6}),
    "position": Variant("position bias", {"learn_position": 0}),
    "polish": Variant("polished tastes", {"polish": 0}),
    "drift": Variant("drift", {"max_mass": 10_000}),
    "exploration": Variant("exploration", exploration=0),
    "repeats": Variant("repeats, even across visits", repeat="never"),
    "refit": Variant("refits", refits=False),
    "metric": Variant("the learned metric", not_refitted=["metric"]),
    "appeal": Variant("item appeal", {"use_appeal": 0}),
    "corrections": Variant("item corrections", not_refitted=["corrections"]),
    "ranker": Variant("the ranker", {"use_ranker": 0}),
}

REPORTED = ("memory", "gradient", "repeats", "refit")
