"""Find a catalogue's subjects, and name each by its words."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pyrec.base.clusters import k_means
from pyrec.base.vectors import unit_rows
from pyrec.graph.arrays import Floats, Integers, softmax
from pyrec.label.prototypes import Space

_SAMPLE = 10_000  # articles that place the centres, or 50 for each if that is more
_STARTS = 8
_ROUNDS = 30
_ROUNDING_ERROR = 1e-5
_LEAST_FIT = 0.3  # of a subject's median
_NAMING_ARTICLES = 2000  # of each subject
_NAME_WORDS = 3
_MARKUP = re.compile(r"<[^<>]*>|&?#?\b\w{1,8};|https?://\S+")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "about after against all also and are been before but can could for from had has have her him his how into its "
        "may more new not now off one our out over said says she than that the their them there they this two was "
        "were what when which who why will with would you your monday tuesday wednesday thursday friday saturday "
        "sunday yesterday today",
    )
)


def find_subjects(space: Space, count: int, seed: int, *, other: bool = False) -> Floats:
    """Each article's chances, the largest subject first. With `other`, the last are of fitting none.

    There are fewer than `count` subjects if the articles are not that varied.
    """
    random = np.random.default_rng(seed)
    mean = space.vectors.mean(axis=0)
    centred = space.points - space.points.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred[np.linalg.norm(centred, axis=1) < _ROUNDING_ERROR] = 0  # or copies of one article would fall apart
    points = unit_rows(centred)
    sample = points[random.permutation(len(points))[: max(_SAMPLE, 50 * count)]]
    centres = _centres(sample, count, random)
    sizes = np.bincount((points @ centres.T).argmax(axis=1))
    centres = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    chances = softmax(10 * points @ centres.T)
    if not other:
        return chances

    # By its own vector, since blending makes a stray article look like its neighbours.
    nearest = chances.argmax(axis=1)
    misfit = np.zeros(len(points), np.float32)
    for subject in np.unique(nearest):
        fits = unit_rows(space.vectors[nearest == subject] - mean) @ centres[subject]
        if (least := _LEAST_FIT * np.median(fits)) > 0:
            misfit[nearest == subject] = np.where(fits < least, np.minimum(1 - fits / (2 * least), 1), 0)
    return np.column_stack([chances * (1 - misfit[:, None]), misfit])


def _centres(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """The centres as unit rows, since articles go to the nearest by cosine."""
    starts, seed = _STARTS if count <= 100 else 1, int(random.integers(2**31))
    return k_means(points, count, "graph", n_init=starts, max_iter=_ROUNDS, random_state=seed)


def subject_names(texts: Sequence[str], subjects: Integers, count: int) -> list[str]:
    """The words that are common in a subject and rare outside it, or else its number. No two names are the same."""
    shares = []
    for subject in range(count):
        rows = np.flatnonzero(subjects == subject)
        rows = rows[:: 1 + len(rows) // _NAMING_ARTICLES]
        found = Counter(word for row in rows.tolist() for word in _words(texts[row]))
        shares.append({word: times / len(rows) for word, times in found.items()})
    totals: Counter[str] = Counter()
    for own in shares:
        totals.update(own)

    names: list[str] = []
    for own in shares:
        elsewhere = {word: (totals[word] - share) / max(count - 1, 1) for word, share in own.items()}
        merits = {word: share * math.log((share + 0.002) / (elsewhere[word] + 0.002)) for word, share in own.items()}
        words: list[str] = []
        for word in sorted(merits, key=lambda word: (-merits[word], word))[:20]:
            if merits[word] > 0 and not any(word.startswith(taken) or taken.startswith(word) for taken in words):
                words.append(word)
        name = " / ".join(words[:_NAME_WORDS])
        names.append(name if name and name not in (*names, "other") else f"{name or 'subject'} {len(names) + 1}")
    return names


def _words(text: str) -> set[str]:
    # Not \w, which would cut a word at each vowel sign of an Indian script.
    plain = _MARKUP.sub(" ", text[:1000]).lower()
    spaced = "".join(letter if unicodedata.category(letter)[0] in "LM" else " " for letter in plain)
    return {word for word in spaced.split() if 3 - (not word.isascii()) <= len(word) <= 30} - _STOP_WORDS
