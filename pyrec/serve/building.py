"""A model file from a table of articles."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pyrec.base.files import check_outputs
from pyrec.recommender import Recommender
from pyrec.serve.layout import state_folder
from pyrec.tables.catalogue import CatalogueSource, load_catalogue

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
    if (served := state_folder(model.resolve())).exists():
        raise ValueError(f"{model} has been served, and holds its users; name another file, or first delete {served}")

    items = load_catalogue(source, find_labels=True)
    for note in items.notes:
        announce(note)
    recommender = Recommender(
        items.vectors(),
        items.ids,
        slate_size,
        repeat,
        seed,
        tags=items.tags,
        times=items.times,
        hide_copies=hide_copies,
    )
    recommender._set_fingerprints(items.ids, items.fingerprints())
    recommender.metadata.update(source.encoder_note())
    recommender.save(model)
    return recommender
