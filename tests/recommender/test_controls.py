"""Editors' controls, against brute force over `score`."""

from collections import Counter

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import TOPICS, add_readers, clustered, play

N = 3000
TAGS = [
    {f"topic:{i % TOPICS}", f"author:{i % 13}", ["en", "en", "fr"][i % 3], *["free"] * (i % 7 < 3)} for i in range(N)
]
OPTIONS = [
    {"all_tags": ["en", "free"]},
    {"all_tags": ["en", "free", "author:3"], "tags": ["topic:1", "topic:2"]},
    {"exclude_tags": ["en", "topic:0"]},
    {"boost": {"author:3": 3.0}},
    {"boost": {"topic:5": 1e4, "free": 2.0}},
    {"boost": {"en": 0.2, "free": 0}},
    {"boost": {"free": 3, "fr": 3}},
    {"boost": {"free": 5, "en": 0.1}},
    {"boost": {"topic:1": 2, "topic:2": 4, "topic:3": 0.5}},
    {"max_per_tag": {"author:": 1}},
    {"max_per_tag": {"topic:": 2, "author:": 1}},
    {"max_per_tag": {"topic:": 3}, "boost": {"fr": 2}, "exclude_tags": ["free"]},
]


@pytest.fixture(scope="module")
def built():
    rec = Recommender(clustered(N), tags=TAGS, times=range(N), slate_size=8)
    rec.exploration = 0
    play(rec, add_readers(rec, 12), 3)
    return rec


@pytest.fixture
def rec(built):
    return built.copy()


def passes(item, tags=None, all_tags=(), exclude_tags=(), boost=(), **_):
    barred = {*exclude_tags, *(tag for tag in boost if boost[tag] == 0)}
    return (tags is None or TAGS[item] & set(tags)) and TAGS[item] >= set(all_tags) and not TAGS[item] & barred


def within_caps(slate, max_per_tag=(), **_):
    counts = Counter(tag for item in slate for tag in TAGS[item])
    return all(
        n <= max_per_tag[prefix] for prefix in max_per_tag for tag, n in counts.items() if tag.startswith(prefix)
    )


def brute_force(rec, user, options):
    scores = rec.score(user).astype(float)
    for tag, factor in options.get("boost", {}).items():
        scores += np.log(factor or 1) * np.array([tag in tags for tags in TAGS])
    slate = []
    for item in np.argsort(-scores, kind="stable").tolist():
        if len(slate) < 8 and scores[item] > -np.inf and passes(item, **options):
            slate += [item] * within_caps([*slate, item], **options)
    return slate


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_slate_is_the_best_that_the_controls_allow(rec, options):
    shares = []
    for user in rec.user_ids * 2:
        best, slate = brute_force(rec, user, options), rec.recommend(user, **options)
        assert rec.recommend(user, exact=True, **options) == best
        assert len(set(slate)) == len(best)
        shares.append(len(set(slate) & set(best)) / len(best))
        rec.update(user, slate, slate[0])
    assert np.mean(shares) >= 0.9


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("diversity", [0, 0.5])
def test_every_kind_of_list_is_full_and_obeys(rec, options, diversity):
    rec.exploration = 1
    asked = {"k": 5, "diversity": diversity, **options}
    slates = play(rec, [*rec.user_ids[:3], "stranger"], 3, **asked)
    for slate in [*slates, rec.similar(0, **asked), rec.search(np.ones(48), **asked)]:
        assert len(set(slate)) == 5
        assert all(passes(item, **options) for item in slate)
        assert within_caps(slate, **options)


@pytest.mark.parametrize("options", [*OPTIONS, {"pins": {1: 7, 4: 8}}, {"diversity": 0.5}], ids=str)
def test_a_batch_gives_what_single_calls_do(rec, options):
    rec.exploration = 0.5
    users, twin = [*rec.user_ids, "stranger"] * 5, rec.copy()
    rows = rec.recommend_many(users, threads=2, **options).tolist()
    assert [[item for item in row if item != -1] for row in rows] == [twin.recommend(u, **options) for u in users]


