"""What every slate promises, against brute force."""

import doctest

import numpy as np
import pytest

import pyrec.recommender
from pyrec import Recommender
from tests.recommender.support import add_readers, clustered, output_of, play, recall, share_of_best, state, unit

ID_FORMS = {"rows": int, "huge": lambda i: 2**40 + 7 * i, "negative": lambda i: -2 - i, "text": "é{}".format}


@pytest.mark.parametrize("d", [1, 3, 97, 385])
@pytest.mark.parametrize("n", [1, 3, 97, 385])
@pytest.mark.parametrize("form", ["huge", "text"])
def test_every_item_is_served_until_all_are_clicked(n, d, form):
    left = {ID_FORMS[form](i) for i in range(n)}
    rec = Recommender(clustered(n, d), sorted(left))
    while left:
        slate = rec.recommend("u")
        assert len(slate) == len(set(slate)) == min(5, len(left))
        assert set(slate) <= left
        rec.update("u", slate, slate[-1])
        left.remove(slate[-1])
    assert rec.recommend("u") == []
    assert np.isneginf(rec.score("u")).all()


@pytest.mark.parametrize("form", ID_FORMS.values(), ids=ID_FORMS)
def test_ids_come_back_as_given(form):
    ids = [form(i) for i in range(40)]
    rec = Recommender(clustered(40), ids)
    rec.add_user(ids[3], ids[:2])
    slate = rec.recommend(ids[3], k=40)
    assert type(slate) is list
    assert {type(item) for item in slate} == {type(ids[0])}
    assert sorted(slate) == sorted(ids[2:])
    assert (rec.item_ids, rec.user_ids) == (ids, [ids[3]])


@pytest.mark.parametrize("d", [3, 97, 128, 385, 1536])
def test_one_click_ranks_by_centred_cosine(d):
    vectors = clustered(997, d)
    rec = Recommender(vectors)
    rec.add_user("u", [0])
    centred = unit(vectors - vectors.mean(axis=0))
    assert np.corrcoef(rec.score("u")[1:], centred[1:] @ centred[0])[0, 1] > 0.999
    assert rec.user_vector("u").shape == (d,)
    assert rec.user_vector("u") @ centred[0] == pytest.approx(1, abs=0.002)


def test_length_carries_no_weight():
    vectors = clustered(300).astype(np.float64)
    scaled = vectors * 2.0 ** np.random.default_rng(0).integers(-900, 900, (300, 1))
    assert play(Recommender(scaled), "ab", 20) == play(Recommender(vectors), "ab", 20)


@pytest.mark.parametrize("repeat", ["never", "learn"])
@pytest.mark.parametrize("k", [1, 5, 97, 5000])
def test_exact_slates_are_sorted_scores(repeat, k):
    rec = Recommender(clustered(500), repeat=repeat)
    play(rec, ["u"], 30)
    scores = rec.score("u")
    best = np.sort(scores[np.isfinite(scores)])[::-1][:k]
    np.testing.assert_array_equal(scores[rec.recommend("u", k, exact=True)], best)
    np.testing.assert_array_equal(rec.score("u", [7, 3, 7]), scores[[7, 3, 7]])


@pytest.mark.parametrize("repeat", ["never", "learn"])
@pytest.mark.parametrize("d", [3, 97, 385])
def test_greedy_slates_hold_the_best(repeat, d):
    rec = Recommender(clustered(3000, d), repeat=repeat)
    assert recall(rec, add_readers(rec, 20), steps=20) >= 0.9


def test_recall_on_real_news_and_more_of_it_with_effort(shared):
    rec = Recommender(np.load(shared / "data/ag_news_vectors.npz")["vectors"])
    thorough = rec.copy()
    thorough.effort = 8
    assert recall(rec, add_readers(rec, 20), steps=15) >= 0.9
    assert recall(thorough, add_readers(thorough, 20), steps=15) >= 0.98


@pytest.mark.parametrize("k", [5, 30, 100, 300])
def test_greedy_slates_of_any_length_are_best_first(k):
    rec = Recommender(clustered(2000))
    rec.exploration = 0
    shares = []
    for user in add_readers(rec, 10):
        play(rec, [user], 5)
        slate = rec.recommend(user, k)
        assert len(set(slate)) == k
        assert (np.diff(rec.score(user, slate)) <= 0).all()
        shares.append(share_of_best(rec, user, slate))
    assert np.mean(shares) >= 0.9


@pytest.mark.parametrize("count", [1, 50, 500, 1995])
def test_excluding_the_best_gives_the_next_best(count):
    rec = Recommender(clustered(2000))
    rec.exploration = 0
    rec.add_user("u", [0])
    ranking = rec.recommend("u", 2000, exact=True)
    slate = rec.recommend("u", exclude=ranking[:count])
    assert len(slate) == min(5, 1999 - count)
    assert set(slate) <= set(ranking[count : count + 10])
    assert rec.recommend("u")[0] == ranking[0]


def test_an_unknown_user_gets_a_varied_slate_and_no_state():
    rec = Recommender(clustered(1000))
    before = state(rec)
    slates = rec.recommend_many(range(50))
    assert np.mean([len(set(slate % 10)) for slate in slates]) >= 4.5  # a random slate has 4.1 topics
    assert len(np.unique(slates)) > 100
    assert np.isfinite(rec.score(0)).all()
    rec.start_session(0)
    assert state(rec) == before
    rec.update(0, slates[0], None)
    assert rec.user_ids == [0]
    assert not rec.user_vector(0).any()
    assert rec.recommend(0) != slates[0].tolist()


def test_the_seed_decides_the_slates():
    first, again, other = (play(Recommender(clustered(500), seed=seed), "ab", 10) for seed in (1, 1, 2))
    assert first == again != other


def test_the_callers_array_is_neither_changed_nor_kept():
    vectors = 3 * clustered(100)
    rec = Recommender(vectors)
    np.testing.assert_array_equal(vectors, 3 * clustered(100))
    vectors[:] = np.nan
    assert play(rec, "a", 5) == play(Recommender(3 * clustered(100)), "a", 5)


def test_the_docstring_example_runs():
    result = doctest.testmod(pyrec.recommender)
    assert result.attempted > 0
    assert result.failed == 0


def test_serving_loads_no_heavy_library():
    code = """
        import sys, pyrec
        rec = pyrec.Recommender([[1, 0], [0, 1]])
        rec.update("u", rec.recommend("u"), 0)
        print(*sys.modules)
    """
    loaded = set(output_of(code).split())
    assert "_pyrec" in loaded
    assert not loaded & {"numba", "pandas", "onnxruntime", "scipy", "torch"}
