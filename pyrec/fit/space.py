"""Fitting the space of the items' text stage by stage, and judging the whole against the space that is serving."""

from collections.abc import Collection
from typing import NamedTuple

import _pyrec
import numpy as np

from pyrec.fit.corrections import learn_corrections
from pyrec.fit.examples import Events
from pyrec.fit.metric import inverse, learn_metric
from pyrec.fit.report import RefitReport
from pyrec.fit.settings import choose_settings
from pyrec.fit.state import Fit
from pyrec.fit.vectors import Floats, Vectors, transform
from pyrec.fit.verdict import CLEAR, FEWEST_JUDGES, PROMISING, is_better

LEAST_GAIN = 0.002  # log-likelihood for a click: less is not worth a new graph
MOST_EVENTS = 8_000_000  # past this, a refit learns from a sample of the users


class Proposal(NamedTuple):
    changed: tuple[str, ...]
    gain: float
    carry: Floats | None  # from the present space to the new one, if the metric changed
    vectors: Vectors


def refit_text(engine: _pyrec.Engine, parts: Collection[str]) -> RefitReport:
    settings = choose_settings(engine) if "settings" in parts else {}
    proposal = propose(engine, parts, settings, LEAST_GAIN) if {"metric", "corrections"} & set(parts) else None
    if proposal is None and not settings:
        return RefitReport()
    changed, gain, carry, vectors = proposal or Proposal((), 0, None, np.zeros(0, np.int16))
    old = engine._metric()
    carry = np.eye(old.shape[1], dtype=np.float32) if carry is None else carry
    metric = carry @ old if old.size else carry
    metric = metric * np.float32(np.sqrt(len(metric)) / np.linalg.norm(metric))
    _pyrec.release_freed_memory()
    engine._adopt(metric, carry, vectors, settings)
    return RefitReport(("settings",) * bool(settings) + changed, gain)


def propose(engine: _pyrec.Engine, parts: Collection[str], trial: dict[str, float], margin: float) -> Proposal | None:
    """None unless the log-likelihood of a held-out click clearly rises by more than ``margin``."""
    events = Events(*engine._evidence(MOST_EVENTS, trial))
    if not events.kinds.any():
        return None
    sharpness = engine._setting("sharpness") / engine._spread()
    fit = Fit(events, engine._vectors(), sharpness, engine._setting("max_mass"), engine._setting("bare_mass"))
    if min(len(fit.training), len(fit.held_out)) < FEWEST_JUDGES:
        return None
    _pyrec.release_freed_memory()
    fit.follow_vectors()
    fit.calibrate()
    before = fit.judge()

    carry = _replace_metric(engine, fit) if "metric" in parts else None
    corrected = "corrections" in parts and learn_corrections(fit)
    changed = ("metric",) * (carry is not None) + ("corrections",) * corrected
    gains, clicks = fit.judge() - before, fit.held_out_clicks()
    if not changed or not is_better(gains - margin * clicks, CLEAR):
        return None
    return Proposal(changed, float(gains.sum() / clicks.sum()), carry, fit.vectors)


def _replace_metric(engine: _pyrec.Engine, fit: Fit) -> Floats | None:
    """Fits one from the start, since the present one has the noise of less data. Returns the change, if it pays."""
    before, carry = fit.judge(), None

    def apply(matrix: Floats) -> None:
        nonlocal carry
        carry = matrix if carry is None else matrix @ carry
        transform(fit.vectors, matrix)

    if (present := engine._metric()).size:
        apply(inverse(present))
        fit.follow_vectors()
        fit.judge()
    if (metric := learn_metric(fit)) is not None:
        apply(metric)
    if carry is None:
        return None
    fit.follow_vectors()
    if is_better(fit.judge() - before, PROMISING):
        return carry
    del fit.vectors  # two tables would be the refit's peak
    fit.vectors = engine._vectors()
    fit.follow_vectors()
    return None
