"""Simulated readers behind the contest's interface, and a simulated news site. See docs/simulator.md."""

from pyrec.sim.catalogue import generate_catalogue
from pyrec.sim.choice import Cascade, Fold, Logit, Threshold
from pyrec.sim.environment import TestingEnvironment, TrainingEnvironment
from pyrec.sim.news_play import play_most_read, play_news, play_oracle, play_pyrec
from pyrec.sim.news_policies import Bandit, MostRead, NewestFirst
from pyrec.sim.news_scenarios import NEWS_SCENARIOS
from pyrec.sim.news_site import NewsSite
from pyrec.sim.news_world import NewsWorld
from pyrec.sim.patience import MissBudget
from pyrec.sim.population import Population
from pyrec.sim.repeats import AgainAfter, GradualRecovery, NeverAgain
from pyrec.sim.worlds import WORLDS, World

__all__ = [
    "NEWS_SCENARIOS",
    "WORLDS",
    "AgainAfter",
    "Bandit",
    "Cascade",
    "Fold",
    "GradualRecovery",
    "Logit",
    "MissBudget",
    "MostRead",
    "NeverAgain",
    "NewestFirst",
    "NewsSite",
    "NewsWorld",
    "Population",
    "TestingEnvironment",
    "Threshold",
    "TrainingEnvironment",
    "World",
    "generate_catalogue",
    "play_most_read",
    "play_news",
    "play_oracle",
    "play_pyrec",
]