def test_pins_take_their_places_and_the_rest_keep_their_order(rec):
    user = rec.user_ids[0]
    best = rec.recommend(user, exact=True)
    pinned = rec.recommend(user, exact=True, pins={7: 1, 0: best[2], 3: 2})
    assert pinned == [best[2], *best[:2], 2, *best[3:6], 1]
    assert rec.similar(0, 3, pins={1: 5})[1] == 5
    assert rec.recommend(user, 2, pins={0: 1, 1: 2}) == [1, 2]
    assert rec.recommend(user, tags="unheard of", pins={5: 1, 2: 2}) == [2, 1]


def test_a_pin_overrides_filters_and_having_read_and_counts_toward_caps(rec):
    rec.add_user("ann", [3])
    assert rec.recommend("ann", tags="fr", max_age=99, now=N, pins={0: 3})[0] == 3
    slate = rec.recommend("ann", max_per_tag={"topic:": 1}, pins={7: 13})
    assert [item for item in slate if item % TOPICS == 3] == [13] == slate[7:]


@pytest.mark.parametrize("paywall", [{"exclude_tags": "topic:3"}, {"boost": {"topic:3": 0}}], ids=str)
def test_no_pin_shows_an_item_with_an_excluded_tag(rec, paywall):
    options = {"pins": {0: 3, 1: 4}, **paywall}
    for items in rec.recommend("ann", **options), rec.sample("ann", **options)[0], rec.similar(13, 8, **options):
        assert (len(items), items[1]) == (8, 4)
        assert all(item % TOPICS != 3 for item in items)


@pytest.mark.parametrize("option", ["tags", "all_tags", "exclude_tags"])
def test_a_filter_that_names_an_unknown_tag_gets_a_warning(rec, option, recwarn):
    rec.recommend("ann", **{option: "fr"})
    assert not recwarn
    for call in rec.recommend, rec.similar, lambda user, **options: rec.recommend_many([user], **options):
        with pytest.warns(UserWarning, match="the tag 'acess:paid', which no item has"):
            call(1, **{option: ["fr", "acess:paid"]})


def test_a_misspelt_setting_is_refused(rec):
    with pytest.raises(AttributeError, match="exploraton"):
        rec.exploraton = 0


def test_a_pin_gives_way_to_an_exclusion_an_embargo_or_a_removal(rec):
    rec.remove_items([6])
    slate = rec.recommend("ann", exclude=[5], now=1000, pins={0: 5, 1: 6, 2: 1001, 3: 1000})
    assert (len(slate), slate[3], set(slate) & {5, 6, 1001}) == (8, 1000, set())
    assert 5 not in rec.similar(5, pins={0: 5})


def test_diversity_spreads_a_slate_over_a_readers_interests(rec):
    rng = np.random.default_rng(0)
    complete = Counter()
    for user in range(40):
        topics = rng.choice(TOPICS, 3, replace=False)
        rec.add_user(user, np.repeat(topics, [8, 4, 3]) + TOPICS * rng.choice(N // TOPICS, 15, replace=False))
        for diversity in (0, 0.5):
            complete[diversity] += {item % TOPICS for item in rec.recommend(user, diversity=diversity)} >= set(topics)
    assert complete[0] < complete[0.5] >= 36
    assert len(set(rec.recommend(0, diversity=1))) == 8


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"boost": {"en": -1}}, ValueError, "boost"),
        ({"boost": {"en": np.nan}}, ValueError, "boost"),
        ({"boost": ["en"]}, TypeError, "boost"),
        ({"boost": {str(i): 2 for i in range(1001)}}, ValueError, "1000"),
        ({"pins": {8: 1}}, ValueError, "below k"),
        ({"pins": {-1: 1}}, ValueError, "position"),
        ({"pins": {0: 1, 1: 1}}, ValueError, "twice"),
        ({"pins": {0: N}}, ValueError, "unknown item"),
        ({"pins": [1]}, TypeError, "pins"),
        ({"diversity": 1.5}, ValueError, "diversity"),
        ({"diversity": 0.5, "k": 1001}, ValueError, "with diversity"),
        ({"max_per_tag": {"author:": 0}}, ValueError, "max_per_tag"),
        ({"all_tags": [1]}, TypeError, "tag"),
    ],
)
def test_a_bad_control_names_its_cause(rec, options, error, cause):
    for call in (lambda: rec.recommend("ann", **options), lambda: rec.recommend_many(range(99), **options)):
        with pytest.raises(error, match=cause):
            call()
