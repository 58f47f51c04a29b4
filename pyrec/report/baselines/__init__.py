"""The policies that pyrec is compared with. They see the data set and the feedback, and nothing else."""

from pyrec.report.baselines.article_index import ArticleIndex
from pyrec.report.baselines.funk_svd import FunkSVD
from pyrec.report.baselines.mean_of_clicks import MeanOfClicksPolicy
from pyrec.report.baselines.policy import Baseline, RandomSlates
from pyrec.report.baselines.recipe import Recipe

__all__ = ["BASELINES", "ArticleIndex"]

BASELINES: dict[str, type[Baseline]] = {kind.name: kind for kind in (RandomSlates, FunkSVD, Recipe, MeanOfClicksPolicy)}
