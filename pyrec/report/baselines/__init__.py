"""The policies that pyrec is compared with. They see the data set and the feedback, and nothing else."""

from pyrec.report.baselines.catalogue import Catalogue
from pyrec.report.baselines.funk_svd import FunkSVD
from pyrec.report.baselines.mean_of_clicks import MeanOfClicks
from pyrec.report.baselines.policy import Baseline, RandomSlates
from pyrec.report.baselines.recipe import Recipe

__all__ = ["BASELINES", "Catalogue"]

BASELINES: dict[str, type[Baseline]] = {kind.name: kind for kind in (RandomSlates, FunkSVD, Recipe, MeanOfClicks)}
