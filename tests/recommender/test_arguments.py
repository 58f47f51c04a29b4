"""The forms that callers bring, and the bad input that must change nothing."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from pyrec import Recommender
from tests.recommender.support import clustered, play, python, state

WHOLE = np.random.default_rng(0).integers(1, 100, (30, 4))
EYE = np.eye(3)


def read_only(array):
    array.flags.writeable = False
    return array


VECTOR_FORMS = {
    **{dtype: WHOLE.astype(dtype) for dtype in ["int8", "uint64", "float16", "float64", "longdouble", ">f4", "object"]},
    "lists": WHOLE.tolist(),
    "list of arrays": list(WHOLE),
    "column order": np.asfortranarray(WHOLE, np.float32),
    "strided": np.repeat(WHOLE.astype(np.float32), 2, axis=1)[:, ::2],
    "read-only": read_only(WHOLE.astype(np.float32)),
    "frame": pd.DataFrame(WHOLE),
    "nullable frame": pd.DataFrame(WHOLE, dtype="Float64"),
    "column of arrays": pd.Series(list(WHOLE)),
    "huge": WHOLE * 2.0**1000,
    "tiny": WHOLE * 2.0**-1000,
    "huge float32": (WHOLE * 2.0**120).astype(np.float32),
    "tiny float32": (WHOLE * 2.0**-140).astype(np.float32),
}

ID_LISTS = {
    "list": list,
    "tuple": tuple,
    "generator": lambda ids: (item for item in ids),
    "array": np.array,
    "object array": lambda ids: np.array(ids, object),
    "strided array": lambda ids: np.repeat(ids, 2)[::2],
    "scalars": lambda ids: list(np.array(ids)),
    "series": lambda ids: pd.Series(ids, index=range(50, 50 + len(ids))),
    "index": pd.Index,
    "keys": lambda ids: dict.fromkeys(ids).keys(),
}


def scores_from(vectors):
    rec = Recommender(vectors)
    rec.add_items(range(100, 130), vectors)
    rec.add_user("u", [0, 1])
    return rec.score("u")


@pytest.mark.parametrize("vectors", VECTOR_FORMS.values(), ids=VECTOR_FORMS)
def test_forms_of_vectors(vectors):
    np.testing.assert_array_equal(scores_from(vectors), scores_from(WHOLE.astype(np.float32)))


def use_everywhere(form, ids):
    rec = Recommender(WHOLE[:20], form(ids[:20]))
    rec.add_items(form(ids[20:]), WHOLE[20:])
    rec.add_user("u", form(ids[:2]))
    rec.update("u", form(ids[2:5]), ids[3])
    rec.update_many(form(ids[:2]), [form(ids[5:7]), form(ids[7:9])], form([ids[5], ids[8]]))
    rec.remove_items(form(ids[9:11]))
    slates = rec.recommend_many(form(ids[:3]), exclude=form(ids[11:20]))
    return slates.tolist(), rec.score("u", form(ids[:9])).tolist(), state(rec)


@pytest.mark.parametrize("name", [int, str])
@pytest.mark.parametrize("form", ID_LISTS.values(), ids=ID_LISTS)
def test_forms_of_id_lists(form, name):
    ids = [name(i) for i in range(100, 130)]
    assert use_everywhere(form, ids) == use_everywhere(list, ids)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "uint64", ">i8"])
def test_integer_ids_of_any_width(dtype):
    ids = list(range(90, 120))
    assert use_everywhere(lambda ids: np.array(ids, dtype), ids) == use_everywhere(list, ids)


@pytest.mark.parametrize("nothing", [[], (), set(), np.array([]), range(0)], ids=repr)
def test_empty_lists(nothing):
    rec = Recommender(EYE)
    rec.add_user("u", nothing)
    rec.update("u", nothing, None)
    rec.remove_items(nothing)
    rec.add_items([], [])
    assert rec.score("u", nothing).shape == (0,)
    assert sorted(rec.recommend("u", exclude=nothing)) == [0, 1, 2]


def test_every_way_to_say_no_click_is_the_same():
    states = set()
    for no_click in [(), (None,), (-1,), (np.int64(-1),)]:
        rec = Recommender(EYE)
        rec.update("u", [0, 1], *no_click)
        states.add(state(rec))
    assert len(states) == 1


def test_harmless_oddities():
    rec = Recommender(EYE.astype(bool), slate_size=np.int8(2), seed=None)
    assert (rec.slate_size, rec.dimension, rec.repeat, rec.n_items) == (2, 3, "never", 3)
    assert rec.recommend("u", k=0) == []
    assert len(rec.recommend(user="u", k=np.int64(1_000_000), exclude={"expired", -1, 99})) == 3
    rec.add_user(-1, [0, 0, 0])
    rec.remove_items([1, 1])
    assert rec.recommend(-1) == [2]
    rec.exploration, rec.effort = np.float32(0.3), 2
    assert (rec.exploration, rec.effort) == (0.3, 2)
    assert all(len(Recommender(EYE, seed=seed).recommend("u")) == 3 for seed in (-1, 2**70, np.uint64(2**63)))
    assert list(inspect.signature(rec.recommend).parameters)[:4] == ["user", "k", "exclude", "exact"]


@pytest.mark.parametrize(("effort", "exploration"), [(0.1, 0), (0.1, 100), (16, 0), (16, 100)])
@pytest.mark.parametrize("slate_size", [1, 300])
def test_the_ends_of_each_range(effort, exploration, slate_size):
    rec = Recommender(clustered(600), slate_size=slate_size)
    rec.effort, rec.exploration = effort, exploration
    assert {len(set(slate)) for slate in play(rec, "ab", 20)} == {slate_size}
    assert not np.isnan(rec.score("a")).any()


def test_the_widest_vectors():
    rec = Recommender(clustered(11, 8192))
    rec.add_user("u", [0])
    assert rec.recommend("u")[0] == 10


BAD_CONSTRUCTIONS = [
    ({"vectors": [1, 2, 3]}, ValueError, "(3,)"),
    ({"vectors": np.ones((2, 2, 2))}, ValueError, "(2, 2, 2)"),
    ({"vectors": None}, TypeError, "vectors, item_ids or both"),
    ({"vectors": []}, ValueError, "shape"),
    ({"vectors": scipy.sparse.csr_array(EYE)}, ValueError, "dense"),
    ({"vectors": [[1, 2], [3]]}, ValueError, "one length"),
    ({"vectors": [["a", "b"]]}, ValueError, "numbers"),
    ({"vectors": EYE * 1j}, ValueError, "complex"),
    ({"vectors": np.ones((3, 0))}, ValueError, "not (3, 0)"),
    ({"vectors": np.ones((3, 8193))}, ValueError, "8192"),
    ({"vectors": [[1, 2], [1, None]]}, ValueError, "row 1"),
    ({"vectors": [[1, 2], [1, np.inf]]}, ValueError, "row 1"),
    ({"vectors": [[1, 2], [0, 0]]}, ValueError, "row 1"),
    ({"item_ids": [1, 2]}, ValueError, "2 item ids for 3"),
    ({"item_ids": [7, 8, 7]}, ValueError, "duplicate item id 7"),
    ({"item_ids": ["a", "b", "a"]}, ValueError, "'a'"),
    ({"item_ids": [0, -1, 1]}, ValueError, "-1"),
    ({"item_ids": [0, 1, 2**63]}, ValueError, str(2**63)),
    ({"item_ids": np.array([0, 1, 2**64 - 1], np.uint64)}, ValueError, str(2**64 - 1)),
    ({"item_ids": ["a", "b", "x" * 1025]}, ValueError, "1024"),
    ({"item_ids": ["a", "b", "\ud800"]}, ValueError, "surrogate"),
    ({"item_ids": [0, 1, 2.5]}, TypeError, "2.5"),
    ({"item_ids": [0, 2, True]}, TypeError, "True"),
    ({"item_ids": [0, 1, None]}, TypeError, "None"),
    ({"item_ids": [b"a", b"b", b"c"]}, TypeError, "b'a'"),
    ({"item_ids": "abc"}, TypeError, "'abc'"),
    ({"item_ids": {1, 2, 3}}, TypeError, "order"),
    ({"slate_size": 0}, ValueError, "slate_size"),
    ({"slate_size": 10**9}, ValueError, "1000000"),
    ({"slate_size": 2.5}, TypeError, "2.5"),
    ({"repeat": "always"}, ValueError, "'always'"),
    ({"seed": "7"}, TypeError, "'7'"),
    ({"tags": ["a"]}, ValueError, "1 tags for 3"),
    ({"tags": []}, ValueError, "tags"),
    ({"tags": "abc"}, TypeError, "'abc'"),
    ({"tags": ["a", "b", [7]]}, TypeError, "7"),
    ({"tags": ["a", "b", list(map(str, range(257)))]}, ValueError, "row 2"),
    ({"times": [1, 2]}, ValueError, "2 times for 3"),
    ({"times": 5}, ValueError, "each item"),
    ({"times": [1, np.inf, 3]}, ValueError, "row 1"),
    ({"times": [None, "yesterday", 3]}, ValueError, "'yesterday'"),
]


@pytest.mark.parametrize(("arguments", "error", "words"), BAD_CONSTRUCTIONS)
def test_a_bad_construction_names_its_cause(arguments, error, words):
    with pytest.raises(error, match=re.escape(words)):
        Recommender(**{"vectors": EYE} | arguments)


BAD_CALLS = [
    (lambda rec: rec.add_user("u"), ValueError, "'u'"),
    (lambda rec: rec.add_user("new", [1, 99]), ValueError, "99"),
    (lambda rec: rec.add_user("new", ["1"]), ValueError, "'1'"),
    (lambda rec: rec.add_user("new", 1), TypeError, "history"),
    (lambda rec: rec.add_user(None), TypeError, "None"),
    (lambda rec: rec.add_user(1.5), TypeError, "1.5"),
    (lambda rec: rec.remove_user("new"), ValueError, "'new'"),
    (lambda rec: rec.user_vector("new"), ValueError, "'new'"),
    (lambda rec: rec.start_session(["u"]), TypeError, "['u']"),
    (lambda rec: rec.score("u", [1, 99]), ValueError, "99"),
    (lambda rec: rec.score("u", 1), TypeError, "items"),
    (lambda rec: rec.recommend(), TypeError, "user"),
    (lambda rec: rec.recommend(["u"]), TypeError, "['u']"),
    (lambda rec: rec.recommend("x" * 1025), ValueError, "1024"),
    (lambda rec: rec.recommend("u", k=-1), ValueError, "-1"),
    (lambda rec: rec.recommend("u", k=2.5), TypeError, "2.5"),
    (lambda rec: rec.recommend("u", k=True), TypeError, "True"),
    (lambda rec: rec.recommend("u", k=10**12), ValueError, "1000000"),
    (lambda rec: rec.recommend("u", 2, k=2), TypeError, "'k'"),
    (lambda rec: rec.recommend("u", top=2), TypeError, "'top'"),
    (lambda rec: rec.recommend("u", exclude="a"), TypeError, "exclude"),
    (lambda rec: rec.recommend("u", exclude=np.ones(3, bool)), TypeError, "True"),
    (lambda rec: rec.recommend("u", tags=[3]), TypeError, "tag"),
    (lambda rec: rec.recommend("u", max_age=-1), ValueError, "-1"),
    (lambda rec: rec.recommend("u", max_age=np.nan), ValueError, "NaN"),
    (lambda rec: rec.recommend("u", max_age="1d"), TypeError, "'1d'"),
    (lambda rec: rec.recommend("u", max_age=1, now="today"), ValueError, "'today'"),
    (lambda rec: rec.recommend("u", max_per_tag=0), ValueError, "max_per_tag"),
    (lambda rec: rec.update("new", [1, 2], 0), ValueError, "item 0 is not in the slate"),
    (lambda rec: rec.update("u", [], 1), ValueError, "item 1 is not in the slate"),
    (lambda rec: rec.update("u", [1, 99], 1), ValueError, "99"),
    (lambda rec: rec.update("u", [1, 2, 1], 2), ValueError, "duplicate item id 1"),
    (lambda rec: rec.update("u", [*range(12), 4], 2), ValueError, "duplicate item id 4"),
    (lambda rec: rec.update("u", [0, 1], True), TypeError, "True"),
    (lambda rec: rec.update("u", [1, 2], [[1]]), TypeError, "[1]"),
    (lambda rec: rec.update("u", None, 1), TypeError, "slate"),
    (lambda rec: rec.update("u", np.array([[1, 2]]), 1), TypeError, "array"),
    (lambda rec: rec.recommend_many("u"), TypeError, "users"),
    (lambda rec: rec.recommend_many(["u", None]), TypeError, "None"),
    (lambda rec: rec.recommend_many(["u"], threads=0), ValueError, "threads"),
    (lambda rec: rec.recommend_many(["u"] * 1000, k=10**6), ValueError, "at most"),
    (lambda rec: rec.update_many(["new", "u"], [[1], [2]], [1, 1]), ValueError, "row 1"),
    (lambda rec: rec.update_many(["new", "u"], [[1]], [1, 1]), ValueError, "2 users, 1 slates"),
    (lambda rec: rec.update_many(["new", "u"], [1, 2], [1, 2]), TypeError, "slate"),
    (lambda rec: rec.add_items([50, 51], [[1, 2, 3, 4], [1, np.nan, 0, 0]]), ValueError, "row 1"),
    (lambda rec: rec.add_items([0, 51], [[1, 2, 3, 4], [1, -np.inf, 0, 0]]), ValueError, "row 1"),
    (lambda rec: rec.add_items([50, 51], [[1, 2, 3, 4], [0, 0, 0, 0]]), ValueError, "row 1"),
    (lambda rec: rec.add_items([50, 50], WHOLE[:2]), ValueError, "50"),
    (lambda rec: rec.add_items([50, -1], WHOLE[:2]), ValueError, "-1"),
    (lambda rec: rec.add_items([50], WHOLE[:2]), ValueError, "1 item ids for 2"),
    (lambda rec: rec.add_items([50], WHOLE[0]), ValueError, "(4,)"),
    (lambda rec: rec.add_items([50], [[1, 2]]), ValueError, "2 dimensions"),
    (lambda rec: rec.add_items([50, 51], WHOLE[:2], times=[1, np.inf]), ValueError, "row 1"),
    (lambda rec: rec.remove_items([1, 99]), ValueError, "99"),
    (lambda rec: rec.remove_items(1), TypeError, "ids"),
    (lambda rec: setattr(rec, "exploration", -0.5), ValueError, "-0.5"),
    (lambda rec: setattr(rec, "exploration", np.nan), ValueError, "nan"),
    (lambda rec: setattr(rec, "exploration", "high"), TypeError, "'high'"),
    (lambda rec: setattr(rec, "effort", 0), ValueError, "effort"),
    (lambda rec: setattr(rec, "effort", np.inf), ValueError, "inf"),
]


@pytest.mark.parametrize(("call", "error", "words"), BAD_CALLS)
def test_a_bad_call_names_its_cause_and_changes_nothing(call, error, words):
    rec = Recommender(WHOLE)
    rec.add_user("u", [0])
    before = state(rec)
    with pytest.raises(error, match=re.escape(words)):
        call(rec)
    assert state(rec) == before


def test_a_bad_thread_count_in_the_environment_is_named():
    result = python("import pyrec; pyrec.Recommender([[1]]).recommend_many([0])", PYREC_THREADS="many")
    assert "ValueError: PYREC_THREADS is 'many'" in result.stderr
