"""How varied and how novel a slate is."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.gym.checks import Category, as_categories, as_items, as_popularity

__all__ = ["category_entropy", "expected_popularity_complement"]


def category_entropy(slate: ArrayLike, item_category: Sequence[Category]) -> float:
    """-sum p log p over the slate's shares of categories. The log's base is the catalogue's number of categories.

    >>> category_entropy([0, 1], ["news", "sport", "arts", "money"])
    0.5
    """
    categories = as_categories(item_category)
    return entropy_of([categories[item] for item in as_items(slate, len(categories))], len(set(categories)))


def expected_popularity_complement(slate: ArrayLike, item_popularity: ArrayLike) -> float:
    """EPC: the slate's mean of 1 - popularity / max popularity, weighted by 1 / log2(rank + 1).

    >>> expected_popularity_complement([1], [8, 2])
    0.75
    """
    popularity = as_popularity(item_popularity)
    return float(epc_of(popularity[as_items(slate, len(popularity))], popularity.max()))


def entropy_of(slate_categories: Sequence[object], n_categories: int) -> float:
    if n_categories == 1:
        return 0.0
    shares = [count / len(slate_categories) for count in Counter(slate_categories).values()]
    return sum(share * math.log(1 / share) for share in shares) / math.log(n_categories)


def epc_of(slate_popularity: NDArray[np.float64], max_popularity: float) -> NDArray[np.float64]:
    """Along the last axis. Where no item has any popularity, all are wholly novel."""
    weights = 1 / np.log2(np.arange(slate_popularity.shape[-1]) + 2)
    return (1 - slate_popularity / (max_popularity or 1)) @ weights / weights.sum()
