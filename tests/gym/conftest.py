import gymnasium
import numpy as np
import pytest

VECTORS = np.random.default_rng(0).standard_normal((5, 10))
TASTES = {"ann": VECTORS[0], "bob": VECTORS[1], "cy": VECTORS[3]}


def state(user_id, hist_seq):
    return np.array([len(user_id), *hist_seq], np.float64)


def scores(user_id, hist_seq, action):
    return VECTORS[action] @ TASTES[user_id] / 4


@pytest.fixture
def arguments():
    return {
        "user_ids": list(TASTES),
        "item_category": ["sci-fi", "romance", "sci-fi", "action", "sci-fi"],
        "item_popularity": [5, 3, 1, 2, 3],
        "hist_seq_len": 3,
        "slate_size": 2,
        "user_state_model_callback": state,
        "reward_model_callback": scores,
    }


@pytest.fixture
def make(arguments):
    def make(horizon=50, scores=None, **changes):
        if scores is not None:
            changes["reward_model_callback"] = lambda *_: scores
        return gymnasium.make(f"pyrec.gym:RecSys-t{horizon}-v0", **arguments | changes)

    return make
