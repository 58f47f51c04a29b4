import json
import sys

import numpy as np
import pytest

# Six users, of whom 4 and 1 train. User u stays for u + 2 steps, and clicks the second item on even steps.
ENVIRONMENT = """
import numpy as np

class TestingEnvironment:
    users = range(6)

    def reset(self):
        self._left = {user: user + 2 for user in self.users}

    def has_next_state(self):
        return bool(self._left)

    def get_state(self):
        return np.int64(max(self._left, key=self._left.get, default=-1))

    def get_response(self, slate):
        assert type(slate) is list and all(type(item) is int for item in slate)
        assert len(set(slate)) == len(slate) == 5 and 0 <= min(slate) and max(slate) < 60
        user = self.get_state()
        left = self._left[user] = self._left[user] - 1
        if not left:
            del self._left[user]
        return np.int64(-1 if left % 2 else slate[1]), left > 0

    def get_score(self):
        return [(user + 2) / 2000 for user in self.users]

class TrainingEnvironment(TestingEnvironment):
    users = (4, 1)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a contest in it: 60 articles whose ids are out of order, and their vectors."""
    rng = np.random.default_rng(0)
    items = [
        {"item_id": item, "headline": f"h{item}", "short_description": ""} for item in rng.permutation(60).tolist()
    ]
    users = [{"user_id": user, "history": [user, user + 10, user + 20]} for user in range(6)]
    for name in ("dataset", "evaluation"):
        (tmp_path / name).mkdir()
    for name, records in (("item_data.json", items), ("user_data.json", users)):
        (tmp_path / "dataset" / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    np.save(tmp_path / "dataset" / "item_vectors.npy", rng.standard_normal((60, 12), np.float32))
    (tmp_path / "evaluation" / "environment.py").write_text(ENVIRONMENT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for name in ("evaluation", "evaluation.environment"):
        sys.modules.pop(name, None)


class Diary:
    """A policy that writes down its calls."""

    def __init__(self):
        self.calls = []
        self.copies = []

    def recommend(self, user):
        return [0, 1, 2, 3, 4]

    def update(self, user, slate, clicked):
        self.calls.append(("update", user, clicked))

    def start_session(self, user):
        self.calls.append(("start", user))

    def copy(self):
        self.copies.append(Diary())
        return self.copies[-1]


@pytest.fixture
def diary():
    return Diary()


@pytest.fixture
def environment():
    """The test environment of `folder`, without the files."""
    module = {}
    exec(ENVIRONMENT, module)
    return module["TestingEnvironment"]()
