"""A recommender with the record of what it was trained on."""

import hashlib
import json
from pathlib import Path
from typing import Self

from pyrec import Recommender
from pyrec.base.ids import Id
from pyrec.base.served import KNOWN_USERS, check_not_served
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.contest.setting import Setting
from pyrec.contest.training import TrainingResult
from pyrec.tables.catalogue import record_catalogue
from pyrec.text.record import KEY, check_flag

TRAINING_EXPLORATION = 1.7
TEST_EXPLORATION = 0.0
TRAINING_EFFORT = 0.5  # slates that explore gain nothing from being the very best

_CATALOGUE = "contest.catalogue"
_READERS = "contest.readers"
_HISTORIES = "contest.histories"
_STEPS = "contest.steps"


class ContestModel:
    """The record lives in the recommender's metadata, so the file is an ordinary model file."""

    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender
        self._test_effort = recommender.effort

    @classmethod
    def create(cls, setting: Setting, seed: int = 0) -> Self:
        """An untrained model that has every user's history."""
        dataset = setting.dataset
        recommender = Recommender(
            dataset.vectors(), item_ids=dataset.item_ids, slate_size=SLATE_SIZE, repeat="learn", seed=seed
        )
        recommender.metadata.update(
            {
                _CATALOGUE: dataset.fingerprint,
                _READERS: _readers(setting),
                _HISTORIES: _histories_fingerprint(setting),
                _STEPS: "0",
                KNOWN_USERS: "[]",
            }
        )
        if dataset.source and dataset.catalogue:
            record_catalogue(recommender, dataset.source, dataset.catalogue)
        model = cls(recommender)
        model._add_missing_users(setting)
        return model

    @classmethod
    def load(cls, path: Path, setting: Setting) -> Self:
        """Refuse a model of another catalogue or of other readers."""
        recommender = Recommender.load(path)
        record = recommender.metadata
        advice = "name another file with --model, or replace this one with `train --fresh`"
        if any(key not in record for key in (_CATALOGUE, _READERS, _HISTORIES, _STEPS, KNOWN_USERS)):
            raise ValueError(f"{path} was not made by `pyrec train`; {advice}")
        if record[_CATALOGUE] != setting.dataset.fingerprint:
            raise ValueError(f"{path} was trained on another catalogue; {advice}")
        if record[_READERS] != _readers(setting):
            raise ValueError(f"{path} was trained on {record[_READERS]}, not on {_readers(setting)}; {advice}")
        if setting.dataset.source:
            check_flag(record.get(KEY), setting.dataset.source.model_dir)
        model = cls(recommender)
        model._add_missing_users(setting)
        return model

    @property
    def steps(self) -> int:
        return int(self.recommender.metadata[_STEPS])

    @property
    def known_users(self) -> set[Id]:
        """The users met in training."""
        return set(json.loads(self.recommender.metadata[KNOWN_USERS]))

    def began_with_other_histories(self, setting: Setting) -> bool:
        return self.recommender.metadata[_HISTORIES] != _histories_fingerprint(setting)

    def save(self, path: Path, training: TrainingResult) -> None:
        """Record the training so far, and write a model that is ready to be tested or served."""
        check_not_served(path)  # a server may have started on an earlier checkpoint
        recommender = self.recommender
        known = sorted(self.known_users | training.users, key=str)
        recommender.metadata[KNOWN_USERS] = json.dumps(known, default=int)  # an environment may give NumPy integers
        recommender.metadata[_STEPS] = str(training.total_steps)
        path.parent.mkdir(parents=True, exist_ok=True)
        before = recommender.exploration, recommender.effort
        recommender.exploration, recommender.effort = TEST_EXPLORATION, self._test_effort
        try:
            recommender.save(path)
        finally:
            recommender.exploration, recommender.effort = before

    def _add_missing_users(self, setting: Setting) -> None:
        for user, history in setting.dataset.histories.items():
            if not self.recommender.has_user(user):
                self.recommender.add_user(user, history=history)


def _readers(setting: Setting) -> str:
    return "an external environment" if setting.world is None else f"the simulator's world {setting.world}"


def _histories_fingerprint(setting: Setting) -> str:
    entries = sorted(json.dumps(entry) for entry in setting.dataset.histories.items())
    return hashlib.sha256("\n".join(entries).encode()).hexdigest()
