"""Run as a script, with a file of real vectors, this prints the comparison in docs/simulator.md."""

import sys

import hnswlib
import numpy as np
import pytest

from pyrec.sim import generate_catalogue


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def read_real(path):
    return unit(np.load(path)["vectors"].astype(np.float32))


def measure(vectors, size, n_queries):
    drawn = vectors[np.random.default_rng(0).choice(len(vectors), size + n_queries, replace=False)]
    items, queries = drawn[:size], drawn[size:]
    cosines = -np.sort(-queries @ items.T, axis=1)
    variances = np.linalg.eigvalsh(np.cov(items.T))[::-1]
    figures = {f"cosine of neighbour {rank}": cosines[:, rank - 1].mean() for rank in (1, 10, 100, 1000)}
    figures["cosine of any pair"] = cosines.mean()
    figures |= {f"variance in {count} axes": variances[:count].sum() / variances.sum() for count in (8, 32, 128)}

    index = hnswlib.Index("ip", items.shape[1])
    index.init_index(size, M=16, ef_construction=100)
    index.add_items(items, num_threads=1)
    blends = unit(queries + np.roll(queries, 1, axis=0) + np.roll(queries, 2, axis=0))
    for kind, probes in (("an article", queries), ("a mean of three", blends)):
        best = np.argpartition(-probes @ items.T, 5, axis=1)[:, :5]
        for ef in (16, 32, 64):
            index.set_ef(ef)
            found = index.knn_query(probes, 5, num_threads=1)[0]
            figures[f"recall for {kind}, ef {ef}"] = (found[:, :, None] == best[:, None, :]).any(axis=2).mean()
    return figures


def test_resembles_real_news(shared):
    real = measure(read_real(shared / "data" / "news_vectors.npz"), 4000, 300)
    generated = measure(generate_catalogue(40_000), 4000, 300)
    assert generated == pytest.approx(real, abs=0.07)


def test_rows_are_distinct_unit_vectors_that_follow_the_seed():
    vectors = generate_catalogue(997, 13, seed=3)
    assert vectors.shape == (997, 13)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert len(np.unique(vectors, axis=0)) == 997
    np.testing.assert_array_equal(vectors, generate_catalogue(997, 13, seed=3))
    assert not np.allclose(vectors, generate_catalogue(997, 13, seed=4))


def test_refuses_an_empty_catalogue():
    with pytest.raises(ValueError, match="got 0"):
        generate_catalogue(0)


if __name__ == "__main__":
    columns = [measure(vectors, 30_000, 1000) for vectors in (read_real(sys.argv[1]), generate_catalogue())]
    print("| Figure | Real | Generated |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name.capitalize()} | {columns[0][name]:.2f} | {columns[1][name]:.2f} |")
