import numpy as np
import pytest

from pyrec.contest.dataset import Dataset
from pyrec.report.baselines import BASELINES, ArticleIndex, article_index
from pyrec.sim import generate_catalogue


def catalogue_of(vectors, histories):
    return ArticleIndex(Dataset([f"i{row}" for row in range(len(vectors))], histories, lambda: vectors, ""))


def centred(vectors):
    vectors = vectors - vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def play(policy, user, steps, likes):
    policy.start_session(user)
    slates = []
    for _ in range(steps):
        slates.append(policy.recommend(user))
        policy.update(user, slates[-1], next((item for item in slates[-1] if likes(item)), -1))
    return slates


@pytest.mark.parametrize("kind", BASELINES.values())
@pytest.mark.parametrize("user", ["ann", "no history", "stranger"])
def test_slates_stay_legal_when_the_catalogue_runs_out(kind, user):
    policy = kind(catalogue_of(generate_catalogue(7, 4), {"ann": ["i0", "i1", "i0"], "no history": []}), 0)
    for slate in play(policy, user, 12, lambda item: item in ("i2", "i3")):
        assert len(set(slate)) == len(slate) == 5


@pytest.mark.parametrize("kind", BASELINES.values())
def test_what_a_copy_learns_does_not_reach_the_original(kind):
    catalogue = catalogue_of(generate_catalogue(200, 8), {user: [f"i{user}"] for user in range(50)})
    policy = kind(catalogue, 0)
    play(policy.copy(), 3, 10, lambda _: True)
    assert play(policy, 3, 10, lambda _: False) == play(kind(catalogue, 0), 3, 10, lambda _: False)


def test_the_mean_of_clicks_matches_brute_force():
    vectors = generate_catalogue(150, 16)
    policy = BASELINES["Mean of clicks"](catalogue_of(vectors, {0: ["i1", "i2"]}), 0)
    vectors, clicks, spent = centred(vectors), [1, 2], {1, 2}
    for slate in play(policy, 0, 15, lambda item: item[-1] in "05"):
        rows = [row for row in np.argsort(-vectors @ vectors[clicks].sum(axis=0)) if row not in spent][:5]
        assert slate == [f"i{row}" for row in rows]
        clicked = [row for row in rows if row % 5 == 0][:1]
        clicks += clicked
        spent.update(clicked or rows)
    assert len(clicks) > 5


def test_funk_svd_finds_a_group_s_items_and_the_recipe_adds_text_neighbours():
    rng, vectors = np.random.default_rng(0), generate_catalogue(100, 16)
    histories = {user: [f"i{2 * row + user % 2}" for row in rng.choice(20, 6, replace=False)] for user in range(200)}
    catalogue = catalogue_of(vectors, histories | {"ann": ["i70"]})
    policy = BASELINES["FunkSVD"](catalogue, 0)
    own = [int(item[1:]) % 2 == user % 2 for user in range(50) for item in play(policy, user, 1, lambda _: False)[0]]
    assert np.mean(own) > 0.9

    (slate,) = play(BASELINES["The entrant's recipe"](catalogue, 0), "ann", 1, lambda _: False)
    assert slate[:3] == [f"i{row}" for row in np.argsort(-centred(vectors) @ centred(vectors)[70])[1:4]]
    assert all(int(item[1:]) < 40 for item in slate[3:])


def test_a_partial_scan_finds_most_true_neighbours(monkeypatch):
    monkeypatch.setattr(article_index, "SCANNED_ITEMS", 1000)
    catalogue = catalogue_of(generate_catalogue(4000, 32), {})
    found = [
        np.isin(np.argsort(-catalogue.vectors @ query)[:10], catalogue.nearest(query, 10, 1000)).mean()
        for query in catalogue.vectors[::80]
    ]
    assert 0.8 < np.mean(found) < 1
