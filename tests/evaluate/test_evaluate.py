import json
import sys

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.evaluate import evaluate, evaluate_files
from pyrec.replay import replay_files
from pyrec.run import main
from pyrec.tables import read_log

RATES = np.array([0.3, 0.2, 0.1, 0.05, 0.02, 0.02])
VECTORS = np.random.default_rng(0).standard_normal((6, 8))


def records(n=1200, **changes):
    rng, rows = np.random.default_rng(0), []
    for row in range(n):
        slate = rng.permutation(6)[:2].tolist()
        clicked = [item for item in slate if rng.random() < RATES[item]]
        fields = {"time": 1.7e9 + row, "user_id": f"u{row % 400}", "arm": "pyrec", "slate": slate}
        rows.append(fields | {"chances": [1 / 6, 1 / 5], "clicked": clicked, "viewed": bool(clicked)} | changes)
    return rows


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def best(user, k):
    return [0, 1]


class Spy:
    def __init__(self):
        self.calls = []

    def publish(self, articles):
        self.calls.append(("publish", articles.ids))

    def recommend(self, user, k, now):
        self.calls.append(("recommend", user, k, now))
        return []

    def update(self, user, slate, clicked, now):
        self.calls.append(("update", slate, clicked))


def test_a_better_policy_is_told_from_a_worse():
    own = Recommender(VECTORS)
    result = evaluate(records(), VECTORS, policies={"best": best, "worst": lambda user, k: [4, 5], "own": own})
    assert result.estimates["best"].dr.low < 0.5 < result.estimates["best"].dr.high
    gap = result.difference("best", "worst")
    assert 0 < gap.low < 0.46 < gap.high
    assert result.estimates["logging policy"].ips.value == result.clicks / 1200
    assert (result.readers, own.n_users) == (400, 0)


def test_a_policy_picks_before_it_learns_of_a_slate_or_its_items():
    spy, row = Spy(), {"time": 1.7e9, "user_id": "ann", "slate": [1, 2], "chances": [0.5, 0.5], "clicked": [2]}
    evaluate([row], VECTORS[:3], times=[1.6e9, None, 1.8e9], policies={"spy": spy})
    assert spy.calls == [("publish", [0]), ("recommend", "ann", 2, 1.7e9), ("publish", [1, 2]), ("update", [1, 2], 2)]


@pytest.mark.parametrize(
    ("rows", "slate", "doubt"),
    [
        (records(), [0, 77], "it picks what the log never showed"),
        (records(chances=[1, 1]), [0, 1], "it picks what the log never showed"),
        (records(clicked=[]), [0, 1], "too few clicks"),
        (records(user_id="ann"), [0, 1], "too few readers"),
        (records(50), [], "it picks nothing"),
    ],
)
def test_it_says_when_it_cannot_tell(rows, slate, doubt):
    result = evaluate(rows, policies={"mine": lambda user, k: slate})
    assert not result.estimates["mine"].can_tell
    assert f"Cannot tell for mine: {doubt}" in str(result)
    assert np.isfinite(result.estimates["mine"].dr).all()


def test_a_holdout_is_counted_apart():
    result = evaluate(records(300) + records(100, arm="most_read", slate=[0, 1], chances=[1, 1], clicked=[0]))
    assert (result.slates, result.estimates["holdout"].dr.value) == (300, 1)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"chances": [0, 0.5]}, "is not a chance"),
        ({"chances": [0.5, 1.5]}, "is not a chance"),
        ({"chances": [0.5]}, r"1 chance\(s\) for 2 items"),
        ({"slate": [1, 1], "clicked": []}, "an item twice"),
        ({"clicked": [9]}, "is not in the slate"),
        ({"slate": [1, 9], "clicked": []}, "is not in the catalogue"),
    ],
)
def test_a_bad_row_is_named(change, problem):
    with pytest.raises(ValueError, match=f"line 3: .*{problem}"):
        evaluate(records(2) + records(1, **change), VECTORS)


def test_unknown_items_can_be_hidden_from_the_policies():
    spy = Spy()
    assert evaluate(records(40), VECTORS[:4], skip_unknown=True, policies={"spy": spy}).slates == 40
    assert {item for call in spy.calls if call[0] == "update" for item in call[1]} == {0, 1, 2, 3}


