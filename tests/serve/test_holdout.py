"""The holdout's arms, counts and intervals."""

import numpy as np
import pytest
from scipy import stats

from pyrec.serve.experiment import counts as experiment
from pyrec.serve.experiment import lift
from pyrec.serve.experiment.arms import Sums, arm_of
from pyrec.serve.experiment.lift import verdict
from pyrec.serve.hashes import HASHES, user_hash
from pyrec.serve.storage.layout import arrange

HELD = [23, 55, 120]  # by hashlib's BLAKE2b alone


def readers(random, count, lift=0.0):
    """A few read far more than the rest, and each has a click rate of their own."""
    slates = np.ceil(random.lognormal(1, 1.2, count)).astype(int)
    return slates, random.binomial(slates, random.beta(1, 4, count) * (1 + lift))


def sums_of(n, c):
    return Sums(len(n), *(int(column.sum()) for column in (n, c, n * n, c * c, n * c)))


def test_alike_arms_differ_in_one_run_of_twenty_where_counting_clicks_would_cry_wolf():
    random, claims, naive = np.random.default_rng(0), [], []
    for _ in range(2000):
        feed, held = sums_of(*readers(random, 9500)), sums_of(*readers(random, 500))
        claims.append(verdict(feed, held)["significant"])
        rate = feed.c / feed.n
        naive.append(abs(held.c / held.n - rate) > 1.96 * np.sqrt(rate * (1 - rate) * (1 / held.n + 1 / feed.n)))
    assert 0.03 < np.mean(claims) < 0.075 < 0.3 < np.mean(naive)


@pytest.mark.parametrize("unevenness", [2, 2.5])
def test_alike_arms_differ_in_one_run_of_twenty_though_a_few_readers_have_most_slates(unevenness):
    random = np.random.default_rng(0)

    def arm(count):
        slates = np.ceil(random.lognormal(1, unevenness, count)).astype(int)
        return sums_of(slates, random.binomial(slates, random.beta(1, 4, count)))

    assert 0.035 < np.mean([verdict(arm(1800), arm(200))["significant"] for _ in range(3000)]) < 0.065


def test_there_is_no_interval_without_misses_or_with_one_reader_who_is_most_of_an_arm():
    ordinary, ones = sums_of(*readers(np.random.default_rng(0), 500)), np.ones(100, int)
    robot = Sums.total([ordinary, Sums.of_reader(10**6, 0)])
    for arm, cause in (sums_of(ones, ones), "report views"), (robot, "most of an arm's slates"):
        result = verdict(arm, ordinary)
        assert (result["interval"], result["significant"], cause in result["verdict"]) == (None, False, True)


def test_the_interval_is_a_bootstraps_over_readers():
    random = np.random.default_rng(1)
    feed, held = readers(random, 4000), readers(random, 2000, lift=-0.2)

    def rates(n, c):
        drawn = random.integers(len(n), size=(2000, len(n)))
        return c[drawn].sum(axis=1) / n[drawn].sum(axis=1)

    result = verdict(sums_of(*feed), sums_of(*held))
    assert result["interval"] == pytest.approx(np.quantile(rates(*feed) / rates(*held) - 1, [0.025, 0.975]), abs=0.02)
    assert result["verdict"] == "pyrec gets more clicks"
    assert "too early" in verdict(sums_of(*feed), Sums.of_reader(500, 100))["verdict"]
    assert [lift.t_quantile(n) for n in (29, 1000)] == pytest.approx(stats.t.ppf(0.975, [29, 1000]), abs=1e-3)


