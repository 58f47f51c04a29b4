"""Simulated readers behind the contest's interface. See docs/simulator.md."""

from pyrec.sim.catalogue import generate_catalogue
from pyrec.sim.choice import Cascade, Logit, Threshold
from pyrec.sim.environment import TestingEnvironment, TrainingEnvironment
from pyrec.sim.patience import MissBudget
from pyrec.sim.population import Population
from pyrec.sim.repeats import AgainAfter, GradualRecovery, NeverAgain
from pyrec.sim.worlds import WORLDS, World

__all__ = [
    "WORLDS",
    "AgainAfter",
    "Cascade",
    "GradualRecovery",
    "Logit",
    "MissBudget",
    "NeverAgain",
    "Population",
    "TestingEnvironment",
    "Threshold",
    "TrainingEnvironment",
    "World",
    "generate_catalogue",
]