@pytest.mark.parametrize("policy", [7, lambda user, k: None, lambda user, k: [1, 1]])
def test_a_bad_policy_is_named(policy):
    with pytest.raises((TypeError, ValueError), match="the policy 'mine'"):
        evaluate(records(2), policies={"mine": policy})


def test_rotated_files_are_read_with_an_empty_live_one(tmp_path):
    rows, notes = records(300), []
    write(tmp_path / "slates.000001.jsonl", rows[:100])
    write(tmp_path / "slates.000002.jsonl", rows[100:])
    live = write(tmp_path / "slates.jsonl", [])
    np.save(items := tmp_path / "items.npy", VECTORS)
    assert str(evaluate_files(live, items, announce=notes.append)) == str(evaluate(rows, VECTORS))
    replayed = replay_files(live, items, announce=notes.append)
    assert (replayed.events, replayed.clicks) == (300, sum(len(row["clicked"]) for row in rows))
    assert notes.count("Also read 2 rotated file(s): slates.000001.jsonl to slates.000002.jsonl.") == 2

    live.write_text(json.dumps(rows[0])[:30])
    assert evaluate_files(live, items).slates == 300
    write(tmp_path / "slates.000002.jsonl", records(1) + records(1, chances=[2, 2]))
    with pytest.raises(ValueError, match=r"slates\.000002\.jsonl, line 2: "):
        evaluate_files(live)


def test_unviewed_slates_teach_nothing_where_views_are_reported(tmp_path):
    rows = records(3, clicked=[], viewed=False) + records(2, clicked=[], viewed=True)
    assert len(read_log(write(tmp_path / "slates.jsonl", rows), range(6)).events) == 2
    spy = Spy()
    assert evaluate(rows, policies={"spy": spy}).slates == 5
    assert [call[0] for call in spy.calls].count("update") == 2


def test_a_row_for_each_item_reads_as_the_slates_do(tmp_path):
    rows, log = records(300), tmp_path / "log.csv"
    lines = [
        f"{row['user_id']},{row['time']},{place + 1},{item},{int(item in row['clicked'])},{row['chances'][place]}"
        for row in rows
        for place, item in reversed(list(enumerate(row["slate"])))
    ]
    log.write_text("\n".join(["user,time,position,item,clicked,propensity", *lines]))
    assert str(evaluate_files(log, chances="conditional")) == str(evaluate(rows))


def test_open_bandits_form_is_read(tmp_path):
    rng, n = np.random.default_rng(0), 600
    items, places = rng.integers(6, size=n), rng.integers(3, size=n)
    clicks = (rng.random(n) < RATES[items]).astype(int)
    lines = [
        f"{row},2019-11-24 00:00:00.{row:06}+00:00,{items[row]},{places[row] + 1},{clicks[row]},{1 / 6},a"
        for row in range(n)
    ]
    header = ",timestamp,item_id,position,click,propensity_score,user_feature_0"
    (log := tmp_path / "all.csv").write_text("\n".join([header, *lines]))
    features = [f"{item},{item},{item / 7},c{item % 2}" for item in range(6)]
    (context := tmp_path / "items.csv").write_text("\n".join([",item_id,item_feature_0,item_feature_1", *features]))
    result = evaluate_files(log, context, policies={"first": lambda user, k: range(k)})
    assert (result.slates, result.readers) == (n, None)
    assert result.estimates["first"].ips.value == pytest.approx(np.mean(6 * clicks * (items == places)))


def test_the_command_takes_a_policy_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path / "slates.jsonl", records(300))
    (tmp_path / "own_box.py").write_text("class Box:\n    def recommend(self, user, k, now):\n        return [0, 1]\n")
    assert main(["evaluate", "slates.jsonl", "--policy", "own_box:Box", "--plot", "rates.svg"]) == 0
    assert "Against most read, own_box:Box: " in capsys.readouterr().out
    assert "own_box:Box" in (tmp_path / "rates.svg").read_text()


def test_a_log_without_propensities_cannot_tell(tmp_path, capsys):
    (log := tmp_path / "clicks.csv").write_text("user,item,time\nann,1,1\n")
    assert main(["evaluate", str(log)]) == 1
    assert "cannot tell, since the log has no propensities" in capsys.readouterr().err
