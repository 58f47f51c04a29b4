"""The public class. ``recommend``, ``update`` and their batch forms are the extension's own methods."""

import json
import numbers
import os
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sized
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import _pyrec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyrec.base.cores import blas_within_quota, cpu_quota
from pyrec.base.files import replacing
from pyrec.base.ids import Id
from pyrec.base.served import NOTE, check_not_served
from pyrec.core.arguments import as_query, as_seed, as_tags, as_times, as_vectors, index_ids
from pyrec.core.hnsw import bottom_layer
from pyrec.core.hosting import Hosting
from pyrec.core.user_export import exported
from pyrec.fit import RefitReport, refit

__all__ = ["Recommender"]

Time = float | str | datetime | np.datetime64
Context = Mapping[str, str | None]
ItemTags = Iterable[str | Iterable[str] | None]
HiddenCopies = bool | Literal["verbatim"]
_HIDDEN_COPIES: tuple[HiddenCopies, ...] = (False, "verbatim", True)  # in the order of the engine's rules

if _quota := cpu_quota():
    _pyrec.limit_cores(_quota)


class Recommender(_pyrec.Engine):
    """Serves slates from a catalogue of vectors and learns from each response.

    >>> rec = Recommender([[1, 0], [9, 1], [0, 1], [-1, 0]], item_ids=["a", "b", "c", "d"], slate_size=2)
    >>> rec.add_user("ann", history=["a"])
    >>> slate = rec.recommend("ann")
    >>> slate
    ['b', 'c']
    >>> rec.update("ann", slate, "b")
    >>> rec.recommend("ann")
    ['c', 'd']

    Ids are 64-bit integers or strings; item ids default to a pandas index, or else the row numbers.
    ``repeat="never"`` bars what a user has clicked, and ``"learn"`` learns whether and when a repeat pays.
    ``tags`` and ``times`` are as in ``add_items``.
    ``hide_copies`` shows only the newest item of a story that several sources ran. Reading it bars the copies of the
    same date: all with ``True``, and with ``"verbatim"`` those that are the same word for word.

    Any method may run beside any other, from any thread. Where one waits for another, its docstring says so.
    """

    __slots__ = ("__weakref__", "_encoder", "_refit_lock", "metadata")  # so that a misspelt setting is an error

    metadata: dict[str, str]
    """Your own notes, saved and copied with the model."""

    def __init__(
        self,
        vectors: ArrayLike | None = None,
        item_ids: Iterable[Id] | None = None,
        slate_size: int = 5,
        repeat: Literal["never", "learn"] = "never",
        seed: int | None = 0,
        *,
        tags: ItemTags | None = None,
        times: Iterable[Any] | None = None,
        hide_copies: HiddenCopies = False,
    ) -> None:
        if repeat not in ("never", "learn"):
            raise ValueError(f"repeat must be 'never' or 'learn', not {repeat!r}")
        if hide_copies not in _HIDDEN_COPIES:
            raise ValueError(f"hide_copies must be False, 'verbatim' or True, not {hide_copies!r}")
        if vectors is None and item_ids is None:
            raise TypeError("a Recommender needs vectors, item_ids or both")
        if vectors is None and hide_copies:
            raise ValueError("hide_copies needs vectors, by which copies are found")
        ids, rows = _items(item_ids, vectors)
        labels, switches = (as_tags(tags), as_times(times)), (repeat == "learn", _HIDDEN_COPIES.index(hide_copies))
        with blas_within_quota():
            self._build(rows, ids, *labels, slate_size, *switches, as_seed(seed), bottom_layer)
        _pyrec.release_freed_memory()
        self._finish({})

    def _finish(self, metadata: dict[str, str]) -> Self:
        self.metadata = metadata
        self._refit_lock = threading.Lock()
        self._encoder: Any = None
        return self

    def _check_built(self) -> None:
        self._slate_size()

    @property
    def _catalogue_lock(self) -> AbstractContextManager[bool]:
        """A refit needs the catalogue to stand still."""
        self._check_built()
        return self._refit_lock

    def add_user(self, user: Id, history: Iterable[Id] | None = None, *, skip_unknown: bool = False) -> list[Id] | None:
        """Add a new user with the items that they clicked before, oldest first.

        ``skip_unknown`` passes over unknown items, and returns them.
        """
        skipped = self._add_user(user, () if history is None else history, bool(skip_unknown))
        return skipped if skip_unknown else None

    def add_history(self, user: Id, items: Iterable[Id], *, skip_unknown: bool = False) -> list[Id] | None:
        """Add earlier clicks, oldest first, which count for no trend. Creates an unknown user."""
        skipped = self._add_history(user, items, bool(skip_unknown))
        return skipped if skip_unknown else None

    def block(self, user: Id, items: Iterable[Id] = (), tags: str | Iterable[str] = ()) -> None:
        """Never show the user these items, or any with these tags. Creates an unknown user."""
        self._block(user, items, tags)

    def dislike(self, user: Id, item: Id, now: Time | None = None) -> None:
        """Block the item, and show the user less of what is like it. Creates an unknown user."""
        self._dislike(user, item, now)

    def unblock(self, user: Id, items: Iterable[Id] = (), tags: str | Iterable[str] = ()) -> None:
        """Lift blocks and dislikes. What is not blocked is passed over."""
        self._unblock(user, items, tags)

    def merge_users(self, visitor: Id, into: Id) -> None:
        """Move all that is known of a visitor to the user that they logged in as, who is created if need be.

        An unknown visitor has done nothing, so nothing happens. Waits as ``remove_user`` does.
        """
        self._merge_users(visitor, into)

    def export_user(self, user: Id) -> dict[str, Any]:
        """What is kept about a user, as a dict that ``json.dumps`` takes."""
        return exported(user, self._user_facts(user))

    def remove_user(self, user: Id, *, for_good: bool = False) -> None:
        """Forget a user and their log. Waits for a running save, copy, catalogue change or the end of a refit.

        A later update starts them afresh. With ``for_good`` it is dropped, until ``add_user`` or ``merge_users`` adds
        them again; the user then need not be known, since their first feedback may be on its way.
        """
        self._remove_user(user, bool(for_good))

    def remove_idle_users(self, before: Time) -> int:
        """Forget the users whose last update is dated earlier, and return how many. Those with no dated update stay.

        Unlike an erased user, they may come back, and start afresh. Waits as ``remove_user`` does.
        """
        time = self._seconds(before)
        return len(self._remove_idle_users(self._idle_users(time, time), time, time))

    def search(self, vector: ArrayLike | str, k: int = 10, user: Id | None = None, **options: Any) -> list[Any]:
        """The ids nearest to a vector or a text. A user's taste tilts the order, and their blocks apply.

        The options are those of ``similar``. A text is encoded by the encoder that the model records, else the default.
        """
        return self._search(
            self._encoded(vector) if isinstance(vector, str) else as_query(vector), k, user=user, **options
        )

    def _encoded(self, text: str) -> NDArray[np.float32]:
        from pyrec.text.encoder import Encoder
        from pyrec.text.record import KEY, files_for

        self._check_built()
        if not text.strip():
            raise ValueError("the query is empty")
        self._encoder = self._encoder or Encoder._of(files_for(self.metadata.get(KEY)))
        return self._encoder.encode([text], query=True)[0]

    def because(self, user: Id, item: Id, k: int = 1) -> list[Id]:
        """Up to k of the user's own clicks that most account for the item. It lists none that is unlike the item."""
        return self._because(user, item, k)

    def audience(self, item: Id, k: int = 100, now: Time | None = None, *, with_scores: bool = False) -> list[Any]:
        """The k users who are likeliest to click the item, without those who have read or blocked it.

        It goes by how lately and how much each comes, and by their tastes. ``with_scores`` gives pairs of an id and a
        score, whose differences are logarithms of the ratios of the chances.
        """
        users, scores = self._audience(item, k, now)
        return list(zip(users, scores, strict=True)) if with_scores else users

    def start_session(self, user: Id) -> None:
        """Begin a new visit: tastes and memory stay, fatigue goes. Does nothing for an unknown user."""
        self._start_session(user)

    def score(
        self, user: Id, items: Iterable[Id] | None = None, now: Time | None = None, *, context: Context | None = None
    ) -> NDArray[np.float32]:
        """What ``recommend`` ranks by, before exploration; -inf if barred. By default, for all of ``item_ids``."""
        return self._score(user, items, now, context)

    def explain(
        self, user: Id, item: Id, now: Time | None = None, *, context: Context | None = None
    ) -> dict[str, float]:
        """Each term of the item's score, in logits. They sum to it; a barred item has the term ``"barred"``, -inf."""
        return dict(self._explain(user, item, now, context))

    def user_vector(self, user: Id) -> NDArray[np.float32]:
        """The user's main taste as a unit query for the given vectors; zeros until they have clicked something."""
        return self._user_vector(user)

    def add_items(
        self,
        ids: Iterable[Id],
        vectors: ArrayLike | None = None,
        *,
        tags: ItemTags | None = None,
        times: Iterable[Any] | None = None,
    ) -> None:
        """Add items, or replace the vectors of existing ids. If a row is bad, nothing is added.

        ``tags`` has a string, several strings or None for each item; ``times`` has seconds since the epoch,
        a datetime (local if it has no zone) or None. A replaced item keeps whichever of the two is not given.
        Slates go on between items. Waits for a running refit, save, copy or catalogue change.
        """
        is_empty = isinstance(vectors, list) and not vectors
        ids, rows = (ids, np.empty((0, self.dimension), np.float32)) if is_empty else _items(ids, vectors)
        with self._catalogue_lock:
            self._add_items(ids, rows, as_tags(tags), as_times(times, self.metadata))

    def remove_items(self, ids: Iterable[Id]) -> None:
        """Remove items. If an id is unknown, nothing is removed. Waits as ``add_items`` does."""
        with self._catalogue_lock:
            self._remove_items(ids)

    def remove_older_than(self, time: Time) -> list[Id]:
        """Remove the items of an earlier time, and return their ids, oldest first. Those with no time stay."""
        with self._catalogue_lock:
            self._remove_items(ids := self._items_before(self._seconds(time)))
        return ids

    def update_items(
        self, ids: Iterable[Id], *, tags: ItemTags | None = None, times: Iterable[Any] | None = None
    ) -> None:
        """Replace items' tags or times, as ``add_items`` takes them. If an id is unknown, nothing changes."""
        self._check_built()
        self._update_items(_in_order(ids), as_tags(tags), as_times(times, self.metadata))

    def get_item(self, item: Id) -> dict[str, Any]:
        """An item's ``item_id``, ``tags``, ``time`` and ``vector``, which is a unit vector rebuilt from its code."""
        [facts], vector = self._item_facts([item]), self._item_vector(item)
        tags, time, *_ = facts or ([], None, 0, "", "")  # another thread has only just added it
        return {"item_id": item if isinstance(item, str) else int(item), "tags": tags, "time": time, "vector": vector}

    def refit(self) -> RefitReport:
        """Learn from users' histories and logs what cannot be learned click by click, and report what changed.

        It takes seconds, so a service calls it from a thread of its own: slates and updates go on meanwhile.
        """
        with self._catalogue_lock, blas_within_quota():
            report = refit(self)
        _pyrec.release_freed_memory()
        return report

    def has_user(self, user: Id) -> bool:
        return self._has_user(user)

    def has_item(self, item: Id) -> bool:
        return self._has_item(item)

    @property
    def hosting(self) -> Hosting:
        """What a program needs to keep this model behind a journal, or to divide its users among several."""
        self._check_built()
        return Hosting(self)

    @property
    def user_ids(self) -> list[Id]:
        return self._user_ids()

    @property
    def item_ids(self) -> list[Id]:
        return self._item_ids()

    @property
    def n_users(self) -> int:
        return self._n_users()

    @property
    def n_items(self) -> int:
        return self._n_items()

    @property
    def dimension(self) -> int:
        return self._dimension()

    @property
    def clock(self) -> float | None:
        """The latest ``now`` learned from, in seconds since the epoch; None while the model counts events."""
        return self._clock()

    @property
    def slate_size(self) -> int:
        return self._slate_size()

    @property
    def repeat(self) -> Literal["never", "learn"]:
        return "learn" if self._learns_repeats() else "never"

    @property
    def hide_copies(self) -> HiddenCopies:
        return _HIDDEN_COPIES[self._hidden_copies()]

    @property
    def session_gap(self) -> float | None:
        """Seconds without an update after which a user's next call with ``now`` starts a session; None for never."""
        return self._get("session_gap") or None

    @session_gap.setter
    def session_gap(self, value: float | None) -> None:
        self._set("session_gap", 0 if value is None else value)

    @property
    def exploration(self) -> float:
        """How much slates favour what the user has not been tried on: 0 is greedy, 1 is bold."""
        return self._get("exploration")

    @exploration.setter
    def exploration(self, value: float) -> None:
        self._set("exploration", value)

    @property
    def effort(self) -> float:
        """Trades time and memory for recall: from 0.1 to 16, by default 1."""
        return self._get("effort")

    @effort.setter
    def effort(self, value: float) -> None:
        self._set("effort", value)

    def _get(self, name: str) -> float:
        return float(str(np.float32(self._setting(name))))  # 0.1, not 0.10000000149

    def _set(self, name: str, value: float) -> None:
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a number, not {value!r}")
        self._set_setting(name, float(value))

    def copy(self) -> Self:
        """An independent twin that will give the same slates. Slates and updates go on meanwhile."""
        twin = self.__new__(type(self))
        twin._copy_from(self)
        return twin._finish(dict(self.metadata))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state; an existing file is replaced atomically. Slates and updates go on meanwhile."""
        self._check_built()
        if NOTE not in self.metadata:  # it is no later state of a served model
            check_not_served(path)
        notes = json.dumps(self.metadata)
        with replacing(path) as temporary:
            self._save(os.fsencode(temporary), notes)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved model. A damaged or newer file raises ``ValueError``."""
        return cls.__new__(cls)._read(path)

    def _read(self, path: str | os.PathLike[str]) -> Self:
        try:
            return self._finish(self._load(os.fsencode(path), _as_metadata))
        except ValueError as error:
            raise ValueError(f"{os.fsdecode(path)}: {error}") from None

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model"))
            return _blank, (type(self),), path.read_bytes()

    def __setstate__(self, state: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(state)
            self._read(path)

    def __repr__(self) -> str:
        try:
            return f"<Recommender: {self.n_items} items of dimension {self.dimension}, {self.n_users} users>"
        except TypeError:
            return "<Recommender: not built>"


def _blank(cls: type[Recommender]) -> Recommender:
    """Pickles name this function."""
    return cls.__new__(cls)


def _as_metadata(notes: bytes) -> dict[str, str]:
    try:
        return json.loads(notes)
    except ValueError:
        raise ValueError("the model file is damaged: its metadata is wrong") from None


def _items(ids: Iterable[Id] | None, vectors: ArrayLike | None) -> tuple[Iterable[Id], NDArray[np.float32]]:
    """Without vectors, each item has a row of no columns."""
    if vectors is not None:
        rows, ids = as_vectors(vectors), index_ids(vectors) if ids is None else ids
        return np.arange(len(rows)) if ids is None else _in_order(ids), rows
    listed = ids if isinstance(ids, Sized) else list(ids or ())
    return _in_order(listed), np.empty((len(listed), 0), np.float32)


def _in_order(ids: Iterable[Id]) -> Iterable[Id]:
    if isinstance(ids, set | frozenset):
        raise TypeError("item ids must be in the order of the vectors, and a set has no order")
    return ids
