"""Wrong and late times."""

import time

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import clustered, output_of
from tests.recommender.test_timely import DAY, HOUR, NOON, read

RECENT = 256  # events


@pytest.mark.parametrize("wild", [NOON * 50, NOON + 400 * DAY, NOON + 9 * HOUR, 0, -1e300, 1e300])
@pytest.mark.parametrize("strays", [{1}, {60}, {60, 61}, set(range(10, 120, 20))], ids=str)
@pytest.mark.parametrize("item", [1, 3])
def test_stray_times_change_no_ranking(wild, strays, item):
    rec = Recommender(clustered(50))
    for i, story in enumerate([1, 1, 2] * 40):
        if i in strays:
            rec.click(f"stray {i}", item, now=wild)
        rec.click(i, story, now=NOON + i)
    assert rec.trending(2) == [1, 2]
    assert rec.clock == NOON + 119
    read(rec, 4, 30, NOON + 8 * HOUR)
    assert rec.trending(2) == [4, 1]


@pytest.mark.parametrize("lead", [9 * HOUR, 365 * DAY, 49 * NOON, -365 * DAY])
@pytest.mark.parametrize("length", [1, 40, 1500])
@pytest.mark.parametrize("before", [0, 100])
def test_any_wrong_stretch_heals(lead, length, before):
    rec = Recommender(clustered(50))
    read(rec, 1, before, NOON)
    for i in range(length):
        rec.click(i % 700, 2 + i % 3, now=NOON + lead + i)
    read(rec, 5, RECENT, NOON + 200)
    assert rec.clock == NOON + 200 + RECENT - 1
    if before:
        assert dict(rec.trending(with_scores=True))[1] == pytest.approx(before, rel=0.1)
    read(rec, 2, 300, NOON + 20 * HOUR)
    read(rec, 6, 200, NOON + 21 * HOUR)
    read(rec, 3, 100, NOON + 21 * HOUR + 200)
    assert rec.trending(3) == [6, 2, 3]
    rec.click(0, 7, now=rec.clock)
    assert rec.export_user(0)["last_active"] == rec.clock


def test_strays_do_not_keep_a_wrong_clock_going():
    rec = Recommender(clustered(50))
    read(rec, 1, 5, NOON + 365 * DAY)
    for i in range(2 * RECENT):
        rec.click(i, 2, now=NOON + i + 365 * DAY * (i % 100 == 0))
    assert rec.clock == NOON + 2 * RECENT - 1


@pytest.mark.parametrize("late", [3 * HOUR, 3 * DAY, 30 * DAY])
def test_a_backlog_leaves_todays_trends_as_they_were(late):
    rec = Recommender(clustered(50))
    read(rec, 1, 100, NOON)
    rec.click("ann", 4, now=NOON)
    read(rec, 2, 400, NOON - late)
    rec.click("ann", 1 if late < 7 * DAY else 2, now=NOON - late + 400)
    assert rec.export_user("ann")["last_active"] == NOON
    assert rec.trending(now=NOON + 100, with_scores=True)[0] == (1, pytest.approx(100, rel=0.05))
    read(rec, 3, 5, NOON + 100)
    assert (rec.clock, rec.trending(1)) == (NOON + 104, [1])


@pytest.mark.parametrize("gap", [HOUR, 2 * DAY])
def test_the_clock_keeps_up_with_a_quiet_site(gap):
    rec = Recommender(clustered(50))
    for i in range(12):
        rec.click(i, i, now=NOON + i * gap)
        assert i < 4 or (rec.clock, rec.trending(2)) == (NOON + i * gap, [i, i - 1])


@pytest.mark.parametrize("late", [60, 2 * HOUR, 40 * DAY])
def test_late_events_leave_a_readers_latest_ones_in_place(late):
    rec = Recommender(np.random.default_rng(0).standard_normal((300, 32)))
    for user in range(1500):
        rec.click(user, user % 30, now=NOON + 10 * user)
        rec.click(user, user % 30 + 100, now=NOON + 10 * user + 5)
    rec.click("ann", 7, now=(now := rec.clock))
    rec.click_many(["ann"] * 8, range(10, 18), now=now - late)
    rec.update("ann", [200, 201], None, now=now - late)
    assert rec.export_user("ann")["last_active"] == now
    assert max(range(100, 130), key=lambda item: rec.explain("ann", item)["co_reading"]) == 107


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_a_datetime_without_a_zone_is_local(zone):
    code = """
        from datetime import datetime
        from pyrec import Recommender

        rec = Recommender([[1, 0]], times=[datetime.now()])
        rec.click("ann", 0, now=datetime.now())
        print(rec.clock, rec.get_item(0)["time"], len(rec.recommend("bob")), len(rec.recommend("bob", max_age=HOUR)))
    """
    clock, dated, *lengths = map(float, output_of(code.replace("HOUR", str(HOUR)), TZ=zone).split())
    assert [clock, dated] == pytest.approx([time.time()] * 2, abs=HOUR / 2)
    assert lengths == [1, 1]
