"""Refitting what users share, from the feedback that the engine has logged. docs/model.md has the equations."""

from collections.abc import Collection

import _pyrec
import numpy as np

from pyrec.fit.settings import choose_settings
from pyrec.fit.space import Proposal, propose

__all__: list[str] = []

PARTS = ("metric", "corrections", "settings")
LEAST_GAIN = 0.002  # log-likelihood for a click: less is not worth a new graph


def refit(engine: _pyrec.Engine, parts: Collection[str] = PARTS) -> bool:
    """Tells whether the model changed. The catalogue must not change meanwhile. Fewer ``parts`` are for ablations."""
    if not engine._dimension():
        from pyrec.fit.factors import learn
        return learn(engine)
    settings = choose_settings(engine) if "settings" in parts else {}
    proposal = propose(engine, parts, settings, LEAST_GAIN)
    if proposal is None and not settings:
        return False
    old = engine._metric()
    identity = np.eye(old.shape[1], dtype=np.float32)
    carry, vectors, lift, more_settings = proposal or Proposal(None, None, 0, {})
    carry = identity if carry is None else carry
    metric = carry @ old if old.size else carry
    metric = metric * np.float32(np.sqrt(len(metric)) / np.linalg.norm(metric))
    _pyrec.release_freed_memory()
    engine._adopt(metric, carry, np.zeros(0, np.int16) if vectors is None else vectors, settings | more_settings)
    return True
