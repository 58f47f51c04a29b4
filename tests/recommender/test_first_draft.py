"""The links are read from hnswlib's pickled state, whose layout it does not document."""

import numpy as np

from pyrec.core.hnsw import bottom_layer
from tests.recommender.support import TOPICS, clustered


def test_links_lead_to_other_items_of_the_same_topic():
    links = bottom_layer(clustered(500))
    rows, places = np.nonzero(links < 500)
    targets = links[rows, places]
    assert set(rows) == set(range(500))
    assert (targets != rows).all()
    assert np.mean(targets % TOPICS == rows % TOPICS) > 0.5  # by chance, 0.1
