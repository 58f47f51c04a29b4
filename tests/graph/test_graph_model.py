import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

from pyrec.graph import Model, candidates, search
from pyrec.graph.clock import Deadline
from pyrec.graph.problem import checked_problem

AMPLE = 600
N = 240
EXTRA = ("lightgbm", "sklearn", "sklearn.tree")
NO_BOOSTING = "boosted trees (cannot load lightgbm)"
LABELS = np.random.default_rng(0).integers(3, size=N)


def edges_to(wanted, per_node=6):
    """Edges from each node to random nodes of its wanted class."""
    random = np.random.default_rng(1)
    targets = [random.choice(np.flatnonzero(label == LABELS), per_node) for label in wanted]
    return np.repeat(np.arange(N), per_node), np.concatenate(targets)


def telling_weights():
    sources, targets = np.random.default_rng(1).integers(N, size=(2, 20 * N))
    return sources, targets, np.where(LABELS[sources] == LABELS[targets], 50.0, 1.0)


def telling_degrees():
    sources = np.repeat(np.arange(N), 2 + 4 * LABELS)
    return sources, np.random.default_rng(1).integers(N, size=len(sources))


def words():
    random = np.random.default_rng(1)
    return {f"w{word}": (random.random(N) < 0.02 + 0.3 * (word % 3 == LABELS)) * 1 for word in range(90)}


def telling_lengths():
    ranks = np.random.default_rng(1).random((N, 400)).argsort(axis=1)
    return {f"w{word}": (ranks[:, word] < 3 + 2 * LABELS) * 1 for word in range(400)}


def with_gaps():
    values = LABELS * 1e6 + np.random.default_rng(1).normal(size=N)
    values[::31], values[5] = np.nan, np.inf
    return {"size": values, "blank": np.full(N, np.nan), "constant": np.ones(N)}


