"""Tags, times and caps."""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from pyrec import Recommender
from tests.recommender.support import add_readers, clustered, output_of

N = 3000
ROWS = np.arange(N)
TAGS = [[f"topic {i % 10}", f"desk {i % 7}"] + ["rare"] * (i % 101 == 0) for i in range(N)]
FILTERS = {
    "1% by tag": ({"tags": "rare"}, ROWS % 101 == 0),
    "1% by age": ({"max_age": 30, "now": N}, ROWS >= N - 30),
    "one topic": ({"tags": ["topic 3", "no such tag"]}, ROWS % 10 == 3),
    "two desks": ({"tags": {"desk 1", "desk 2"}}, np.isin(ROWS % 7, [1, 2])),
    "half by age": ({"max_age": 1500, "now": N}, ROWS >= 1500),
    "three items": ({"tags": "rare", "max_age": 300, "now": N}, (ROWS % 101 == 0) & (ROWS >= N - 300)),
    "nothing": ({"tags": []}, ROWS < 0),
}


@pytest.fixture(scope="module")
def rec():
    rec = Recommender(clustered(N), tags=TAGS, times=ROWS)
    rec.exploration = 0
    add_readers(rec, 10)
    return rec


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("options", "passes"), FILTERS.values(), ids=FILTERS)
def test_a_filtered_slate_is_full_of_the_best_that_pass(rec, options, passes, exact):
    missed = 0
    for user in [*rec.user_ids, "stranger"]:
        scores = np.where(passes, rec.score(user, now=options.get("now")), -np.inf)
        slate = rec.recommend(user, exact=exact, **options)
        assert len(slate) == len(set(slate)) == min(5, np.isfinite(scores).sum())
        assert np.isfinite(scores[slate]).all()
        missed += np.sum(scores[slate] < np.sort(scores)[-5])
    assert missed <= (0 if exact else 5)


@pytest.mark.parametrize(("cap", "k"), [(1, 5), (2, 5), (1, 20), (3, 12)])
def test_a_cap_takes_the_best_that_still_fit(rec, cap, k):
    for user in rec.user_ids:
        expected, counts = [], Counter()
        for item in rec.recommend(user, N, exact=True):
            if len(expected) < k and all(counts[tag] < cap for tag in TAGS[item]):
                expected.append(item)
                counts.update(TAGS[item])
        assert rec.recommend(user, k, exact=True, max_per_tag=cap) == expected
        for reader in (user, "stranger"):
            slate = rec.recommend(reader, k, max_per_tag=cap)
            assert len(set(slate)) == len(expected)
            assert max(Counter(tag for item in slate for tag in TAGS[item]).values()) <= cap


def test_a_replaced_item_keeps_what_is_not_given_and_a_removed_one_keeps_nothing():
    rec = Recommender(np.eye(3), tags=["a", "a", "a"], times=[5, 5, 5])
    rec.add_items([0], [[1, 1, 0]], tags=["b"])
    rec.add_items([1], [[1, 1, 1]], times=[0])
    rec.remove_items([2])
    rec.add_items([2], [[0, 0, 1]])
    assert rec.recommend("u", tags="a") == [1]
    assert rec.recommend("u", tags="b") == rec.recommend("u", max_age=1, now=5) == [0]


@pytest.mark.parametrize(
    "tags",
    [
        ["a", None, "b"],
        [("a", "a"), [], {"b", "ab"}],
        np.array(["a", "", "b"]),
        pd.Series(["a", None, "b"], index=[7, 8, 9]),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Categorical(["a", None, "b"]),
    ],
)
def test_forms_of_tags(tags):
    rec = Recommender(np.eye(3), tags=tags)
    assert (rec.recommend("u", tags="a"), rec.recommend("u", tags=["b"])) == ([0], [2])


NOON = datetime(2020, 5, 1, 12, tzinfo=UTC)
MOMENTS = [NOON - timedelta(hours=1), None, NOON - timedelta(hours=3)]
SECONDS = [moment and moment.timestamp() for moment in MOMENTS]


@pytest.mark.parametrize(
    "times",
    [
        MOMENTS,
        SECONDS,
        np.array(SECONDS, float),
        pd.Series(SECONDS, dtype="Int64"),
        pd.Series(SECONDS, dtype="Int64").tolist(),
        pd.Series(MOMENTS),
        pd.Series(MOMENTS).dt.tz_convert("Asia/Tokyo"),
        pd.Series(MOMENTS).dt.tz_localize(None),
        np.array(["2020-05-01T11", "NaT", "2020-05-01T09"], "datetime64[ns]"),
    ],
)
def test_forms_of_times(times):
    rec = Recommender(np.eye(3), times=times)
    assert rec.recommend("u", max_age=3600, now=NOON.timestamp()) == [0]
    assert sorted(rec.recommend("u", max_age=timedelta(hours=3), now=NOON)) == [0, 2]


def test_times_without_a_zone_mean_the_same_in_every_form():
    code = """
        import datetime, numpy, pyrec
        noon = datetime.datetime(2020, 5, 1, 12)
        moments = [noon - datetime.timedelta(hours=hours) for hours in (1, 3)]
        for times in (moments, numpy.array(moments, "datetime64[s]")):
            print(pyrec.Recommender(numpy.eye(2), times=times).recommend("u", max_age=7200, now=noon))
    """
    assert output_of(code, TZ="JST-9").splitlines() == ["[0]", "[0]"]


def test_age_goes_by_the_clock_unless_told():
    rec = Recommender(np.eye(2), times=[time.time() - 7200, time.time()])
    assert rec.recommend("u", max_age=3600) == [1]
