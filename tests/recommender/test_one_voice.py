"""In all that readers share, one reader counts about once for an item."""

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered

NOON, N_ITEMS, WORST, BEST, VIEWS = 1_700_000_000, 200, 0, 1, 3000
NOW = NOON + VIEWS


@pytest.fixture(scope="module", params=["never", "learn"])
def site(request):
    rng = np.random.default_rng(0)
    rates = np.r_[0, 0.4, rng.beta(1.5, 15, N_ITEMS - 2)]
    rec = Recommender(clustered(N_ITEMS), repeat=request.param)
    for view in range(VIEWS):
        slate = rng.choice(N_ITEMS, 5, replace=False) if view < VIEWS // 2 else np.array(rec.recommend(view))
        rec.update(view, slate, slate[rng.random(5) < rates[slate]], now=NOON + view)
    return rec


def share_shown(rec, item):
    for user in range(300):  # so that what was learned is in every list
        rec.update(f"passer {user}", [100 + user % 100, 99], None, now=NOW)
    return np.mean([item in rec.recommend(f"newcomer {user}", now=NOW) for user in range(200)])


def merged_and_again(rec):
    rec.click("fan", WORST, now=NOW)
    rec.merge_users("fan", into="member")
    rec.click_many(["member"] * 300, [WORST] * 300, now=NOW)


ROUTES = {
    "clicks": lambda rec: [rec.click("fan", WORST, now=NOW) for _ in range(300)],
    "slates": lambda rec: [rec.update("fan", [WORST, 50 + i % 100], WORST, now=NOW) for i in range(300)],
    "sessions": lambda rec: [(rec.start_session("fan"), rec.update("fan", [WORST, 5], WORST)) for _ in range(300)],
    "batch": lambda rec: rec.update_many(["fan"] * 300, [[WORST, 5]] * 300, [WORST] * 300, now=NOW),
    "weight": lambda rec: rec.update("fan", [WORST, 5], WORST, now=NOW, weight=100),
    "outside weight": lambda rec: rec.click("fan", WORST, now=NOW, weight=100),
    "merge": merged_and_again,
}


@pytest.mark.parametrize("route", ROUTES)
def test_one_reader_cannot_lift_an_article(site, route):
    rec = site.copy()
    ROUTES[route](rec)
    assert dict(rec.trending(N_ITEMS, now=NOW, with_scores=True))[WORST] == pytest.approx(1, abs=0.05)
    assert share_shown(rec, WORST) < 0.02


def test_one_reader_cannot_bury_an_article(site):
    rec = site.copy()
    for _ in range(3000):
        rec.update("foe", [BEST, 5], None, now=NOW)
    assert share_shown(rec, BEST) > 0.9 * share_shown(site.copy(), BEST) > 0.5


def test_one_reader_cannot_tie_two_articles_together():
    rec = Recommender(np.random.default_rng(0).standard_normal((300, 32)))
    for user in range(1500):
        rec.click(user, user % 30, now=NOON + 10 * user)
        rec.click(user, user % 30 + 100, now=NOON + 10 * user + 5)
    rec.click_many(["fan"] * 600, [7, 200] * 300, now=rec.clock)
    rec.click("ann", 7)
    assert rec.explain("ann", 107)["co_reading"] > 1.5 * rec.explain("ann", 200)["co_reading"]


def test_another_shard_counts_the_reader_once_too():
    own, other = Recommender(clustered(20)), Recommender(clustered(20))
    own._take_shared_events()
    own.click_many(["fan"] * 30 + ["ann", "bob"], [3] * 30 + [4, 4], now=NOON, weight=100)
    other._witness(own._take_shared_events())
    assert other.trending(with_scores=True) == own.trending(with_scores=True)
    assert other.trending() == [4, 3]