GRAPHS = {
    "neighbours agree": lambda make: make(LABELS, *edges_to(LABELS)),
    "only direction tells": lambda make: make(LABELS, *edges_to((LABELS + 1) % 3)),
    "only weights tell": lambda make: make(LABELS, *telling_weights()),
    "only signs tell": lambda make: make(LABELS, *telling_weights()[:2], np.sign(telling_weights()[2] - 2)),
    "only degrees tell": lambda make: make(LABELS, *telling_degrees()),
    "words and random edges": lambda make: make(LABELS, *telling_weights()[:2], features=words()),
    "only lengths tell": lambda make: make(LABELS, features=telling_lengths()),
    "numbers with gaps and no edges": lambda make: make(LABELS, features=with_gaps()),
    "text categories": lambda make: make(LABELS, features={"kind": np.array(["a", "b", None])[LABELS]}),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", GRAPHS)
def test_it_finds_whatever_tells_the_classes_apart(kind, make_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    model = Model()
    predicted = model.train_predict(GRAPHS[kind](make_data), AMPLE, 3, None)
    assert np.mean(predicted == LABELS[1::2]) > 0.9
    assert model.report.validation_accuracy > 0.8
    assert [step.name for step in model.report.steps if "boosted" in step.name] == [NO_BOOSTING]
    np.testing.assert_allclose(model.probabilities.sum(axis=1), 1, atol=1e-5)


def test_the_schema_makes_numbers_categorical(make_data):
    codes = np.arange(N) // 8
    labels = np.random.default_rng(0).integers(3, size=N)[codes]
    data = make_data(labels, features={"code": codes})
    assert checked_problem(data, 3, {"code": "cat"}, {}).categorical == {"code"}
    assert np.mean(Model().train_predict(data, AMPLE, 3, {"code": "cat"}) == labels[1::2]) > 0.95


def test_numbers_held_as_objects_are_numbers_and_codes_are_not(make_data):
    columns = {
        "size": pd.Series([pd.NA, *np.arange(19) / 4], dtype=object),
        "postcode": [f"0{code}" for code in range(20)],
        "shelf": pd.Categorical(range(20)),
        "rooms": ["1", "2", "3", "more"] * 5,
    }
    data = make_data([0] * 20, features=columns)
    problem = checked_problem(data, 1, None, {})
    assert problem.categorical == {"postcode", "shelf", "rooms"}
    np.testing.assert_array_equal(problem.features["size"].to_numpy(np.float64), [np.nan, *np.arange(19) / 4])
    assert data["fea_table"]["size"].dtype == object
    assert "size" in checked_problem(data, 1, {"size": "cat"}, {}).categorical


def test_no_candidate_sees_a_held_out_label(make_data, monkeypatch):
    folds = np.arange(N // 2) % 3
    monkeypatch.setattr(search, "stratified", lambda *_: folds)
    monkeypatch.setattr(search, "calibrated", lambda prediction, _: prediction)
    monkeypatch.setattr(search.Search, "_smoothing_may_help", lambda _: True)
    monkeypatch.setattr(search.Search, "_is_promising", lambda *_: True)
    monkeypatch.setattr(search, "may_improve", lambda *_: True)
    runs = []
    for shift in (0, 1):
        data = make_data(LABELS, *telling_weights(), features=words())
        data["train_label"]["label"] = (LABELS[::2] + shift * (folds == 0)) % 3
        run = search.Search(checked_problem(data, 3, None, {}), Deadline(AMPLE), 0)
        run.run()
        runs.append(run._members)
    assert len(runs[0]) > 20
    for name, member in runs[0].items():
        np.testing.assert_allclose(member.held_out[folds == 0], runs[1][name].held_out[folds == 0], atol=1e-5)
    assert not np.allclose(runs[0]["label propagation"].held_out, runs[1]["label propagation"].held_out)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("labels", "sources", "targets"),
    [
        ([0, 0], [], []),
        ([0, 0, 4, 4], [0, 2], [1, 3]),
        ([0, 0, 0, 0, 4, 0], [], []),
        ([0, 0, 0, 0, 4, 0], [0, 1, 4], [0, 1, 4]),
    ],
    ids=["one label", "one example a class", "nothing to go on", "only self-loops"],
)
def test_tiny_graphs(labels, sources, targets, make_data):
    model = Model()
    assert model.train_predict(make_data(labels, sources, targets), AMPLE, 5, None).tolist() == labels[1::2]
    assert model.probabilities.shape == (len(labels) // 2, 5)
    assert not model.probabilities[:, 1:4].any()


def test_odd_nodes_edges_and_ids_change_nothing_important(make_data, monkeypatch):
    monkeypatch.setattr(search, "MAX_SPLITS", 2)
    monkeypatch.setattr(search, "_WORTH_REPEATING", 0)
    sources, targets = edges_to(LABELS)
    data = make_data([*LABELS, 3, 0], [*sources, *sources[:50], 7], [*targets, *targets[:50], 7])
    for part, columns in ("fea_table", ["node_index"]), ("edge_file", ["src_idx", "dst_idx"]):
        data[part][columns] = data[part][columns] * 10 + 2**40
    data["train_label"]["node_index"] = data["train_indices"] = np.array(data["train_indices"]) * 10 + 2**40
    data["test_indices"] = np.array(data["test_indices"])[::-1] * 10 + 2**40
    data["fea_table"] = data["fea_table"].sample(frac=1, random_state=0)
    data["train_label"] = data["train_label"].rename(columns={"label": "class"})
    before, model = data["edge_file"].copy(), Model()
    assert np.mean(model.train_predict(data, AMPLE, 4, None)[:0:-1] == LABELS[1::2]) > 0.95
    assert max(step.splits for step in model.report.steps) == 2
    assert sum(step.weight for step in model.report.steps) == pytest.approx(1)
    pd.testing.assert_frame_equal(data["edge_file"], before)


def test_work_that_cannot_pay_is_left_out_and_a_seed_repeats_on_any_cores(make_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.setattr(search, "MAX_SPLITS", 4)
    data, answers = make_data(LABELS, *telling_weights()[:2], features=words()), []
    for cores in (1, 4):
        monkeypatch.setattr(search, "usable_cores", lambda cores=cores: cores)
        model = Model(3)
        assert np.mean(model.train_predict(data, AMPLE, 3) == LABELS[1::2]) > 0.95
        assert "linear on links (dropped)" in str(model.report)
        assert "extra trees on roles" not in str(model.report)
        assert max(step.splits for step in model.report.steps) == 1
        answers.append(model.probabilities)
    np.testing.assert_array_equal(*answers)


def test_a_broken_lightgbm_is_reported_and_passed_over(make_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    model = Model()
    assert model.train_predict(make_data([0, 0, 1, 1], [0, 2], [1, 3]), AMPLE, 2, None).tolist() == [0, 1]
    assert "cannot load lightgbm" in str(model.report)


def test_without_the_extra_the_other_candidates_answer(make_data, monkeypatch):
    for library in EXTRA:
        monkeypatch.setitem(sys.modules, library, None)
    model = Model()
    assert np.mean(model.train_predict(make_data(LABELS, *telling_degrees()), AMPLE, 3) == LABELS[1::2]) > 0.9
    report = str(model.report)
    assert NO_BOOSTING in report
    assert any(step.name == "linear on roles" and step.accuracy for step in model.report.steps)
    assert "extra trees on roles (cannot load sklearn.tree)" in report
    assert report.count('pip install ".[graph]"') == 2


def test_a_slow_import_is_not_begun_near_the_deadline(make_data, monkeypatch):
    monkeypatch.setattr(search, "_IMPORT_SECONDS", AMPLE)
    for library in EXTRA:
        monkeypatch.delitem(sys.modules, library, raising=False)
    model = Model()
    assert model.train_predict(make_data([0, 0, 1, 1], [0, 2], [1, 3]), AMPLE, 2).tolist() == [0, 1]
    assert "extra trees (no time to load sklearn.tree)" in str(model.report)
    assert not sys.modules.keys() & EXTRA


@pytest.mark.filterwarnings("error")
def test_one_label_of_many_classes_gives_no_warning_and_leaves_the_filters(make_data):
    nodes, filters = np.arange(80), list(warnings.filters)
    model = Model()
    model.train_predict(make_data(nodes // 2, nodes[::2], nodes[1::2]), AMPLE, 40)
    assert any(step.name in ("extra trees", "extra trees (dropped)") for step in model.report.steps)
    assert warnings.filters == filters


def test_a_step_that_hangs_does_not_hold_the_answer_back(make_data, monkeypatch):
    release, finished = threading.Event(), threading.Event()

    def hang(_):
        release.wait(60)
        finished.set()

    monkeypatch.setattr(search.Search, "run", hang)
    model = Model()
    predicted = model.train_predict(make_data([1, 1, 1, 1, 0, 1]), 0.2, 2, None)
    assert not finished.is_set()
    release.set()
    assert predicted.tolist() == [1, 1, 1]
    assert model.report.validation_accuracy is None


def test_running_out_of_time_keeps_the_best_answer_so_far(make_data, monkeypatch):
    deadline = Deadline(AMPLE)

    def slow(blocks, fold, penalty):
        deadline.expire()
        fold.deadline.check()

    monkeypatch.setattr(candidates, "logistic", slow)
    run = search.Search(checked_problem(make_data(LABELS, *edges_to(LABELS)), 3, None, {}), deadline, 0)
    run.run()
    assert np.mean(run.answer.probabilities.argmax(axis=1) == LABELS[1::2]) > 0.95
    assert run.steps()[-1].name == "linear on votes and roles (out of time)"


@pytest.mark.parametrize(("part", "step"), [("logistic", "linear on votes and roles"), ("Votes", "preparing features")])
def test_running_out_of_memory_keeps_an_answer(part, step, make_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.setattr(search if part == "Votes" else candidates, part, lambda *_, **__: np.empty(2**58))
    model = Model()
    assert np.mean(model.train_predict(make_data(LABELS, *edges_to(LABELS)), AMPLE, 3) == LABELS[1::2]) > 0.95
    assert f"{step} (out of memory)" in str(model.report)


def test_a_labelled_test_node_keeps_its_label(make_data):
    data, model = make_data([2, 2, 2, 2, 4, 2]) | {"test_indices": [4, 1, 0]}, Model()
    assert model.train_predict(data, AMPLE, 5).tolist() == [4, 2, 2]
    assert model.probabilities[0].tolist() == [0, 0, 0, 0, 1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_largest_weights_do_not_overflow(make_data):
    assert Model().train_predict(make_data([0, 0, 1, 1], [0, 2], [1, 3], 1e308), AMPLE, 2).tolist() == [0, 1]


@pytest.mark.parametrize("nodes", [np.array([False, True]), [False, True], "10", None])
def test_what_is_not_a_list_of_nodes_is_refused(nodes, make_data):
    with pytest.raises((ValueError, TypeError), match="test_indices"):
        Model().train_predict(make_data([0, 1]) | {"test_indices": nodes}, 1, 2)


@pytest.mark.parametrize(
    "budget", [0, -1, 2**1024, float("nan"), float("inf"), "20", None, True], ids=lambda b: str(b)[:9]
)
def test_a_bad_budget_is_refused(budget, make_data):
    with pytest.raises(ValueError, match="time_budget"):
        Model().train_predict(make_data([0, 1]), budget, 2, None)


@pytest.mark.parametrize("n_class", [0, 1001, 2.5, None])
def test_a_bad_number_of_classes_is_refused(n_class, make_data):
    with pytest.raises(ValueError, match="n_class"):
        Model().train_predict(make_data([0, 1]), 1, n_class, None)
