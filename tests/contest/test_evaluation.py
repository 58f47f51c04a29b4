import numpy as np
import pytest

from pyrec.contest import evaluate


def test_each_episode_learns_on_a_copy_of_its_own(diary, environment):
    evaluate(diary, environment, 3)
    assert diary.calls == []
    assert [len(copy.calls) for copy in diary.copies] == [6 + 27] * 3


def test_lengths_are_counted_and_scores_are_the_environment_s(diary, environment):
    environment.get_score = lambda: np.linspace(0, 1, 6)
    result = evaluate(diary, environment, 2, known_users={5, 3, 99})
    assert result.users == list(range(6))
    assert result.session_lengths.tolist() == [[2, 3, 4, 5, 6, 7]] * 2
    assert result.score == pytest.approx(0.5)
    assert result.mean_session_length(known=True) == 6
    assert result.mean_session_length(known=False) == 3.75
    assert result.tally.click_rate == 15 / 27
    assert result.tally.slate_latency.calls == result.tally.update_latency.calls == 54


@pytest.mark.parametrize(
    ("scores", "message"), [([0.5], r"\(1,\) for 6 users"), ([0] * 5 + [np.nan], "nan for user 5")]
)
def test_bad_scores_are_named(diary, environment, scores, message):
    environment.get_score = lambda: scores
    with pytest.raises(ValueError, match=message):
        evaluate(diary, environment)
