from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from pyrec.graph.arrays import leading_axes, softmax
from pyrec.graph.clock import Deadline, OutOfTime
from pyrec.graph.ensemble import Prediction, blend
from pyrec.graph.features.edges import Edges
from pyrec.graph.features.encoding import encoded
from pyrec.graph.features.lookalikes import LOOKALIKES, lookalike_mean
from pyrec.graph.features.structure import _paths
from pyrec.graph.features.votes import Votes
from pyrec.graph.folds import Fold
from pyrec.graph.learners.linear import logistic
from pyrec.graph.learners.network import Network
from pyrec.graph.learners.trees import extra_trees
from pyrec.graph.payoff import may_improve, regret
from pyrec.graph.problem import checked_problem


@pytest.fixture
def random():
    return np.random.default_rng(0)


def fold_of(labels):
    return Fold(0, np.arange(len(labels)), labels, labels.max() + 1, np.random.default_rng(0), Deadline(600))


def test_votes_and_triangles_match_dense_arithmetic(make_data, random):
    upper = np.triu(random.random((30, 30)) < 0.3, 1)
    adjacency, labels = (upper | upper.T) * 1.0, random.integers(3, size=30)
    problem = checked_problem(make_data(labels, *np.nonzero(adjacency + np.eye(30))), 3, None, {})
    edges, folds = Edges(problem, Deadline(600)), np.arange(15) % 5
    two_hops = np.linalg.matrix_power(adjacency / adjacency.sum(axis=1, keepdims=True), 2)
    found = Votes(problem, edges, folds, Deadline(600)).without(1)[:, 2]
    for node in range(30):
        seen = np.ones(15, bool) if node % 2 else ~np.isin(folds, [1, folds[node // 2]])
        expected = two_hops[node, ::2][seen] @ np.eye(3)[labels[::2][seen]] / seen.mean()
        np.testing.assert_allclose(found[node], expected, atol=1e-5)
    triangles = np.linalg.matrix_power(adjacency, 3).diagonal()
    np.testing.assert_array_equal(_paths(edges.both, Deadline(600))[1], triangles)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("present", "n_classes"), [(3, 3), (2, 2), (2, 3), (1, 2)])
def test_logistic_regression_matches_plain_gradient_descent(present, n_classes, form, random):
    rows = random.normal(size=(60, 4)).astype(np.float32)
    labels = (rows[:, :present] + random.normal(size=(60, present))).argmax(axis=1)
    design, weights = np.column_stack([rows, np.full(60, 0.5)]), np.zeros((5, n_classes))
    for _ in range(2000):
        expected = np.exp(design @ weights) / np.exp(design @ weights).sum(axis=1, keepdims=True)
        weights -= 0.01 * (design.T @ (expected - np.eye(n_classes)[labels]) + 2 * weights)
    found = logistic([rows[:, :2], form(rows[:, 2:])], replace(fold_of(labels), n_classes=n_classes), 2)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_the_networks_gradients_match_differences(random):
    blocks, errors = [random.normal(size=(9, 4))], random.normal(size=(9, 3))
    network = Network(blocks, fold_of(np.arange(9) % 3), 5, 0)
    network.weights = [weight.astype(float) for weight in network.weights]
    before = (network.forward(blocks, dropout=False) * errors).sum()
    for weight, gradient in zip(network.weights, network.gradients(errors), strict=True):
        nudge = 1e-7 * random.normal(size=weight.shape)
        weight += nudge
        after = (network.forward(blocks, dropout=False) * errors).sum()
        assert after - before == pytest.approx((gradient * nudge).sum(), rel=1e-3)
        before = after


def test_trees_learn_what_no_line_can(random):
    table = random.normal(size=(600, 3))
    labels = (table[:, 0] * table[:, 1] > 0) * 1
    assert np.mean(extra_trees(table, fold_of(labels[:400]), 1).argmax(axis=1)[400:] == labels[400:]) > 0.9


def test_trees_give_no_chance_to_a_class_that_the_fold_lacks():
    labels = np.array([0, 2] * 10)
    np.testing.assert_allclose(extra_trees(labels[:, None], fold_of(labels), 1), np.eye(3)[labels], atol=1e-6)


def test_learners_stop_at_the_deadline():
    labels = np.array([0, 1] * 10)
    table, fold = labels[:, None].astype(np.float32), replace(fold_of(labels), deadline=Deadline(0))
    with pytest.raises(OutOfTime):
        extra_trees(table, fold, 1)
    with pytest.raises(OutOfTime):
        logistic([table], fold, 1)


def test_the_ensemble_favours_the_better_member(random):
    labels = random.integers(2, size=200)
    good, noise = 0.1 + 0.8 * np.eye(2)[labels], random.dirichlet([1, 1], 200)
    mixture, weights = blend([Prediction(noise, noise), Prediction(good, good)], labels)
    assert weights[1] > 0.9
    assert mixture.accuracy(labels) == 1


def test_only_a_newcomer_that_knows_something_new_may_improve_the_ensemble(random):
    first, second, noise = 2 * random.normal(size=(3, 2000, 3)).astype(np.float32)
    labels = (first + random.gumbel(size=(2000, 3))).argmax(axis=1)
    assert not may_improve(softmax(first), softmax(noise), labels)
    assert not may_improve(softmax(first), softmax(first), labels)
    labels = (first + second).argmax(axis=1)
    assert may_improve(softmax(first / 2), softmax(second), labels)
    assert may_improve(softmax(first)[:5], softmax(noise)[:5], labels[:5])


def test_regret_is_the_probability_given_up():
    assert regret(np.array([[1, 0], [1, 0]]), np.array([[0.9, 0.1], [0.3, 0.7]])) == pytest.approx(0.2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_lookalikes_match_brute_force(form, random, monkeypatch):
    monkeypatch.setattr("pyrec.graph.features.lookalikes._CHUNK_PAIRS", 420)
    rows = random.random((60, 8)).astype(np.float32)
    rows[7] = 0
    links = np.zeros((60, 60))
    others = np.delete(np.arange(60), 7)
    for node in others:
        cosines = rows[others] @ rows[node] / np.linalg.norm(rows[others], axis=1)
        links[node, others[np.argsort(-cosines)[1 : LOOKALIKES + 1]]] = 1
    links += links.T
    found = lookalike_mean(form(rows), Deadline(600)).toarray()
    np.testing.assert_allclose(found, links / np.maximum(links.sum(axis=1, keepdims=True), 1), atol=1e-6)


def test_leading_axes_match_the_svd(random):
    matrix = (random.normal(size=(200, 8)) * [9, 5, 1, 1, 1, 1, 1, 1]).astype(np.float32)
    axes = leading_axes(lambda values: matrix @ values, lambda values: matrix.T @ values, 8, 2, passes=5)
    np.testing.assert_allclose(np.abs(np.linalg.svd(matrix).Vh[:2] @ axes), np.eye(2), atol=1e-3)


def test_mixed_features_are_single_precision_with_unit_rows(make_data, random):
    columns = {f"w{word}": random.random(50) < 0.1 for word in range(70)}
    table = make_data(np.zeros(50), features=columns | {"size": random.normal(size=50), "kind": ["a", "b"] * 25})
    matrices = encoded(table["fea_table"].drop(columns="node_index"), frozenset(["kind"]), Deadline(600))
    assert [(matrix.dtype, matrix.shape) for matrix in matrices] == [(np.float32, (50, 73))] * 2
    assert [(matrix * matrix).sum() for matrix in matrices] == pytest.approx([50, 50], rel=1e-4)
