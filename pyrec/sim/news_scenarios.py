"""News worlds that are hard in the ways of real pages: few clicks, ends that go unseen, and readers who come once."""

from dataclasses import replace

from pyrec.sim.choice import Fold, Logit
from pyrec.sim.news_world import NewsWorld

_DAY = 24.0

_FRONT_PAGE = NewsWorld(
    hours=6 * _DAY,
    archive_hours=5 * _DAY,
    articles_per_hour=8,
    visits_per_hour=160,
    slate_size=10,
    regulars=1500,
    regular_share=0.3,
    stay_after_click=0.4,
    stay_after_miss=0.05,
    quality=0.8,
    sharpness=0.5,
    life_hours=32,
    most_staleness=3,
    fatigue=0,
    bar=5.8,
    choice=Logit(position_bias=0.3),
)

NEWS_SCENARIOS = {
    "box": replace(_FRONT_PAGE, slate_size=4),
    "page": replace(_FRONT_PAGE, slate_size=20),
    "scroll": replace(_FRONT_PAGE, slate_size=48),
    "fold": replace(_FRONT_PAGE, slate_size=12, choice=Fold(4, Logit(position_bias=0.1))),
    "quiet": replace(_FRONT_PAGE, hours=8 * _DAY, visits_per_hour=240, bar=8, choice=Logit(position_bias=0.12)),
    "breaking": replace(_FRONT_PAGE, hours=3 * _DAY, visits_per_hour=480, life_hours=4),
    "evergreen": replace(_FRONT_PAGE, life_hours=90 * _DAY),
    "regions": replace(_FRONT_PAGE, slate_size=5, visits_per_hour=300, sharpness=1, bar=5.9, regions=8),
}
