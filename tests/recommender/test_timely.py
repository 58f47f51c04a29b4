"""The clock, trends, freshness, co-reading and shared appeal, with simulated readers."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, add_readers, clustered, state

NOON, HOUR, DAY = 1_700_000_000.0, 3600, 86400


def read(rec, item, count, now, readers="r"):
    for i in range(count):
        rec.click(f"{readers}{now}.{i}", item, now=now + i)


def busy_site(seed=0, events=1500, n=400):
    """Rows for `update_many`: slates of one and of five, mostly on a few stories that change by the hour."""
    rng = np.random.default_rng(seed)
    rows = []
    for event in range(events):
        story = int(event // 100 * 3 + rng.integers(3))
        others = rng.choice(np.arange(100, n), 4, replace=False).tolist()
        slate = rng.permutation([story, *others]).tolist()
        slate, clicked = [([story], story), (slate, [story, others[0]]), (slate, story), (slate, None)][event // 7 % 4]
        rows.append(
            (int(rng.integers(300)), slate, clicked, NOON + 30 * event + rng.normal(0, 60), rng.uniform(0.5, 2))
        )
    return rows


@pytest.fixture(scope="module")
def trained():
    rec = Recommender(clustered(400), tags=[str(i % TOPICS) for i in range(400)], times=NOON + 100 * np.arange(400))
    for row in busy_site():
        rec.update(*row)
    return rec


def test_trending_is_the_order_of_the_clicks_and_takes_filters():
    rng = np.random.default_rng(0)
    rec = Recommender(clustered(3000), tags=[str(i % 3) for i in range(3000)])
    assert rec.trending() == []
    counts = np.ones(3000, int)
    counts[leaders := rng.choice(3000, 20, replace=False)] = np.arange(60, 20, -2)
    items = rng.permutation(np.repeat(np.arange(3000), counts))
    rec.click_many(np.arange(len(items)), items, now=NOON)
    assert rec.trending() == leaders[:10].tolist()
    assert rec.trending(3, exclude=leaders[:2]) == leaders[2:5].tolist()
    assert rec.trending(3, tags="1") == leaders[leaders % 3 == 1][:3].tolist()
    assert len(rec.trending(5000)) == 3000
    rec.remove_items([leaders[0]])
    rec.add_items(["heir"], clustered(1))
    assert rec.trending(2) == leaders[1:3].tolist()


def test_yesterdays_story_gives_way_in_either_order_of_arrival():
    days = [(i, 1, NOON + i) for i in range(200)], [(i, 2, NOON + DAY + i) for i in range(20)]
    for order in days, days[::-1]:
        rec = Recommender(clustered(50))
        for user, item, now in order[0] + order[1]:
            rec.click(user, item, now)
        assert rec.trending() == [2, 1]
        assert rec.clock == NOON + DAY + 19


def fresh_news_site(has_clock=True, has_times=True):
    """A model whose readers have opened each article soon after it came."""
    vectors = np.random.default_rng(0).standard_normal((900, 32))
    rec = Recommender(vectors[:100], times=[NOON - 9 * DAY] * 100 if has_times else None)
    for item in range(100, 400):
        now = NOON + 300 * (item - 399)
        rec.add_items([item], vectors[[item]], times=[now] if has_times else None)
        for reader in range(2):
            slate = [item - 100, item, item - 50]
            rec.update(f"{item}.{reader}", slate, item, now=now + reader if has_clock else None)
    rec.exploration = 0
    return rec, vectors[400:]


@pytest.mark.parametrize("has_clock", [False, True])
def test_an_archive_or_a_wild_date_hides_no_new_article(has_clock):
    rec, vectors = fresh_news_site(has_clock)
    rec.add_items(["news"], vectors[:1], times=[NOON + 2])
    before = rec.explain("stranger", "news")["freshness"]
    rec.add_items(range(1000, 1300), vectors[1:301], times=[NOON * 50, *[NOON - 90 * DAY] * 299])
    assert rec.explain("stranger", "news")["freshness"] == before > 0.5
    rec.add_user("ann", [0])
    assert "news" in rec.recommend("ann", 10)


def test_an_article_with_no_time_is_new_after_a_quiet_spell():
    rec, vectors = fresh_news_site(has_times=False)
    rec.add_items(["news"], vectors[:1])
    at_birth = rec.explain("stranger", "news")["freshness"]
    assert rec.explain("stranger", "news", now=NOON + 9 * HOUR)["freshness"] == pytest.approx(at_birth, abs=1e-3)
    assert at_birth > 0.5
    rec.click_many([1, 2, 3], [7, 7, 7], now=NOON + 9 * HOUR)
    rec.add_items(["later"], vectors[1:2])
    news, later = (rec.explain("stranger", item)["freshness"] for item in ("news", "later"))
    assert news == pytest.approx(later, abs=0.01)
    assert later > 0.5


def test_the_clock_counts_events_until_it_is_given_a_time():
    rec = Recommender(clustered(50))
    rec.click_many(range(20), [7] * 20)
    assert rec.clock is None
    for now in (NOON, datetime.fromtimestamp(NOON, UTC), np.datetime64(int(NOON), "s"), np.float32(1), None):
        rec.click("ann", 8, now=now)
        assert rec.clock == NOON
    assert rec.trending() == [7, 8]


def test_a_weight_is_the_strength_of_a_click():
    vectors = clustered(500)
    rec = Recommender(vectors)
    moves = []
    for user, weight in enumerate([0, 0.3, 1, 3]):
        rec.add_user(user, [0, 10])
        before = rec.user_vector(user) @ vectors[20]
        rec.update(user, [30, 20, 40], 20, weight=weight)
        rec.click(f"other {user}", 100 + user, weight=weight)
        moves.append(rec.user_vector(user) @ vectors[20] - before)
        assert rec.score(user, [20]) == -np.inf
    assert moves[0] == pytest.approx(0, abs=1e-3)
    assert (np.diff(moves) > 0.01).all()
    assert dict(rec.trending(with_scores=True)) == pytest.approx({20: 2.3, 103: 1, 102: 1, 101: 0.3}, rel=0.1)


@pytest.mark.parametrize("form", [list, tuple, set, np.array])
def test_every_click_of_a_slate_counts_through_a_refit(form):
    rec = Recommender(clustered(100))
    rec.update("ann", [5, 6, 7, 8], form([8, 6]), weight=0.5)
    rec.update("ann", [1, 2], form([]))
    rec.refit()
    assert np.flatnonzero(np.isneginf(rec.score("ann"))).tolist() == sorted(rec.trending()) == [6, 8]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda rec: rec.update("u", [1, 2], [1, 3]), ValueError, "3 is not in the slate"),
        (lambda rec: rec.update("u", [1, 2], 1, now=np.nan), ValueError, "now is NaN"),
        (lambda rec: rec.update("u", [1, 2], 1, now=np.inf), ValueError, "now is infinite"),
        (lambda rec: rec.update("u", [1, 2], 1, now="noon"), ValueError, "'noon'"),
        (lambda rec: rec.click("u", 1, now=np.datetime64("NaT")), ValueError, "now is NaN"),
        (lambda rec: rec.click("u", 1, weight=-1), ValueError, "weight must be from 0 to 100"),
        (lambda rec: rec.click("u", 1, weight=np.nan), ValueError, "weight must be from 0 to 100"),
        (lambda rec: rec.click("u", 1, weight="1"), TypeError, "weight must be a number"),
        (lambda rec: rec.click("u", 99), ValueError, "unknown item id 99"),
        (lambda rec: rec.click("u", -1), ValueError, "no click"),
        (lambda rec: rec.click_many(["u", "v"], [1, 99]), ValueError, "row 1: unknown item"),
        (lambda rec: rec.click_many(["u", "v"], [1]), ValueError, "2 users and 1 items"),
        (lambda rec: rec.update_many("uv"[:0], [], []), TypeError, "users"),
        (lambda rec: rec.update_many([1, 2], [[1], [2]], [1, 2], now=[NOON]), ValueError, "1 values of now for 2"),
        (lambda rec: rec.update_many([1, 2], [[1], [2]], [1, 2], weight=[1, 101]), ValueError, "row 1: weight"),
        (lambda rec: rec.explain("u", 99), ValueError, "unknown item id 99"),
        (lambda rec: rec.trending(-1), ValueError, "k must be at least 0"),
    ],
)
def test_bad_events_name_their_cause_and_change_nothing(call, error, cause):
    rec = Recommender(clustered(20))
    before = state(rec)
    with pytest.raises(error, match=cause):
        call(rec)
    assert state(rec) == before


@pytest.mark.parametrize("now", [None, NOON + 20 * HOUR])
def test_the_terms_sum_to_the_score_that_slates_follow(trained, now):
    rec = trained.copy()
    rec.exploration = 0
    used, found = set(), []
    for user in [*rec.user_ids[:15], "stranger"]:
        scores = rec.score(user, now=now)
        for item in range(0, 400, 3):
            terms = rec.explain(user, item, now=now)
            assert sum(terms.values()) == pytest.approx(scores[item], abs=1e-4)
            used |= {name for name, value in terms.items() if value}
        best = rec.recommend(user, 10, exact=True, now=now)
        np.testing.assert_array_equal(scores[best], np.sort(scores)[::-1][:10])
        found.append(np.isin(rec.recommend(user, 10, now=now), best).mean())
    assert used >= {"taste", "appeal", "memory", "trend", "freshness", "co_reading", "tag", "barred"}
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("single_items", [False, True])
def test_timely_batches_equal_single_calls(trained, threads, single_items):
    singly, batched = trained.copy(), trained.copy()
    rows = [row for row in busy_site(1, 3000) if single_items or len(row[1]) > 1]
    users, slates, clicked, times, weights = zip(*rows, strict=True)
    batched.update_many(users, slates, clicked, now=np.array(times), weight=weights, threads=threads)
    for row in rows:
        singly.update(*row)
    table = batched.recommend_many(users, now=times[-1], threads=threads)
    assert table.tolist() == [singly.recommend(user, now=times[-1]) for user in users]
    assert state(batched) == state(singly)


def test_copies_and_files_go_on_alike(trained):
    twins = [trained.copy(), pickle.loads(pickle.dumps(trained))]
    for rec in twins:
        rec.remove_items(range(380, 400))
        rec.add_items(range(380, 400), clustered(20, seed=1))
        for row in busy_site(2, 300):
            rec.recommend(row[0], now=row[3])
            rec.update(*row)
    assert state(twins[0]) == state(twins[1])


@pytest.mark.parametrize("seed", range(3))
def test_a_story_that_most_readers_open_reaches_the_others_with_no_clock(seed):
    rng = np.random.default_rng(seed)
    rec = Recommender(clustered(3000, 128))
    readers, others = add_readers(rec, 300, seed=1), add_readers(rec, 100, seed=2)
    story = 1234
    for reader in readers:
        slate = rng.permutation([story, *rec.recommend(reader, 4, exclude=[story])])
        rec.update(reader, slate, story if rng.random() < 0.8 else None)
    visitors = rec.recommend_many(range(100))
    assert (visitors == story).any(axis=1).mean() >= 0.8
    assert len({tuple(slate) for slate in visitors.tolist()}) > 20
    assert np.mean([len(set(slate % TOPICS)) for slate in visitors]) >= 4
    assert (rec.recommend_many(others, 10) == story).any(axis=1).mean() >= 0.3


@pytest.mark.parametrize("length", [1, 5])
@pytest.mark.parametrize("has_clock", [False, True])
def test_an_item_is_credited_for_its_click_rate_and_not_for_being_shown(length, has_clock):
    rng = np.random.default_rng(0)
    rec = Recommender(clustered(500))
    for user in range(4000):
        item, rate = (1, 0.5) if user % 10 == 0 else (2, 0.1) if user % 2 else (int(rng.integers(3, 250)), 0.2)
        slate = rng.permutation([item, *rng.choice(np.arange(250, 500), length - 1, replace=False)])
        rec.update(user, slate, item if rng.random() < rate else None, now=NOON + user if has_clock else None)
    seldom_shown, often_shown = rec.score("stranger", [1, 2])
    assert seldom_shown > often_shown + 0.5


def test_readers_are_led_to_what_others_read_next_and_not_to_its_heir():
    rng = np.random.default_rng(0)
    rec = Recommender(rng.standard_normal((300, 32)))
    for user in range(1500):
        first = int(rng.integers(30))
        rec.click(user, first, now=NOON + 10 * user)
        rec.click(user, first + 100, now=NOON + 10 * user + 5)
    for first in range(30):
        rec.click(f"new {first}", first)
    assert [rec.recommend(f"new {first}", 1)[0] for first in range(30)] == list(range(100, 130))
    assert abs(rec.explain("new 0", 200)["taste"]) < 0.5 * rec.explain("new 0", 100)["co_reading"]
    rec.remove_items([100])
    rec.add_items(["heir"], rng.standard_normal((1, 32)))
    assert rec.explain("new 0", "heir")["co_reading"] == 0


def test_a_liking_for_tags_is_learned_where_vectors_say_nothing():
    rng = np.random.default_rng(0)
    rec = Recommender(rng.standard_normal((2000, 32)), tags=[str(i % 5) for i in range(2000)])
    for step in range(3000):
        slate = rng.permutation(5 * rng.choice(400, 5) + np.arange(5))
        rec.update(step % 500, slate, slate[slate % 5 == step % 5][0])
    rec.add_user("fan", [3, 8, 13])
    scores = rec.score("fan")[15:].reshape(-1, 5)
    assert np.mean(scores[:, 3:4] > scores[:, :3]) > 0.9


def test_a_new_article_is_tried_at_once_and_a_dud_is_dropped():
    rng = np.random.default_rng(0)
    vectors = clustered(302)
    rates = np.r_[rng.beta(1, 12, 300), 0.5, 0]
    rec = Recommender(vectors[:300])
    slates = []
    for user in range(6000):
        if user == 3000:
            rec.add_items([300, 301], vectors[300:])
        slates.append(slate := np.array(rec.recommend(user)))
        rec.update(user, slate, slate[rng.random(5) < rates[slate]])
    hit, dud = ((np.array(slates) == item).any(axis=1) for item in (300, 301))
    assert hit[3000:3100].any()
    assert dud[3000:3100].any()
    assert hit[-1000:].mean() > 0.9
    assert dud[-1000:].mean() < 0.01


def test_a_new_article_starts_from_the_appeal_of_its_neighbours():
    rng = np.random.default_rng(0)
    vectors = clustered(420)
    rec = Recommender(vectors[:200])
    for user in range(4000):
        if user % 20 == 0:  # how much an item inherits is learned from those that came before it
            rec.add_items([rec.n_items], vectors[[rec.n_items]])
        slate = rng.choice(rec.n_items, 5, replace=False)
        rec.update(user, slate, slate[rng.random(5) < np.where(slate % TOPICS == 0, 0.5, 0.05)])
    rec.add_items(range(400, 420), vectors[400:])
    appeals = np.array([rec.explain("stranger", item)["appeal"] for item in range(400, 420)])
    assert appeals[::TOPICS].min() > np.delete(appeals, [0, TOPICS]).max() + 0.3


@pytest.mark.parametrize("shuffled", [False, True])
def test_what_editors_feature_counts_until_pyrec_chooses_the_slates(shuffled):
    rng = np.random.default_rng(0)
    rec = Recommender(clustered(1000))
    rates = rng.uniform(0.05, 0.3, 1000)

    def show(user, slate, logged=False):
        rec.update(user, slate, slate[rng.random(len(slate)) < rates[slate]], now=NOON + 5 * user, logged=logged)

    def featured():
        return np.array([rec.explain("stranger", item)["featured"] for item in range(1000)])

    for user in range(2000):
        slate = np.r_[rng.choice(8, 3, replace=False), rng.choice(np.arange(8, 1000), 7, replace=False)]
        show(user, rng.permutation(slate), logged=True)
    assert featured()[:8].min() > featured()[8:].max()
    assert set(rec.recommend("stranger")) <= set(range(8))
    ranked = dict(rec.rank("stranger", range(1000), with_scores=True))
    np.testing.assert_allclose([ranked[item] for item in range(1000)], rec.score("stranger") - featured(), atol=1e-3)
    for user in range(2000, 6000):
        slate = np.array(rec.recommend(user))
        show(user, rng.permutation(slate) if shuffled else slate)
    assert not featured().any()
