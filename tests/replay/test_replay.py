import numpy as np
import pytest

from bench.helpers.logs import generated_log
from pyrec import Recommender
from pyrec.replay import replay
from pyrec.replay.online import refit_points
from pyrec.run import main

VECTORS = np.random.default_rng(0).normal(size=(40, 8))


def test_clicks_alone_teach_pyrec_to_beat_the_baselines():
    vectors, users, items = generated_log(400, 250, 16)
    metrics = replay(zip(users, items, strict=True), vectors).metrics
    assert metrics["pyrec"].ndcg > max(row.ndcg for name, row in metrics.items() if name != "pyrec")


def test_no_method_foresees_random_clicks():
    rng = np.random.default_rng(0)
    events = zip(rng.integers(200, size=1200), rng.integers(300, size=1200), strict=True)
    for metrics in replay(events, rng.normal(size=(300, 16))).metrics.values():
        assert metrics.hit_rate == pytest.approx(10 / 300, abs=0.02)


def test_pyrecs_figures_are_those_of_a_plain_loop():
    rng = np.random.default_rng(1)
    twin, events, ranks, offered = Recommender(VECTORS, slate_size=3), [], [], set()
    twin.exploration = 0
    for user in list(range(40)) * 4:
        slate = rng.choice(np.flatnonzero(np.isfinite(twin.score(user))), 3, replace=False).tolist()
        item = slate[1] if rng.random() < 0.6 else None
        if item is not None:
            offered.update(top := twin.recommend(user, 5))
            ranks.append(top.index(item) + 1 if item in top else np.inf)
        twin.update(user, slate, item, logged=True)
        events.append((user, item, slate))
    metrics = replay(events, VECTORS, k=5).metrics["pyrec"]
    assert 0 < metrics.hit_rate == np.isfinite(ranks).mean()
    assert metrics.ndcg == pytest.approx(np.mean(1 / np.log2(np.add(ranks, 1))))
    assert metrics.coverage == len(offered) / 40
    assert 1 / 3 < metrics.slate_mrr < 1


