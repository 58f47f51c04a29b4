"""A model file from a table of articles."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pyrec.base.files import check_outputs
from pyrec.recommender import Recommender
from pyrec.tables.catalogue import Catalogue, CatalogueSource, load_catalogue, record_catalogue, rounding_warning
from pyrec.text.stand_ins import stand_in

__all__: list[str] = []


def build_file(
    source: CatalogueSource,
    model: Path,
    *,
    slate_size: int,
    repeat: Literal["never", "learn"],
    seed: int,
    hide_copies: bool,
    announce: Callable[[str], None],
) -> Recommender:
    check_outputs([model], source.files)

    items = load_catalogue(source, find_labels=True)
    for note in filter(None, [*items.notes, rounding_warning(items.ids)]):
        announce(note)
    recommender = Recommender(
        _vectors(items),
        items.ids,
        slate_size,
        repeat,
        seed,
        tags=items.tags,
        times=items.times,
        hide_copies=hide_copies and "verbatim",
    )
    record_catalogue(recommender, source, items)
    recommender.save(model)
    return recommender


def _vectors(items: Catalogue) -> NDArray[np.float32]:
    """Articles with no text would all have one vector, and so be copies of each other."""
    vectors = items.vectors()
    for row, text in enumerate(items.texts or ()):
        if not text.strip():
            vectors[row] = stand_in(repr(items.ids[row]), vectors.shape[1])
    return vectors
