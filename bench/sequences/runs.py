"""What is measured on one set. Every method ranks the whole catalogue."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from bench.helpers import terms
from bench.helpers.command import progress
from bench.helpers.measure import Record
from bench.sequences.sets import Split
from pyrec import Recommender

POPULAR, PYREC = "Most popular", "pyrec"
_REFIT = "refit"
# These sets have no times, tags or slates.
_IDLE = ("use_freshness", "use_tag", "learn_position")
ABLATIONS = {name: title for name, title in terms.ABLATIONS.items() if name not in _IDLE} | {_REFIT: "no refit"}


def set_figures(split: Split, ablations: Iterable[str]) -> dict[str, Record]:
    """By method."""
    figures = {POPULAR: quality(split, _popular_slates(split)), PYREC: _pyrec(split)}
    return figures | {f"... with {ABLATIONS[name]}": _pyrec(split, name) for name in ablations}


def quality(split: Split, slates: Iterable[list[int]]) -> Record:
    """`slates` has one for each question."""
    answers = (question.answer for question in split.questions)
    ranks = np.array(
        [slate.index(answer) + 1 for answer, slate in zip(answers, slates, strict=True) if answer in slate], float
    )
    sums = {"hit_rate": len(ranks), "ndcg": np.sum(1 / np.log2(ranks + 1)), "mrr": np.sum(1 / ranks)}
    return {name: float(total) / len(split.questions) for name, total in sums.items()}


def _popular_slates(split: Split) -> Iterator[list[int]]:
    leaders = [item for item, _ in Counter(chain(*split.training.values())).most_common()]
    for user, given, _ in split.questions:
        read = () if split.has_sessions else {*split.training[user], *given}
        yield list(islice((item for item in leaders if item not in read), split.k))


def _pyrec(split: Split, without: str | None = None) -> Record:
    progress(split.name + (f" with {ABLATIONS[without]}" if without else ""))
    start = time.process_time()
    recommender = Recommender(item_ids=split.items, repeat="learn" if split.has_sessions else "never")
    recommender.exploration = 0
    if without and without != _REFIT:
        terms.switch_off(without, recommender)
    for user, items in split.training.items():
        for item in items:
            recommender.click(user, item)
    if without != _REFIT:
        recommender.refit()
    trained = time.process_time()
    figures = quality(split, _pyrec_slates(split, recommender))
    return figures | {"training_seconds": trained - start, "testing_seconds": time.process_time() - trained}


def _pyrec_slates(split: Split, recommender: Recommender) -> Iterator[list]:
    tell = recommender.add_user if split.has_sessions else recommender.add_history
    for user, given, _ in split.questions:
        tell(user, given)
        yield recommender.recommend(user, split.k)
