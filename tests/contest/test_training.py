import pytest

from pyrec.contest import train, training

EPISODE_STEPS, EPISODE_CLICKS = 27, 15


def updates(diary):
    return sum(call[0] == "update" for call in diary.calls)


def test_plays_exactly_the_steps_over_several_episodes(diary, environment):
    result = train(diary, environment, 2 * EPISODE_STEPS + 1, steps_before=100)
    assert (updates(diary), result.total_steps, result.episodes) == (55, 155, 3)
    assert result.users == set(range(6))
    assert (result.tally.sessions, result.tally.session_steps) == (12, 54)
    assert not result.interrupted


def test_a_session_starts_before_a_user_s_first_step_of_each_episode(diary, environment):
    train(diary, environment, 2 * EPISODE_STEPS)
    for user in range(6):
        assert [call[0] for call in diary.calls if call[1] == user] == (["start"] + ["update"] * (user + 2)) * 2


def test_the_curve_has_a_point_for_each_stretch(diary, environment):
    curve = train(diary, environment, 200 * EPISODE_STEPS).curve
    assert [point.total_steps for point in curve] == [EPISODE_STEPS * count for count in range(1, 201)]
    assert {(point.click_rate, point.session_length) for point in curve} == {(EPISODE_CLICKS / EPISODE_STEPS, 4.5)}


@pytest.mark.parametrize(
    ("before", "steps", "expected"),
    [(0, 500, [100, 200, 400, 500]), (0, 400, [100, 200, 400]), (200, 700, [400, 800, 900]), (50, 0, [])],
)
def test_refits_double_and_close_the_run(diary, environment, monkeypatch, before, steps, expected):
    monkeypatch.setattr(training, "FIRST_REFIT_STEPS", 100)
    refits = []
    train(diary, environment, steps, steps_before=before, refit=lambda: refits.append(before + updates(diary)))
    assert refits == expected


def test_stops_at_once_and_without_a_refit(diary, environment):
    result = train(diary, environment, 10**6, refit=lambda: pytest.fail("refit"), stop=lambda: updates(diary) >= 40)
    assert (result.interrupted, result.total_steps) == (True, 40)


def test_a_checkpoint_sees_the_steps_and_users_so_far(diary, environment, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    seen = []
    train(diary, environment, 3, checkpoint=lambda so_far: seen.append((so_far.total_steps, set(so_far.users))))
    assert seen == [(1, {5}), (2, {4, 5}), (3, {4, 5})]


def test_an_environment_without_users_is_an_error(diary, environment):
    environment.users = ()
    with pytest.raises(ValueError, match="no active user"):
        train(diary, environment, 10)


def test_a_milestone_comes_after_its_refit_and_does_not_restart_the_episode(diary, environment, monkeypatch):
    monkeypatch.setattr(training, "FIRST_REFIT_STEPS", 100)
    seen = []
    result = train(
        diary,
        environment,
        10 * EPISODE_STEPS,
        refit=lambda: None,
        milestones=[0, 31, 100, 10 * EPISODE_STEPS, 999],
        at_milestone=lambda so_far: seen.append((updates(diary), so_far.total_steps, so_far.refitted_at)),
    )
    assert seen == [(0, 0, 0), (31, 31, 0), (100, 100, 100)]
    assert (result.episodes, result.tally.sessions) == (10, 60)


class TwoStayForEver:
    """User 0 leaves at once. Users 1 and 2 never do, and take turns of `turn` steps."""

    def __init__(self, turn):
        self.turn = turn

    def reset(self):
        self.step = 0

    def has_next_state(self):
        return True

    def get_state(self):
        return self.step and 1 + self.step // self.turn % 2

    def get_response(self, slate):
        self.step += 1
        return -1, self.step > 1


def test_users_who_stay_do_not_take_every_step(diary):
    train(diary, TwoStayForEver(turn=1), 10_000)
    assert sum(call[:2] == ("update", 0) for call in diary.calls) >= 10_000 / 350


def test_no_episode_is_cut_before_a_waiting_user_has_a_turn(diary):
    assert train(diary, TwoStayForEver(turn=1000), 2000).users == {0, 1, 2}
