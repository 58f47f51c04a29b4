"""A visitor costs little, and an idle user can be forgotten."""

from datetime import UTC, datetime

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import output_of


@pytest.fixture
def rec():
    return Recommender(np.random.default_rng(0).normal(size=(300, 32)))


def test_only_those_whose_last_dated_update_is_earlier_go_and_they_may_come_back(rec):
    for user in range(40):
        for step in range(1 + user % 9):
            rec.update(user, rec.recommend(user), None, now=1000 + user - step)
    rec.click(0, 7, now=2000)
    rec.add_user("undated", [1])
    assert rec.remove_idle_users(datetime.fromtimestamp(1020, UTC)) == 19
    assert set(rec.user_ids) == {0, *range(20, 40), "undated"}
    assert rec.remove_idle_users(1020) == 0
    rec.click(5, 3, now=2000)
    assert rec.export_user(5)["shown"] == [] != rec.export_user(5)["clicked"]


@pytest.mark.parametrize("before", [None, float("nan"), "soon", 1.7e12])
def test_a_bad_time_removes_nobody(rec, before):
    rec.click("ann", 1, now=5)
    with pytest.raises((TypeError, ValueError)):
        rec.remove_idle_users(before)
    assert rec.has_user("ann")


def test_a_visitor_takes_under_500_bytes_and_a_forgotten_ones_memory_is_used_again(tmp_path):
    code = f"""
        import os, uuid
        import numpy as np
        from bench.helpers.machine import resident_bytes
        from pyrec import Recommender

        rec, n = Recommender(np.random.default_rng(0).normal(size=(300, 384)), slate_size=10), 120_000

        def visit(day):
            for _ in range(n):
                rec.update(user := str(uuid.uuid4()), rec.recommend(user, now=day), None, now=day)
            rec.save(path := {str(tmp_path / "model")!r})
            return np.array([resident_bytes(), os.path.getsize(path)])

        start = np.array([resident_bytes(), 0])
        first = visit(1000)
        assert rec.remove_idle_users(1001) == n
        print(*(first - start) / n, *(visit(2000) - first) / n)
    """
    memory, disk, more_memory, more_disk = map(float, output_of(code).split())
    assert max(memory, disk) < 500
    assert max(more_memory, more_disk) < 100