def test_with_a_clock_pyrecs_figures_are_those_of_a_plain_loop():
    rng = np.random.default_rng(2)
    twin, events, hits, aucs = Recommender(VECTORS[:2], slate_size=4), [], [], []
    twin.exploration = 0
    twin.add_user("old", [0, 1])
    for user in range(90):
        now, slate = 60.0 * user, rng.choice(10 + user // 3, 4, replace=False).tolist()
        new, clicks = [item for item in slate if not twin.has_item(item)], slate[: 1 + user % 2]
        twin.add_items(new, VECTORS[new], times=[now] * len(new))
        hits.append(np.isin(clicks, twin.recommend(user, 5, now=now)).mean())
        scores = dict(twin.rank(user, slate, now=now, with_scores=True))
        chosen, ignored = np.split(np.array([scores[item] for item in slate]), [len(clicks)])
        aucs.append((np.sign(chosen[:, None] - ignored).mean() + 1) / 2)
        twin.update(user, slate, clicks, now=now, logged=True)
        events.append((user, clicks, slate))
    result = replay(events, VECTORS, k=5, event_times=60.0 * np.arange(90), histories={"old": [0, 1]})
    metrics = result.metrics["pyrec"]
    assert (metrics.hit_rate, metrics.auc) == pytest.approx((np.mean(hits), np.mean(aucs)))
    assert metrics.hit_rates[0] == pytest.approx(np.mean(hits[:4]))
    assert (result.clicks, result.recommender.n_items, result.recommender.clock) == (135, 40, twin.clock)
    assert "slate AUC" in str(result)


@pytest.mark.parametrize(
    ("published", "hit_rate"), [(None, 0), ([0, 15, 25, 35], 0), ([0, 10, 15, 30], 1), ([-9] * 4, 1)]
)
def test_an_item_can_be_offered_only_once_it_exists(published, hit_rate):
    events = [("ann", item) for item in (1, 2, 3)]
    result = replay(events, VECTORS[:4], times=published, event_times=[10, 20, 30], histories={"ann": [0]})
    assert [result.metrics[name].hit_rate for name in ("pyrec", "mean of clicks")] == [hit_rate] * 2


def test_ids_alone_teach_pyrec_what_follows():
    events = [(user, f"n{2 * (user % 20) + second}") for user in range(400) for second in (0, 1)]
    result = replay(events, item_ids=(f"n{row}" for row in range(40)), k=1)
    assert list(result.metrics) == ["pyrec", "recent popularity", "co-reading"]
    assert result.metrics["pyrec"].hit_rate > 0.4  # of the half that can be foreseen
    assert result.recommender.similar("n6", 1) == ["n7"]
    with pytest.raises(TypeError, match="vectors, item_ids or both"):
        replay(events)


def test_co_reading_finds_what_follows_where_popularity_cannot():
    events = [(user, 2 * (user % 20) + second) for user in range(200) for second in (0, 1)]
    metrics = replay(events, VECTORS, k=1).metrics
    assert metrics["co-reading"].hit_rate >= 180 / 400
    assert metrics["recent popularity"].hit_rate < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event_times": [1]}, "1 event_times for 2 events"),
        ({"event_times": [2, 1]}, "event 1: it is older"),
        ({"event_times": [1, None]}, "event 1: its time is missing"),
        ({"histories": {"a": [99]}}, "history of 'a': unknown item id 99"),
        ({"histories": {"a": [0, 1]}}, "none to predict"),
        ({"tags": ["x"]}, "1 tags for 40 vectors"),
        ({"item_ids": [0, *range(39)]}, "duplicate item id 0"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        replay([("a", 0), ("a", 1)], VECTORS, **options)


def test_repeats_are_scored_only_where_they_may_be_offered():
    events = [(user, user) for user in range(10)] * 5
    never, learn = (replay(events, VECTORS, k=1, repeat=repeat) for repeat in ("never", "learn"))
    assert (never.scored_clicks, never.unscored_repeats) == (10, 40)
    assert (learn.scored_clicks, learn.unscored_repeats) == (50, 0)
    assert learn.metrics["mean of clicks"].hit_rate == 0.8


def test_every_scores_a_part_and_learns_from_all():
    result = replay([("ann", item) for item in range(10)], VECTORS, every=4)
    assert result.scored_clicks == 3
    assert np.isinf(result.recommender.score("ann")).sum() == 10


def test_refits_read_a_bounded_multiple_of_the_log_and_do_not_depend_on_its_length():
    short, long = refit_points(10**4), refit_points(10**8)
    assert long[: len(short)] == short != []
    assert sum(long) < 6 * 10**8


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (("a", 99), "unknown item id 99"),
        (("a", 1.0), "unknown item id 1.0"),
        (("a", None), "neither"),
        (("a", 1, [2]), "not in the slate"),
        (("a", 1, [1, 1]), "twice"),
        (("a", [1, 1], [1, 2]), "twice"),
        (("a", [1, 3], [1, 2]), "3 is not in the slate"),
        (("a", 1, 1700000000), "not a list of ids"),
        ((1.5, 1), "the user 1.5"),
        ("a1", "expected"),
    ],
)
def test_a_bad_event_is_named(event, message):
    with pytest.raises(ValueError, match=f"event 1: .*{message}"):
        replay([("a", 0), event], VECTORS)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", VECTORS)
    np.save("short.npy", VECTORS[:3])
    np.save("zeros.npy", VECTORS * (np.arange(40) != 2)[:, None])
    (tmp_path / "items.csv").write_text("id,price\n" + "".join(f"n{row},1\n" for row in range(40)))
    (tmp_path / "named.csv").write_text("user,item,time\nann,n3,2\nann,n5,1\nbob,n99,3\n")
    (tmp_path / "rows.csv").write_text("user,item,time\nann,3,2\nann,5,1\n")
    return tmp_path


