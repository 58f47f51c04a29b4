"""A model file from a table of articles."""

from pathlib import Path
from typing import Literal

from pyrec.base.files import check_outputs
from pyrec.recommender import Recommender
from pyrec.serve.layout import state_folder
from pyrec.tables.catalogue import CatalogueSource, load_catalogue

__all__: list[str] = []


def build_file(
    source: CatalogueSource, model: Path, *, slate_size: int, repeat: Literal["never", "learn"], seed: int
) -> Recommender:
    check_outputs([model], source.files)
    if (served := state_folder(model.resolve())).exists():
        raise ValueError(f"{model} has been served, and holds its users; name another file, or first delete {served}")

    items = load_catalogue(source)
    recommender = Recommender(items.vectors(), items.ids, slate_size, repeat, seed, tags=items.tags, times=items.times)
    recommender.save(model)
    return recommender
