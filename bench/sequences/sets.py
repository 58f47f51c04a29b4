"""Sets of sequences, split as the papers split them, and made-up stand-ins."""

from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

Rows = list[list[int]]

_USERS_K, _SESSIONS_K = 10, 20


class Question(NamedTuple):
    """`given` is input that nothing shared may learn from."""

    user: int
    given: list[int]
    answer: int


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    training: dict[int, list[int]]  # by user, in the order in which they are played
    questions: list[Question]
    has_sessions: bool  # a question is then a new visitor's, and its answer may be a repeat

    @property
    def k(self) -> int:
        return _SESSIONS_K if self.has_sessions else _USERS_K

    @property
    def items(self) -> list[int]:
        asked = ([*question.given, question.answer] for question in self.questions)
        return sorted(set(chain(*self.training.values(), *asked)))


def split_users(name: str, sequences: Rows) -> Split:
    """Leave one out: the last item is the answer, and the one before it, which papers validate on, is only given."""
    if not sequences or min(map(len, sequences)) < 3:
        raise ValueError(f"{name} needs users, each with three items or more")
    # A file's order of users is no order in time.
    order = np.random.default_rng(0).permutation(len(sequences)).tolist()
    questions = [Question(user, items[-2:-1], items[-1]) for user, items in enumerate(sequences)]
    return Split(name, {user: sequences[user][:-2] for user in order}, questions, has_sessions=False)


def split_sessions(name: str, sessions: Rows, tests: Rows) -> Split:
    """Tests are prefixes of each other, so the short ones come first: none is asked after its answer was given."""
    if not tests or min(map(len, tests)) < 2:
        raise ValueError(f"{name} needs tests, each with two items or more")
    numbered = enumerate(sorted(tests, key=len), len(sessions))
    questions = [Question(user, items[:-1], items[-1]) for user, items in numbered]
    return Split(name, dict(enumerate(sessions)), questions, has_sessions=True)


def find_files(paths: list[Path]) -> list[Path]:
    """A folder stands for its .npz files."""
    files: list[Path] = []
    for path in paths:
        if not (found := sorted(path.glob("*.npz")) if path.is_dir() else [path]):
            raise ValueError(f"{path} has no .npz file")
        files += found
    return files


def read_split(path: Path) -> Split:
    if path.suffix != ".npz":
        raise ValueError(f"{path} is neither a folder nor a .npz file")
    with np.load(path) as file:

        def rows(name: str) -> Rows:
            if missing := [each for each in (name, f"{name}_lengths") if each not in file]:
                raise ValueError(f"{path} has no array {missing[0]!r}")
            items, edges = file[name].tolist(), [0, *np.cumsum(file[f"{name}_lengths"], dtype=np.int64).tolist()]
            if edges[-1] != len(items):
                raise ValueError(f"{path} has {len(items):,} items in {name!r}, and lengths that sum to {edges[-1]:,}")
            return [items[start:end] for start, end in pairwise(edges)]

        if "tests" in file:
            return split_sessions(path.stem, rows("sequences"), rows("tests"))
        return split_users(path.stem, rows("sequences"))


def made_up_splits(n_users: int, n_items: int = 500) -> list[Split]:
    """Each item has a few usual successors, and now and then a reader jumps to a popular item."""
    rng = np.random.default_rng(0)
    successors = rng.integers(n_items, size=(n_items, 4))

    def walk() -> list[int]:
        items = [int(rng.integers(n_items))]
        for _ in range(rng.integers(4, 12)):
            follows = rng.random() < 0.7
            items.append(int(successors[items[-1], rng.integers(4)] if follows else n_items * rng.random() ** 2))
        return items

    users = [items for _ in range(n_users) if len(items := list(dict.fromkeys(walk()))) >= 3]
    tests = [items[:end] for items in (walk() for _ in range(n_users // 10)) for end in range(2, len(items) + 1)]
    sessions = [walk() for _ in range(n_users)]
    return [split_users("made-up users", users), split_sessions("made-up sessions", sessions, tests)]