def test_the_command_saves_what_it_learned(folder, capsys):
    flags = "--items items.csv --vectors vectors.npy --skip-unknown --k 40 --model model --no-progress"
    assert main(["replay", "named.csv", *flags.split()]) == 0
    output = capsys.readouterr().out
    assert "Rows skipped for unknown items: 1." in output
    assert next(line for line in output.splitlines() if line.startswith("pyrec")).split()[1] == "1.0000"
    model = Recommender.load("model")
    assert np.isinf(model.score("ann", ["n3", "n4", "n5"])).tolist() == [True, False, True]
    assert model.exploration == Recommender(VECTORS).exploration


def test_the_command_reads_a_clock_histories_and_lists_of_clicks_and_draws(folder, capsys):
    (folder / "users.jsonl").write_text('{"user": "7", "history": [9]}')
    (folder / "timed.csv").write_text("user,clicked,time,slate\n7,[1 2],1700000000000,1 2 3\n8,1,1700000060000,1 3\n")
    flags = "--items vectors.npy --users users.jsonl --plot hits.png --model model --no-progress"
    assert main(["replay", "timed.csv", *flags.split()]) == 0
    assert "2 events, 2 users, 40 items; 3 of 3 clicks scored" in capsys.readouterr().out
    assert (folder / "hits.png").read_bytes().startswith(b"\x89PNG")
    model = Recommender.load("model")
    assert np.isinf(model.score(7, [1, 2, 3, 9])).tolist() == [True, True, False, True]
    assert model.clock == 1_700_000_060


@pytest.mark.parametrize(
    ("log", "ids"),
    [
        ("user,item,time\nann,3,2\nann,5,1\n", {3, 5, 9}),
        ("user,clicked,time,slate,history\nbob,3,1700000000,3 5,4\nbob,,1700000009,6 7,8\n", {3, 4, 5, 6, 7, 9}),
        ("user,clicked,time,slate\nbob,3,1,3 x\n", {"3", "x", 9}),
    ],
)
def test_the_command_needs_no_items(folder, capsys, log, ids):
    (folder / "log.csv").write_text(log)
    (folder / "users.jsonl").write_text('{"user": "old", "history": ["3", 9]}')
    flags = "--users users.jsonl --model model --plot hits.png --timezone Asia/Tokyo --no-progress"
    assert main(["replay", "log.csv", *flags.split()]) == 0
    assert "by their clicks alone" in capsys.readouterr().out
    model = Recommender.load("model")
    assert (set(model.item_ids), model.dimension, list(model.metadata.values())) == (ids, 0, ["Asia/Tokyo"])


def test_vectors_alone_are_a_catalogue(folder, capsys):
    assert main(["replay", "rows.csv", "--items", "vectors.npy", "--no-progress"]) == 0
    assert "40 items; 2 of 2 clicks scored" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("named.csv --items items.csv --vectors vectors.npy", "line 4: item 'n99'"),
        ("named.csv --items items.csv --vectors short.npy", "each of the 40 articles"),
        ("named.csv --items items.csv --vectors zeros.npy", "row 2 (item 'n2') holds only zeros"),
        ("rows.csv --items vectors.npy --model rows.csv", "would overwrite"),
        ("rows.csv --items vectors.npy --model no/model", "no folder"),
        ("rows.csv --items vectors.npy --plot hits.txt", "must end in one of .png"),
        ("rows.csv --vectors vectors.npy", "need --items"),
        ("rows.csv --tag-column section", "need --items"),
        ("rows.csv --items vectors.npy --k 1001", "from 1 to 1000"),
        ("rows.csv --items vectors.npy --time-column item", "only one of"),
    ],
)
def test_the_command_names_a_fault(folder, capsys, flags, message):
    assert main(["replay", *flags.split()]) == 1
    assert message in capsys.readouterr().err
