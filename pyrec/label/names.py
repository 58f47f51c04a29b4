"""Label articles from the names of categories alone."""

from collections.abc import Sequence

from pyrec.base.files import File
from pyrec.base.vectors import unit_rows
from pyrec.graph.arrays import Floats
from pyrec.graph.io.categories import class_key
from pyrec.graph.problem import MAX_CLASSES
from pyrec.tables.schemas.labels import MAX_TAG_BYTES
from pyrec.tables.table import shown
from pyrec.text import embedding

OTHER = "other"
_PHRASES = ("{}", "{} news", "An article about {}.")
_NO_SUBJECT = ("general", "various things", "topic")


def checked_names(names: Sequence[str], other: bool) -> tuple[list[str], str | None]:
    """The names of subjects, and the name of the rest if it is listed or `other` asks for it."""
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        if class_key(name) in spellings:
            raise ValueError(f"--categories names {shown.repr(name)} twice")
        if "|" in name or len(name.encode(errors="replace")) > MAX_TAG_BYTES:
            raise ValueError(
                f"--categories: {shown.repr(name)} is no tag, which has no | and {MAX_TAG_BYTES:,} bytes at most"
            )
        spellings[class_key(name)] = name
    rest = spellings.pop(OTHER, OTHER if other else None)
    if not 2 <= len(spellings) + bool(rest) <= MAX_CLASSES:
        raise ValueError(f"--categories needs 2 to {MAX_CLASSES:,} names with commas between them, or one and --other")
    return list(spellings.values()), rest


def name_vectors(names: Sequence[str], model_dir: File | None = None) -> tuple[Floats, Floats]:
    """A unit row for each name, and the vector of no subject in particular."""
    texts = [phrase.format(name.replace("_", " ")) for name in (*names, *_NO_SUBJECT) for phrase in _PHRASES]
    vectors = embedding.cached_vectors(texts, model_dir=model_dir, progress=False)
    means = vectors.reshape(-1, len(_PHRASES), vectors.shape[1]).mean(axis=1)
    return unit_rows(means[: len(names)]), unit_rows(means[len(names) :].mean(axis=0, keepdims=True))[0]
