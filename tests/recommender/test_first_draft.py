"""The links are read from hnswlib's pickled state, whose layout it does not document."""

import sys

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.core import hnswlib_build
from pyrec.core.hnsw import bottom_layer
from tests.recommender.support import TOPICS, clustered, recall


def test_links_lead_to_other_items_of_the_same_topic():
    links = bottom_layer(clustered(500))
    rows, places = np.nonzero(links < 500)
    targets = links[rows, places]
    assert set(rows) == set(range(500))
    assert (targets != rows).all()
    assert np.mean(targets % TOPICS == rows % TOPICS) > 0.5  # by chance, 0.1


@pytest.fixture
def install(tmp_path, monkeypatch):
    """An hnswlib that has a function's name and cannot be imported, on a CPU with AVX2 and no AVX-512."""
    monkeypatch.setattr(hnswlib_build, "__cpu_features__", {"AVX2": True, "FMA3": True, "AVX512F": False})
    monkeypatch.delitem(sys.modules, "hnswlib", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    hnswlib_build.missing_features.cache_clear()
    yield lambda name: (tmp_path / "hnswlib.py").write_text(f"raise SystemError('{name}')")
    hnswlib_build.missing_features.cache_clear()


@pytest.mark.parametrize("name", ["L2SqrSIMD16ExtSSE", "L2SqrSIMD16ExtAVX"])
def test_a_build_that_the_cpu_can_run_is_used(install, name):
    install(name)
    with pytest.raises(SystemError, match=name):
        bottom_layer(clustered(5))


@pytest.mark.parametrize("n", [1, 2, 15, 3000])
def test_a_build_for_a_newer_cpu_is_done_without(install, n):
    install("L2SqrSIMD16ExtAVX512")
    vectors = clustered(n)
    with pytest.warns(UserWarning, match="lacks AVX512F.*HNSWLIB_NO_NATIVE"):
        links, rec = bottom_layer(vectors), Recommender(vectors)
    likeness = vectors @ vectors.T - 9 * np.eye(n)
    assert all(len({row, *own[own < n]}) == 1 + (own < n).sum() for row, own in enumerate(links))
    assert n == 1 or (links == likeness.argmax(axis=1)[:, None]).any(axis=1).mean() > 0.9
    assert n < 100 or recall(rec, range(10)) > 0.9
