"""Worlds: named sets of assumptions about readers."""

from dataclasses import dataclass, field

from pyrec.sim import warps
from pyrec.sim.choice import Cascade, ChoiceModel, Logit, Threshold
from pyrec.sim.patience import MissBudget, Patience, click_rate_for
from pyrec.sim.repeats import AgainAfter, GradualRecovery, NeverAgain, RepeatRule

RANDOM_SESSION_STEPS = 5.13  # published for the real contest


@dataclass(frozen=True, kw_only=True)
class World:
    """How readers behave. Vary one with `dataclasses.replace`; docs/simulator.md gives the equations."""

    choice: ChoiceModel = field(default_factory=Logit)
    patience: Patience = field(default_factory=MissBudget)
    repeats: RepeatRule = field(default_factory=NeverAgain)
    warp: warps.Warp = warps.stretched
    tastes: int = 1
    sharpness: float = 3.0  # utility per standard deviation of the match between taste and item
    unseen: float = 0.15  # share of an item's traits that its text does not show
    appeal: float = 0.6  # standard deviation of the utility that an item has for everyone
    appeal_in_text: float = 0.3  # share of that appeal's variance that follows from the item's text
    fatigue: float = 0.0  # utility that an item loses each time it is shown and ignored
    drift: float = 0.0  # how far tastes move towards a random item at each step
    pull: float = 0.0  # how far the nearest taste moves towards a clicked item
    random_click_rate: float = click_rate_for(MissBudget(), RANDOM_SESSION_STEPS)
    held_back: bool = False  # kept for checking a policy, never for tuning it

    def __post_init__(self) -> None:
        if self.tastes < 1:
            raise ValueError(f"tastes must be at least 1, got {self.tastes}")
        for name in ("unseen", "appeal_in_text", "drift", "pull", "random_click_rate"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, got {getattr(self, name)}")
        for name in ("sharpness", "appeal", "fatigue"):
            if not 0 <= getattr(self, name) <= 100:
                raise ValueError(f"{name} must be between 0 and 100, got {getattr(self, name)}")


DEFAULT_WORLD = "plain"
WORLDS = {
    "plain": World(choice=Logit(position_bias=0.1), fatigue=0.3),
    "loyal": World(repeats=AgainAfter(35), warp=warps.narrow, sharpness=2.8, appeal=0.2),
    "skimming": World(choice=Cascade(0.75), warp=warps.rectified, tastes=2, unseen=0.25, fatigue=1.0),
    "crowd": World(choice=Threshold(), repeats=GradualRecovery(9, 60), warp=warps.folded, sharpness=1.8, appeal=1.5),
    "wandering": World(choice=Logit(position_bias=0.4), tastes=3, sharpness=2.5, unseen=0.1, drift=0.08, pull=0.03),
    "fickle": World(
        choice=Cascade(0.9),
        repeats=GradualRecovery(7, 15),
        warp=warps.folded,
        tastes=2,
        sharpness=2.6,
        appeal=0.3,
        fatigue=0.5,
        drift=0.04,
        held_back=True,
    ),
    "picky": World(
        choice=Threshold(noise=1.0, position_bias=0.2),
        repeats=AgainAfter(150),
        warp=warps.rectified,
        tastes=3,
        sharpness=2.0,
        unseen=0.35,
        appeal=1.0,
        appeal_in_text=0.0,
        pull=0.05,
        held_back=True,
    ),
}


def find_world(world: str | World) -> World:
    if isinstance(world, World):
        return world
    if world not in WORLDS:
        raise ValueError(f"there is no world {world!r}; choose from {', '.join(WORLDS)}")
    return WORLDS[world]
