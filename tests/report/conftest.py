import json
import sys

import numpy as np
import pytest

# Twelve users, of whom six train. User u clicks ids that equal u modulo 3, and leaves after 5 misses or 40 steps.
# Each step adds a line to steps.log.
ENVIRONMENT = """
import random

class TestingEnvironment:
    n_users = 12

    def reset(self):
        self._misses = dict.fromkeys(range(self.n_users), 0)
        self._steps = [0] * self.n_users
        self._random = random.Random(0)
        self._user = 0

    def has_next_state(self):
        return bool(self._misses)

    def get_state(self):
        return self._user

    def get_response(self, slate):
        assert len(set(slate)) == len(slate) == 5 and all(type(item) is int and 0 <= item < 300 for item in slate)
        with open("steps.log", "a") as log:
            log.write(type(self).__name__ + "\\n")
        user = self._user
        clicked = slate[0] if slate[0] % 3 == user % 3 else -1
        self._steps[user] += 1
        self._misses[user] += clicked < 0
        stays = self._misses[user] < 5 and self._steps[user] < 40
        if not stays:
            del self._misses[user]
        self._user = self._random.choice(list(self._misses) or [-1])
        return clicked, stays

    def get_score(self):
        return [steps / 2000 for steps in self._steps]

class TrainingEnvironment(TestingEnvironment):
    n_users = 6
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a contest in it: 300 articles on three topics, whose ids are out of order."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(300)
    items = [{"item_id": item, "headline": f"h{item}", "short_description": ""} for item in ids.tolist()]
    users = [{"user_id": user, "history": [user, user + 30, user + 60]} for user in range(12)]
    for name in ("dataset", "evaluation"):
        (tmp_path / name).mkdir()
    for name, records in (("item_data.json", items), ("user_data.json", users)):
        (tmp_path / "dataset" / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    np.save(tmp_path / "dataset" / "item_vectors.npy", np.eye(12)[ids % 3] + rng.normal(0, 0.1, (300, 12)))
    (tmp_path / "evaluation" / "environment.py").write_text(ENVIRONMENT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for name in ("evaluation", "evaluation.environment"):
        sys.modules.pop(name, None)