def test_arms_are_stable_and_spread_over_shards():
    held = [user for user in range(20_000) if arm_of(user, 0.05) == "most_read"]
    assert held[:3] == HELD
    assert len(held) == pytest.approx(1000, abs=100)
    assert np.mean([user_hash(user) < HASHES // 2 for user in held]) == pytest.approx(0.5, abs=0.06)
    assert all(arm_of(user, 0.5) == "most_read" for user in held)


def test_counts_are_a_plain_tally_through_a_kill_a_cut_and_an_erasure(model, start):
    random, tally = np.random.default_rng(0), np.zeros((160, 2), int)

    def visit(server, earlier=0):
        users = random.integers(160, size=400).tolist()
        page = server.ok("/recommend/batch", user_ids=users, include=["slate_ids"])
        events, feedback = [], []
        for row, (user, slate, slate_id) in enumerate(zip(users, page["slates"], page["slate_ids"], strict=True)):
            clicked = slate[: random.choice([0, 0, 1, 2])]
            tally[user] += 1, bool(clicked)
            if row % 2:
                events += [{"type": "click", "slate_id": slate_id, "item_id": item} for item in clicked]
                events.append({"type": "view", "slate_id": slate_id})
            else:
                shown = {"user_id": user, "slate": slate, "event_id": slate_id}
                feedback += [{**shown, "clicked": clicked[:n]} for n in range(len(clicked) + 1)]
        for _ in range(2):
            server.ok("/events", events=events)
            server.ok("/feedback/batch", events=[*feedback, {"user_id": 1, "clicked": 1}])
        server.until(lambda: server.metric("pyrec_feedback_total") >= tally[:, 0].sum() - earlier)

    options = "--holdout", "0.4", "--join-window", "0"
    visit(server := start(model, *options))
    server.ok("/snapshot")
    visit(server)
    server.kill()
    arrange(model, 3)
    visit(server := start(model, *options), earlier=800)
    server.ok("/users/remove", user_id=5)
    server.stop()

    server = start(model, *options)
    is_held = np.array([arm_of(user, 0.4) == "most_read" for user in range(160)])
    expected = verdict(*(sums_of(*tally[own & (tally[:, 0] > 0)].T) for own in (~is_held, is_held)))
    result = server.send("GET", "/experiment")[1]
    assert expected["interval"] and result.items() > expected.items()
    assert server.metric('pyrec_arm_slates{arm="most_read"}') == tally[is_held, 0].sum()
    assert [server.metric(f"pyrec_lift_{end}") for end in ("low", "high")] == pytest.approx(expected["interval"])
    server.stop()
    assert start(model, "--holdout", "0.1").send("GET", "/experiment")[1]["arms"]["pyrec"]["slates"] == 0


def test_a_slate_counts_only_when_its_window_has_closed(model, start):
    server = start(model, "--holdout", "0.5")
    page = server.ok("/recommend/batch", user_ids=list(range(120)), include=["slate_ids"])
    views = [{"type": "view", "slate_id": slate_id} for slate_id in page["slate_ids"]]
    clicks = [{**view, "type": "click", "item_id": slate[0]} for view, slate in zip(views, page["slates"], strict=True)]
    server.ok("/events", events=[*clicks[:10], *views, *clicks[10:20], {"type": "click", "user_id": 1, "item_id": 1}])
    server.ok("/snapshot")
    server.ok("/events", events=clicks[20:30])

    def counts():
        arms = server.send("GET", "/experiment")[1]["arms"].values()
        return sum(arm["slates"] for arm in arms), sum(arm["clicks"] for arm in arms), server.metric("pyrec_click_rate")

    assert counts() == (0, 0, 0)
    assert "No feedback on slates" in server.send("GET", "/dashboard")[1]
    server.kill()
    server = start(model, "--holdout", "0.5", "--join-window", "0")
    server.until(lambda: server.metric("pyrec_feedback_total"))
    assert counts() == (120, 30, 0.25)


def test_what_is_dated_or_was_served_outside_the_experiment_is_in_neither_arm():
    counts = experiment.Experiment(experiment.StoredExperiment())
    counts.hold_out(0.5, 100)
    for now, served in (99, None), (101, 99), (99, 101):
        counts.count("ann", now, served, 1, 1)
    counts.count("ann", 101, None, 0, 1)
    assert Sums.total(counts.summary().sums) == Sums()
    counts.count("ann", 101, None, 1, 1)
    counts.hold_out(0, 200)
    counts.hold_out(0.5, 300)
    counts = experiment.Experiment(counts.stored())
    counts.count("ann", 301, 250, 1, 1)
    counts.count("ann", 302, 301, 1, 0)
    assert (counts.summary().since, Sums.total(counts.summary().sums)) == (100, Sums.of_reader(2, 1))


def test_a_held_out_reader_gets_the_most_read_with_their_blocks_and_the_editors_pins(model, start):
    server, user = start(model, "--holdout", "0.05"), HELD[0]
    clicks = [item for item, count in {9: 4, 8: 3, 6: 2, 4: 1}.items() for _ in range(count)]
    server.ok("/feedback/batch", events=[{"user_id": f"u{n}", "clicked": item} for n, item in enumerate(clicks)])
    server.ok("/users/block", user_id=user, items=[8])
    assert server.ok("/recommend", user_id=user, k=3)["items"] == [9, 6, 4]
    [slate] = server.ok("/recommend/batch", user_ids=[user], k=7, pins={1: 30})["slates"]
    assert (slate[:4], len(set(slate))) == ([9, 30, 6, 4], 7)


def test_old_feedback_does_not_push_the_latest_minutes_off_the_chart(monkeypatch):
    monkeypatch.setattr(experiment, "MINUTES_KEPT", 3)
    counts = experiment.Experiment(experiment.StoredExperiment())
    for minute in 100, 101, 1, 2, 3, 4:
        counts.count("ann", minute * 60, None, 1, 0)
    counts = experiment.Experiment(counts.stored())
    counts.count("ann", 102 * 60, None, 1, 0)
    assert sorted(counts.minutes()) == [100, 101, 102]
