"""k-means by scikit-learn, for vectors that are compared by cosine."""

import warnings
from typing import Any

from threadpoolctl import threadpool_limits

from pyrec.base.extras import require
from pyrec.base.vectors import Floats, unit_rows


def k_means(points: Floats, count: int, extra: str, **options: Any) -> Floats:
    """The centres as unit rows, some of which may be equal. `extra` is the one to install if the library is missing."""
    model = require("sklearn.cluster", extra).KMeans(count, **options)
    # With more threads, the order of the sums varies and a seed would not repeat.
    with threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        return unit_rows(model.fit(points).cluster_centers_)
