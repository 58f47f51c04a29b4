"""Generated article vectors that are about as hard to search as sentence embeddings of real news."""

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import unit_rows

CONTEST_ITEMS = 209_527
_BLOCK_ROWS = 8192

# An article is a sum of shared themes and a part of its own. The figures are fitted to the neighbour cosines, spectrum
# and graph-search recall of real news vectors; docs/simulator.md has the comparison.
_SECTIONS, _TOPICS, _NAMES = 40, 900, 4000
_ARTICLES_PER_STORY = 6
_MEAN_SHARES = {"section": 0.10, "topic": 0.23, "story": 0.18, "name": 0.20, "other name": 0.09, "own": 0.20}
_SHARE_CONCENTRATION = 8.0
_COMMON_SHARE = 0.062


def generate_catalogue(n_items: int = CONTEST_ITEMS, dim: int = 384, seed: int = 0) -> NDArray[np.float32]:
    """Return `n_items` unit rows. Articles cluster in stories, topics and sections, and names cut across them."""
    if n_items < 1 or dim < 2:
        raise ValueError(f"a catalogue needs at least 1 item and 2 dimensions, got {n_items} and {dim}")
    rng = np.random.default_rng(seed)
    n_stories = -(-n_items // _ARTICLES_PER_STORY)
    story = _draw_unevenly(n_stories, n_items, 0.5, rng)
    topic = _draw_unevenly(_TOPICS, n_stories, 0.7, rng)[story]
    section = _draw_unevenly(_SECTIONS, _TOPICS, 0.7, rng)[topic]
    names = rng.standard_normal((_NAMES, dim), np.float32)
    themes = [
        (rng.standard_normal((_SECTIONS, dim), np.float32), section),
        (rng.standard_normal((_TOPICS, dim), np.float32), topic),
        (rng.standard_normal((n_stories, dim), np.float32), story),
        (names, _draw_unevenly(_NAMES, n_items, 0.7, rng)),
        (names, _draw_unevenly(_NAMES, n_items, 0.7, rng)),
    ]
    shares = rng.dirichlet(_SHARE_CONCENTRATION * np.array(list(_MEAN_SHARES.values())), n_items)
    weights = np.sqrt(shares * (1 - _COMMON_SHARE)).astype(np.float32)
    axes = _principal_axes(dim, rng)
    common = np.sqrt(_COMMON_SHARE / dim) * rng.standard_normal(dim)

    vectors = np.empty((n_items, dim), np.float32)
    for start in range(0, n_items, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        mixture = weights[rows, -1:] * rng.standard_normal(vectors[rows].shape, np.float32)
        for column, (directions, chosen) in enumerate(themes):
            mixture += weights[rows, column, None] * directions[chosen[rows]]
        block = mixture @ axes + common.astype(np.float32)
        vectors[rows] = unit_rows(block)
    return vectors


def _draw_unevenly(n_kinds: int, size: int, exponent: float, rng: np.random.Generator) -> NDArray[np.int64]:
    """Draw from a power law: a few kinds are common and most are rare."""
    chance = np.arange(2.0, n_kinds + 2) ** -exponent
    return rng.choice(n_kinds, size, p=chance / chance.sum())


def _principal_axes(dim: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Orthogonal rows whose squared lengths decay and sum to 1, turned so that no coordinate stands out."""
    rank = np.arange(dim)
    variance = (rank + 3.0) ** -0.55 * (1 - rank / dim) ** 1.2
    rotation, triangle = np.linalg.qr(rng.standard_normal((dim, dim)))
    rotation *= np.sign(np.diag(triangle))  # LAPACK builds may differ in these signs
    return (np.sqrt(variance / variance.sum())[:, None] * rotation).astype(np.float32)
