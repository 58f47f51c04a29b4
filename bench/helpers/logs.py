"""Catalogues and click logs for the benchmarks of ranking."""

from pathlib import Path

import numpy as np

from pyrec.tables import read_articles, read_log
from pyrec.text.embedding import cached_vectors

TOPICS = 12

Log = tuple[np.ndarray, np.ndarray, np.ndarray]  # the items' vectors; each click's user and item, oldest first


def read_movielens(folder: Path) -> Log:
    """Every rating counts as a click. A film's text is its title and genres."""
    movies = read_articles(folder / "movies.csv.gz")
    events = read_log(folder / "ratings.csv.gz", movies.ids).events
    rows: dict[object, int] = {movie: row for row, movie in enumerate(movies.ids)}
    users = np.unique([event.user for event in events], return_inverse=True)[1]
    return cached_vectors(movies.texts), users, np.array([rows[event.item] for event in events])


def generated_catalogue(n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """Vectors around topics and their subtopics, and each one's topic."""
    rng = np.random.default_rng(0)
    subtopics = rng.integers(8 * TOPICS, size=n_items)
    topics = subtopics % TOPICS
    parts = rng.normal(size=(TOPICS, 128))[topics] + rng.normal(size=(8 * TOPICS, 128))[subtopics]
    return (parts + 3 * rng.normal(size=parts.shape)).astype(np.float32), topics


def generated_log(n_items: int, n_users: int, clicks_each: int) -> Log:
    """Simulated users who favour two topics each, and the items that everyone likes."""
    rng = np.random.default_rng(1)
    vectors, topics = generated_catalogue(n_items)
    appeal = rng.normal(size=n_items)
    utilities = (appeal + 3 * np.isin(topics, rng.choice(TOPICS, 2)) for _ in range(n_users))
    items = np.concatenate([np.argsort(own + rng.gumbel(size=n_items))[-clicks_each:] for own in utilities])
    order = rng.permutation(len(items))
    return vectors, order // clicks_each, items[order]
