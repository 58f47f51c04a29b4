"""Fitting the items' space stage by stage, and judging the whole against the space that is serving."""

from collections.abc import Collection
from typing import NamedTuple

import _pyrec

from pyrec.fit.corrections import learn_corrections
from pyrec.fit.examples import Events
from pyrec.fit.metric import inverse, learn_metric
from pyrec.fit.state import Fit
from pyrec.fit.vectors import Floats, Vectors, spread, transform
from pyrec.fit.verdict import CLEAR, FEWEST_JUDGES, PROMISING, is_better

MOST_EVENTS = 8_000_000  # past this, a refit learns from a sample of the users


class Proposal(NamedTuple):
    """None stands for no change."""

    carry: Floats | None  # from the present space to the new one
    vectors: Vectors | None
    lift: float  # to the taste's weight, which was learned for the present space
    settings: dict[str, float]


def propose(engine: _pyrec.Engine, parts: Collection[str], trial: dict[str, float], margin: float) -> Proposal | None:
    """None unless the log-likelihood of a held-out click clearly rises by more than ``margin``."""
    events = Events(*engine._evidence(MOST_EVENTS, trial))
    if not events.kinds.any():
        return None
    sharpness, bare_mass = engine._setting("sharpness") / engine._spread(), engine._setting("bare_mass")
    fit = Fit(events, engine._vectors(), sharpness, engine._setting("max_mass"), bare_mass)
    if min(len(fit.training), len(fit.held_out)) < FEWEST_JUDGES:
        return None
    _pyrec.release_freed_memory()
    fit.follow_vectors()
    fit.calibrate()
    before = fit.judge()
    worth_before = fit.sharpness * spread(fit.vectors)

    if "settings" in parts and fit.examples.mostly_bare:
        fit.choose_bare_mass()
    carry = _replace_metric(engine, fit) if "metric" in parts else None
    corrected = "corrections" in parts and learn_corrections(fit)
    if not is_better(fit.judge() - before - margin * fit.held_out_clicks(), CLEAR):
        return None
    vectors = fit.vectors if corrected or carry is not None else None
    # A slate's items were chosen for scoring alike, so slates understate the sharpness. Bare clicks show it truly.
    rise = fit.sharpness * spread(fit.vectors) - worth_before if fit.examples.mostly_bare else 0
    return Proposal(
        carry,
        vectors,
        rise / engine._setting("sharpness"),
        {"bare_mass": fit.bare_mass} if fit.bare_mass != bare_mass else {},
    )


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
